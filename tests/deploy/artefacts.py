"""What `./dev package` left in dist/."""

from pathlib import Path

from support.common import ROOT

# Words from each library's own licence.
NOTICES = ["Henry", "yhirose", "Victor Zverovich", "Milo Yip", "Gabi Melman", "Mark Gillard", "Trifunovic"]
NOTICES += ["Boost Software License", "No licence has been granted"]
STATIC_NOTICES = [*NOTICES, "OpenSSL Project", "GNU LESSER GENERAL PUBLIC LICENSE", "GCC RUNTIME LIBRARY"]


def artefact(pattern: str) -> Path:
    return max((ROOT / "dist").glob(pattern), key=lambda path: path.stat().st_mtime)


def missing(words: list[str], text: str) -> list[str]:
    return [word for word in words if word not in text]
