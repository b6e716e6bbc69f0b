"""The times that `pillion check` prints, against those of cronsim, which follows Debian's cron."""

import random
import re
from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim, CronSimError
from support.pillion import Workspace

MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
WEEKDAYS = "sun mon tue wed thu fri sat".split()
# Changes at night, at midnight, and by half an hour; and offsets that are no whole hours.
ZONES = ["Europe/Berlin", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Pacific/Chatham"]


def changes_of(zone: ZoneInfo, year: int) -> list[datetime]:
    """The hours in which the clocks change."""
    hours = [datetime(year, 1, 1, tzinfo=UTC) + timedelta(hours=count) for count in range(365 * 24)]
    offsets = [hour.astimezone(zone).utcoffset() for hour in hours]
    return [hour for hour, before, after in zip(hours, offsets, offsets[1:]) if before != after]


def field(dice: random.Random, least: int, most: int, near: int, stars: float, names: list[str]) -> str:
    """Values close to `near` are the most likely, so that many times fall around the change."""

    def value() -> int:
        close = min(max(near + dice.randint(-1, 2), least), most)
        return close if dice.random() < 0.7 else dice.randint(least, most)

    def spelled(number: int) -> str:
        return names[number - least] if number - least < len(names) and dice.random() < 0.3 else str(number)

    def term() -> str:
        first, last = sorted((value(), value()))
        if first == last or dice.random() < 0.5:
            return spelled(first)
        return f"{spelled(first)}-{spelled(last)}" + dice.choice(["", "", "/2", "/3"])

    if dice.random() < stars:
        return dice.choice(["*", "*", f"*/{dice.randint(2, most // 2)}"])
    return ",".join(term() for _ in range(dice.randint(1, 3)))


def expression(dice: random.Random, near: datetime) -> str:
    fields = [
        field(dice, 0, 59, dice.choice([0, 15, 30, 45]), 0.25, []),
        field(dice, 0, 23, near.hour, 0.25, []),
        field(dice, 1, 31, near.day, 0.7, []),
        field(dice, 1, 12, near.month, 0.8, MONTHS),
        field(dice, 0, 7, near.isoweekday() % 7, 0.7, WEEKDAYS),
    ]
    return " ".join(fields)


def moments_showing(reading: datetime, zone: ZoneInfo) -> set[datetime]:
    """None if the clocks skip it, and two if they repeat it."""
    moments = {reading.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)}
    return {moment for moment in moments if moment.astimezone(zone).replace(tzinfo=None) == reading}


def oracle(text: str, start: datetime, zone: ZoneInfo) -> list[str]:
    if zone.key == "Europe/Berlin" or not any(part.startswith("*") for part in text.split()[:2]):
        # In the second of two equal hours, cronsim may begin with a time before the start.
        later = (time for time in CronSim(text, start) if time.timestamp() > start.timestamp())
        return [time.isoformat() for time in islice(later, 3)]
    # With a star, and a change that is not from one full hour of the night to the next, cronsim 2.6 gives times
    # that do not exist, passes some over, or never returns. So it is asked only which readings match.
    found: list[datetime] = []
    for reading in CronSim(text, start.replace(tzinfo=None) - timedelta(hours=1, minutes=1)):
        found = sorted([*found, *(one for one in moments_showing(reading, zone) if one > start)])
        if len(found) >= 3 and reading.replace(tzinfo=zone) > found[2] + timedelta(hours=1):
            break
    return [moment.astimezone(zone).isoformat() for moment in found[:3]]


@pytest.mark.parametrize("name", ZONES)
def test_the_next_times_agree_with_cronsim(work: Workspace, name: str) -> None:
    dice, zone, compared = random.Random(name), ZoneInfo(name), 0
    for change in changes_of(zone, 2027) + changes_of(zone, 2041):
        for minutes in (-1500, -70, 10, 50, 65, 100):
            start = (change + timedelta(minutes=minutes, seconds=dice.choice([0, 30]))).astimezone(zone)
            expected: dict[str, list[str]] = {}
            for text in (expression(dice, change.astimezone(zone)) for _ in range(60)):
                try:
                    expected[text] = oracle(text, start, zone)
                except CronSimError:
                    continue
            expected = {text: times for text, times in expected.items() if len(times) == 3}
            tables = (f'[process.p{at}]\nschedule = "{text}"\n' for at, text in enumerate(expected))
            work.write(
                "pillion.toml", f'[defaults]\ncommand = "true"\ntimezone = "{name}"\n{"".join(tables)}'
            )
            plan = work.run("check", "--from", start.isoformat())
            assert plan.returncode == 0, plan.stderr
            found = [re.findall("# next: (.*)", table) for table in plan.stdout.split("[process.")[1:]]
            assert dict(zip(expected, found)) == expected, f"from {start}"
            compared += len(expected)
    assert compared > 1300


@pytest.mark.parametrize(
    "lines, cause",
    [
        ('schedule = "0 0 31 2 *"', "would never run"),
        ('schedule = "0 0 3 * * *"', "five fields, not 6"),
        ('schedule = "* 2 25-31 3 */7"\ntimezone = "Europe/Berlin"', "clocks of its zone skip"),
        ('schedule = "@daily"\ntimezone = "Europe/Berlim"', "no such zone"),
        ('schedule = "@daily"\ntype = "endless"', "runs to its end"),
        ('schedule = "@daily"\nstart = "now"', "merely because Pillion started"),
        ('schedule = "@daily"\nrestart = "always"', "must end before its next time"),
        ('schedule = "0 3 * *\u00a0*"', "no-break space"),
        ("catch_up = true", "is for a schedule"),
        ("max_memory = 300", "at least 1M"),
        ('max_memory = "300 apples"', "such as 300M"),
        ("umask = 0o177", "in octal and in quotes"),
        ("nice = 20", "from -20 to 19"),
        ("limits = { files = 1 }", "nofile"),
        ('limits = { nofile = "2:1" }', "SOFT:HARD"),
        ('on_failure = ["./missing"]', "was not found"),
    ],
)
def test_check_refuses_a_schedule_or_guard_with_the_cause(work: Workspace, lines: str, cause: str) -> None:
    work.write("pillion.toml", f'[process.job]\ncommand = "true"\n{lines}\n')
    done = work.run("check")
    assert done.returncode == 78 and cause in done.stderr and "pillion.toml:" in done.stderr


def test_pillions_own_zone_is_the_default_and_is_never_guessed(work: Workspace) -> None:
    work.write("pillion.toml", '[process.job]\ncommand = "true"\nschedule = "@daily"\n')
    plan = work.run("check", "--from", "2027-01-01T00:00:00Z", env={"TZ": "Asia/Kolkata"})
    assert "# next: 2027-01-02T00:00:00+05:30\n" in plan.stdout
    assert "$TZ is no zone" in work.run("check", env={"TZ": "Asia/Nowhere"}).stderr
    assert "--from: write a time" in work.run("check", "--from", "tomorrow").stderr
