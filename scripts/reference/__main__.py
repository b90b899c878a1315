"""Write the reference pages: `python -m scripts.reference`."""

from pathlib import Path

from scripts.reference import commands, settings

DOCS = Path(__file__).parents[2] / "docs"
_NOTICE = "<!-- `make format` writes this page from the code. -->\n\n"


def pages() -> dict[Path, str]:
    """What each page should hold."""
    return {
        DOCS / "settings-reference.md": _NOTICE + settings.page(),
        DOCS / "commands.md": _NOTICE + commands.page(),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
