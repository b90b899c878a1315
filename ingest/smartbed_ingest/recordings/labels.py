"""The lines of text around a grid: makers' headers, frame numbers and times."""

import re

from smartbed_core.errors import FrameError
from smartbed_core.mat import Head, SeenFrom
from smartbed_ingest.formats.numbers import is_number
from smartbed_ingest.recordings.counts import words_of
from smartbed_ingest.recordings.stamps import DATE, STAMP, read_stamp
from smartbed_ingest.recordings.stored import Field, Notes, parse_size
from smartbed_ingest.recordings.times import is_time_name
from smartbed_ingest.recordings.writing import FORMAT_VERSION

_NUMBER = r"(\d{1,9}(?:[.,]\d+)?(?:e-?\d\d?)?)"
_SIDE = re.compile(r"(rows|cols|columns)\W+([1-9]\d{0,2})$")
_TEKSCAN_PITCH = re.compile(rf"(row|col)_spacing\W+{_NUMBER}\W*(\w+)")
_XSENSOR_PITCH = re.compile(rf"sensel (width|height)\s*\((\w+)\)\W+{_NUMBER}")
_TEKSCAN_INTERVAL = re.compile(rf"seconds_per_frame\W+{_NUMBER}")
_FRAME = re.compile(r"frame\W*(\d{1,9})")
_NAMED_NUMBER = re.compile(r"([a-zµ][a-zµ_ ()]{0,30})[\s:=,;]{0,4}(-?\d+(?:[.,]\d+)?) ?([a-zµ]*)")
_NUMBER_AFTER_FRAME = re.compile(rf"frame\W*\d+[^\w.]+{_NUMBER} ?(m?s\b)?")
_VERSION = re.compile(r"# smartbed .*\bversion=(\w+)")
_OURS = re.compile(
    r"# smartbed size=(\S+) pitch_mm=(\d+\.?\d*)x(\d+\.?\d*) "
    r"seen_from=(above|below) head=(first-row|last-row)"
)
_MOST_EXTRAS = 16
_MM_IN = {"mm": 1, "mil": 1, "cm": 10, "cen": 10, "in": 25.4, "inc": 25.4, "m": 1000, "met": 1000}


class Labels:
    """Gathers what Tekscan's, XSENSOR's, Tactilus's and our own files say outside their grids."""

    def __init__(self, notes: Notes) -> None:
        self.extras: dict[str, Field] = {}
        """Of the frame that comes next."""
        self.is_tekscan = False
        self._notes = notes
        self._sides: dict[str, int] = {}
        self._pitches_mm: dict[str, float] = {}
        self._interval_s: float | None = None

    def read(self, text: str) -> None:
        """Take in one line that is not data."""
        lower = text.lower()
        if (match := _VERSION.match(lower)) and match[1] != str(FORMAT_VERSION):
            raise FrameError(
                f"it is a recording of format version {match[1]}, and this smartbed reads only "
                f"version {FORMAT_VERSION}; upgrade smartbed"
            )
        if (match := _FRAME.match(lower)) and self._interval_s:
            self.extras["time_s"] = (int(match[1]) - 1) * self._interval_s
        elif match := _TEKSCAN_INTERVAL.match(lower):
            self._interval_s = _decimal(match[1])
        elif lower.startswith("ascii_data"):
            self.is_tekscan = True
        elif match := _OURS.match(lower):
            self._read_ours(match)
        elif len(self.extras) < _MOST_EXTRAS:
            self._read_geometry(lower)
            self._read_time(text)

    def _read_time(self, text: str) -> None:
        if is_number(text.encode()):
            self.extras["the number above each frame"] = text
        elif read_stamp(bare := re.sub(r"^(?i:time\w*)?\W*", "", text)):
            self.extras["time"] = bare
        elif match := STAMP.search(text):
            self.extras["the time in a title"] = match[0]
        elif match := DATE.search(text):
            is_plain = words_of(text[: match.start()]) == ["date"]
            self.extras["date" if is_plain else "title's date"] = match[0]
        elif match := _NUMBER_AFTER_FRAME.match(text.lower()):
            self.extras[f"time {match[2]}" if match[2] else "the number in a title"] = match[1]
        else:
            for name, number, unit in _NAMED_NUMBER.findall(text.lower()):
                self._notes.state_number(name, _decimal(number))
                if is_time_name(name := f"{name.strip()} {unit}".strip()) or unit in ("s", "ms"):
                    self.extras[name if is_time_name(name) else f"time {unit}"] = number

    def _read_ours(self, match: re.Match[str]) -> None:
        notes = self._notes
        notes.state_shape(*parse_size(match[1])[::-1])
        notes.pitch_mm = float(match[2]), float(match[3])
        seen_from: SeenFrom = "above" if match[4] == "above" else "below"
        head: Head = "first-row" if match[5] == "first-row" else "last-row"
        if notes.seen_from and (notes.seen_from, notes.head) != (seen_from, head):
            raise FrameError("it joins recordings of mats that lay in different ways")
        notes.seen_from, notes.head = seen_from, head

    def _read_geometry(self, lower: str) -> None:
        if match := _SIDE.match(lower):
            self._sides[match[1][:3]] = int(match[2])
            if len(self._sides) == 2:
                self._notes.state_shape(self._sides["row"], self._sides["col"])
        elif match := _TEKSCAN_PITCH.match(lower):
            self._read_pitch(match[1], match[2], match[3])
        elif match := _XSENSOR_PITCH.match(lower):
            self._read_pitch("col" if match[1] == "width" else "row", match[3], match[2])

    def _read_pitch(self, axis: str, length: str, unit: str) -> None:
        if unit[:3] in _MM_IN:
            self._pitches_mm[axis] = round(_decimal(length) * _MM_IN[unit[:3]], 3)
        if len(self._pitches_mm) == 2:
            self._notes.pitch_mm = self._pitches_mm["col"], self._pitches_mm["row"]


def _decimal(text: str) -> float:
    return float(text.replace(",", "."))
