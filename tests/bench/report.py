"""The results as Markdown tables and as a chart."""

from html import escape

from measure import Row, Scaling

PEER_HEAD = "| Work | Unit | Pillion | Peer | Ratio | Target | Met |\n|---|---|--:|---|--:|--:|---|"
SCALING_HEAD = "| Work | Unit | Usual size | Ten times |\n|---|---|--:|--:|"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table_line(row: Row | Scaling) -> str:
    if isinstance(row, Scaling):
        cells = [figure(row.usual), figure(row.tenfold)]
    else:
        met = "yes" if row.ratio <= row.target else "**no**"
        cells = [
            figure(row.ours),
            f"{row.peer}: {figure(row.theirs)}",
            f"{row.ratio:.2g}",
            f"{row.target:.2g}",
            met,
        ]
    return f"| {' | '.join([row.work, row.unit, *cells])} |"


def chart(rows: list[Row]) -> str:
    """A bar for each ratio, with a tick at its target and a line where the peer is."""
    left, scale, step, top = 430, 220, 22, 34
    bottom = top + step * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="860" height="{bottom + 10}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="18" font-weight="bold">Pillion\'s cost as a share of its peer\'s (tick: the target)</text>',
        f'<path d="M{left + scale} 24V{bottom}" stroke="#999" stroke-dasharray="3"/>',
        f'<text x="{left + scale}" y="18" text-anchor="middle" fill="#666">the peer</text>',
    ]
    for index, row in enumerate(rows):
        y, width = top + step * index, min(row.ratio, 1.75) * scale
        colour = "#2f7d5b" if row.ratio <= row.target else "#c2552b"
        label = escape(f"{row.work} ({row.peer.partition(',')[0]})".replace("`", ""))
        parts += [
            f'<text x="{left - 8}" y="{y + 11}" text-anchor="end">{label}</text>',
            f'<rect x="{left}" y="{y}" width="{max(width, 1):.0f}" height="14" fill="{colour}"/>',
            f'<path d="M{left + row.target * scale:.0f} {y - 2}v18" stroke="black"/>',
            f'<text x="{left + max(width, row.target * scale) + 6:.0f}" y="{y + 11}">{row.ratio:.2g}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
