"""What every part of the settings is made of."""

import re
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

_UNIT_S = {"ms": 0.001, "s": 1, "min": 60, "m": 60, "h": 3600, "d": 86400}
_PART = re.compile(r"\s*(\d{1,6}(?:\.\d+)?)\s*(ms|s|min|m|h|d)\s*")


class Section(BaseModel):
    """A table of the settings. It refuses unknown keys and never changes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def parse_duration(text: object) -> timedelta:
    """Read "2h", "90s" or "1h30m". A bare number is refused, since its unit would be a guess."""
    if isinstance(text, timedelta):
        duration = text
    elif isinstance(text, str) and text and not _PART.sub("", text):
        seconds = sum(float(count) * _UNIT_S[unit] for count, unit in _PART.findall(text))
        duration = timedelta(seconds=seconds)
    else:
        raise ValueError(f'{text!r} is not a duration; write it like "2h", "15m" or "60s"')
    if duration <= timedelta(0):
        raise ValueError("a duration must be more than zero")
    return duration


@dataclass(frozen=True)
class DurationRange:
    """Reads a duration, and refuses one so short or so long that its unit must be a slip."""

    shortest: str
    longest: str

    def __call__(self, text: object) -> timedelta:
        duration = parse_duration(text)
        if not parse_duration(self.shortest) <= duration <= parse_duration(self.longest):
            raise ValueError(f'it must be from "{self.shortest}" to "{self.longest}"')
        return duration


def duration_within(shortest: str, longest: str) -> BeforeValidator:
    """What marks a field as a duration in this range."""
    return BeforeValidator(DurationRange(shortest, longest))


Duration = Annotated[timedelta, duration_within("1s", "24h")]
LongDuration = Annotated[timedelta, duration_within("1s", "3650d")]


def _from_home(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        raise ValueError(f"the home folder {path.parts[0]} is not known") from None


LocalPath = Annotated[Path, AfterValidator(_from_home)]
"""A file or folder. Loading makes a relative one start at the settings file's folder."""
