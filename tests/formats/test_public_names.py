"""A program that was written for the first release finds every name that it used."""

import gzip
from pathlib import Path

import pytest

from tests.formats.public_names import public_names

FROZEN = Path(__file__).with_name("version_1") / "names.txt.gz"
RELEASED = set(gzip.decompress(FROZEN.read_bytes()).decode().splitlines())


@pytest.fixture(scope="module")
def today():
    return public_names()


def test_every_command_setting_route_and_field_is_still_there(today):
    assert len(RELEASED) > 3000
    assert {name for name in RELEASED - today if not name.startswith("needs ")} == set()


def test_nothing_more_must_be_given_to_what_was_there(today):
    wholes = {name.split(":")[0] for name in RELEASED}
    needs = {name.removeprefix("needs ") for name in today - RELEASED if name.startswith("needs ")}
    assert {name for name in needs if whole_of(name) in wholes} == set()


def whole_of(name):
    """The command, route or table that has this option, parameter or key."""
    return name[: max(name.rfind(" "), name.rfind("."))]
