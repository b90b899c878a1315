"""Whose recording a file is, and which recordings are held out to judge the tuning."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from smartbed_core.errors import RecordingError
from smartbed_core.pose import Posture
from smartbed_training.datasets import Clip

Position = list[Clip]
"""Single frames that are near copies of each other, and so must never be split."""

LABELS = tuple(posture for posture in Posture if posture is not Posture.UNKNOWN)

_HELD_OUT_ONE_IN = 3
_NUMBERED = re.compile(
    r"(?<![a-z])(?:person|patient|subject|volunteer|participant|p|s)[-_ ]?0*(\d+)"
)


class Split(NamedTuple):
    """Positions to tune on, and those to judge by."""

    tuning: list[Position]
    held_out: list[Position]
    people: list[str]
    """Those who are held out whole, or nobody if the same people are on both sides."""


def postures_in(name: str) -> list[Posture]:
    """The postures among the words of a name."""
    words = re.findall(r"[a-z]+", name.lower())
    return [posture for posture in LABELS if posture in words]


def person_named_in(name: Path) -> str:
    """A numbered person, as in `left-p2.csv`, or else the folders that name no posture."""
    if numbered := _NUMBERED.search(str(name).lower()):
        return f"person {numbered[1]}"
    return "/".join(part for part in name.parent.parts if not postures_in(part))


def split(positions: Sequence[Position]) -> Split:
    """Hold out a third of the people, or of one person's positions in each posture."""
    everyone = list(dict.fromkeys(each[0].person for each in positions if _has_a_body(each)))
    if not everyone:
        raise RecordingError("no recording shows a person who holds still; record some that do")

    def postures_of(people: set[str]) -> set[Posture | None]:
        return {
            each[0].posture for each in positions if _has_a_body(each) and each[0].person in people
        }

    # Those who show the most postures judge best, but must not take one away from the tuning.
    chosen: list[str] = []
    for person in sorted(everyone, key=lambda one: -len(postures_of({one}))):
        rest = set(everyone) - {person, *chosen}
        if len(chosen) < round(len(everyone) / _HELD_OUT_ONE_IN) and (
            postures_of(rest) >= postures_of({person})
        ):
            chosen.append(person)
    if not chosen:
        return _by_position(positions)
    return Split(
        [each for each in positions if each[0].person not in chosen],
        [each for each in positions if each[0].person in chosen],
        sorted(chosen),
    )


def _has_a_body(position: Position) -> bool:
    return position[0].posture is not Posture.EMPTY


def _by_position(positions: Sequence[Position]) -> Split:
    parts = Split([], [], [])
    for posture in LABELS:
        alike = [position for position in positions if position[0].posture is posture]
        if len(alike) == 1 and _has_a_body(alike[0]):
            raise RecordingError(
                f"{alike[0][0].name}: all of the {posture} frames show one position, so none can "
                "be held out; record it again, with the person elsewhere on the mat"
            )
        for index, position in enumerate(alike):
            (parts.held_out if index % _HELD_OUT_ONE_IN == 1 else parts.tuning).append(position)
    return parts
