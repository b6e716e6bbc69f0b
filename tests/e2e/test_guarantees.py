"""The page of guarantees cites tests by name, so it must follow when one is renamed."""

import re

from support.common import ROOT


def test_every_test_that_the_guarantees_name_exists() -> None:
    page = (ROOT / "docs/guarantees.md").read_text()
    cited = [f"def {name}(" for name in re.findall(r"`(test_\w+)`", page)] + re.findall(r'"[^"\n]+"', page)
    paths = [*ROOT.glob("tests/**/test_*.py"), *ROOT.glob("tests/**/*_test.cpp")]
    sources = "".join(path.read_text() for path in paths)
    assert cited
    assert [name for name in cited if name not in sources] == []
