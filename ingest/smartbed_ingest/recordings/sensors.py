"""One sensor's frames, from a file that may hold those of several."""

import re
from collections.abc import Iterator

from smartbed_core.errors import FrameError
from smartbed_ingest.recordings.layout import Row
from smartbed_ingest.recordings.stored import Stored

_WHICH = r"[ _]?(?:id|name|no|number)?"
_FIELD = re.compile(rf"(?:.*\.)?(?:sensor|mat|bed|device|topic){_WHICH}", re.IGNORECASE)
_LABEL = re.compile(rf"sensor{_WHICH}(?: *[:=,;\t][\s:,;]*(.+)| *#?(\d+))", re.IGNORECASE)
_OF_ALL_SENSORS = re.compile(r"frame|date|time", re.IGNORECASE)
_MOST_NAMES = 20


class SensorChoice:
    """Lets through the sensor that was asked for, or else the only one."""

    def __init__(self, wanted: str | None) -> None:
        self._wanted = wanted
        self._names: dict[str, dict[str, None]] = {}
        """For each heading or key, the sensors that it has named."""
        self._has_come = False

    def frames(self, frames: Iterator[Stored]) -> Iterator[Stored]:
        """Choose by a column or key such as `sensor`."""
        for frame in frames:
            named = {key: str(name) for key, name in frame.extras.items() if _FIELD.fullmatch(key)}
            if not named or self._takes(named):
                yield frame
        self._check_end()

    def rows(self, rows: Iterator[Row]) -> Iterator[Row]:
        """Choose by a line such as `SENSOR,name` above each grid."""
        is_taken = True
        in_frame: list[str] | None = None
        for row in rows:
            label = row.label if row.kind == "label" else ""
            if label.lower().startswith("frame"):
                in_frame = []
            if match := _LABEL.fullmatch(label):
                name = match[1] or match[2]
                if in_frame is not None and len(in_frame) < _MOST_NAMES:
                    # Two sensors of one model may have the same name.
                    in_frame.append(name)
                    if (count := in_frame.count(name)) > 1:
                        name += f" #{count}"
                is_taken = self._takes({"": name})
            if is_taken or _OF_ALL_SENSORS.match(label):
                yield row
        self._check_end()

    def _takes(self, named: dict[str, str]) -> bool:
        for key, name in named.items():
            if len(names := self._names.setdefault(key, {})) < _MOST_NAMES:
                names[name.strip()] = None
            if len(names) > 1 and self._wanted is None:
                raise FrameError(
                    f"it holds more than one sensor ({_listed(names)}); "
                    f"choose one, as with --sensor {next(iter(names))!r}, "
                    "or 'all' if they are one mat"
                )
        takers = "all", *(name.strip().casefold() for name in named.values())
        is_taken = self._wanted is None or self._wanted.casefold() in takers
        self._has_come |= is_taken
        return is_taken

    def _check_end(self) -> None:
        if self._names and not self._has_come:
            names = {name: None for names in self._names.values() for name in names}
            raise FrameError(f"it has no sensor {self._wanted!r}, only {_listed(names)}")


def _listed(names: dict[str, None]) -> str:
    return ", ".join(repr(name[:60]) for name in names)
