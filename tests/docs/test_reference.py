"""The pages that are written from the code."""

import pytest

from scripts.reference import settings
from scripts.reference.__main__ import pages
from smartbed_core.settings.base import Section


class Undescribed(Section):
    width_mm: int = 1
    """It has a meaning."""
    length_mm: int = 2


def test_the_reference_pages_are_up_to_date():
    for path, text in pages().items():
        assert path.read_text(encoding="utf-8") == text, f"run `make format` to write {path.name}"


def test_a_setting_with_no_description_is_refused():
    with pytest.raises(LookupError, match=r"Undescribed\.length_mm"):
        list(settings.rows(Undescribed))
