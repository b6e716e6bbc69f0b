"""Measures Pillion beside its peers, and at ten times the usual sizes. It prints medians as Markdown."""

import argparse
import re
from collections.abc import Iterable
from typing import TypeVar

import capture
import proxying
import shipping
import supervision
from measure import Row, Scaling
from report import PEER_HEAD, SCALING_HEAD, chart, table_line
from support.common import ROOT

GROUPS = {module.__name__: module for module in [capture, shipping, supervision, proxying]}
Result = TypeVar("Result", Row, Scaling)


def tabulate(head: str, results: Iterable[Result], record_as: str | None) -> list[Result]:
    """Prints each result as it comes. `record_as` names the place for the table in the docs."""
    print(f"\n{head}", flush=True)
    rows: list[Result] = []
    for row in results:
        rows.append(row)
        print(table_line(row), flush=True)
    if record_as:
        page = ROOT / "docs/performance.md"
        table = "\n".join([head, *map(table_line, rows)])
        place = re.compile(rf"(?<=<!-- {record_as} -->\n).*?(?=<!-- end -->)", re.DOTALL)
        page.write_text(place.sub(lambda _: table + "\n", page.read_text(), count=1))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--group", action="append", choices=list(GROUPS), help="only this group")
    parser.add_argument("--table", choices=["peers", "scaling"], help="only this table")
    parser.add_argument("--record", action="store_true", help="write the results to docs/performance.md")
    options = parser.parse_args()
    if options.record and options.group:
        parser.error("--record needs every group")
    groups = [GROUPS[name] for name in options.group or GROUPS]

    if options.table != "scaling":
        results = (row for group in groups for row in group.beside_peers())
        rows = tabulate(PEER_HEAD, results, "peers" if options.record else None)
        if options.record:
            (ROOT / "docs/images/performance.svg").write_text(chart(rows))
    if options.table != "peers":
        results = (row for group in groups for row in group.scaling())
        tabulate(SCALING_HEAD, results, "scaling" if options.record else None)


if __name__ == "__main__":
    main()
