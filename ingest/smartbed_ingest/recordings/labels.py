"""The lines of text around a grid: makers' headers, frame numbers and times."""

import re
from datetime import UTC, datetime

from smartbed_core.errors import FrameError
from smartbed_core.mat import Head, SeenFrom
from smartbed_ingest.formats.numbers import is_number, read_time
from smartbed_ingest.recordings.stored import Notes, parse_size

_DAY_S = 86400
_NUMBER = r"(\d{1,9}(?:[.,]\d+)?(?:e-?\d\d?)?)"
_SIDE = re.compile(r"(rows|cols|columns)\W+([1-9]\d{0,2})$")
_TEKSCAN_PITCH = re.compile(rf"(row|col)_spacing\W+{_NUMBER}\W*(\w+)")
_XSENSOR_PITCH = re.compile(rf"sensel (width|height)\s*\((\w+)\)\W+{_NUMBER}")
_TEKSCAN_INTERVAL = re.compile(rf"seconds_per_frame\W+{_NUMBER}")
_FRAME = re.compile(r"frame\W*(\d{1,9})")
_SENSOR = re.compile(r"sensor:\W*(.+)")
_OURS = re.compile(
    r"# smartbed size=(\S+) pitch_mm=(\d+\.?\d*)x(\d+\.?\d*) "
    r"seen_from=(above|below) head=(first-row|last-row)"
)
_DATE = (
    r"\d{1,4}[ ./-]+[a-z]{3,9}[ ./-]+\d{1,4}|\d{1,4}[./-]\d\d?[./-]\d{1,4}|[a-z]{3,9} \d\d?,? \d{4}"
)
_TIME_OF_DAY = re.compile(
    rf"(?:({_DATE})[ ,_T]+)?(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)\s*(?:([ap])m)?", re.IGNORECASE
)
_MM_IN = {"mm": 1, "mil": 1, "cm": 10, "cen": 10, "in": 25.4, "inc": 25.4, "m": 1000, "met": 1000}


class Stamps:
    """Reads times as they follow each other. Those without a usable date may pass midnight."""

    def __init__(self) -> None:
        self._days = 0
        self._last: tuple[str | None, float] | None = None

    def read(self, text: str) -> float | None:
        """Seconds from a date and time, or from a time of day. None for anything else."""
        text = text.strip()
        if ":" not in text or len(text) > 64:
            return None
        if (time := read_time(text)) is not None:
            return time
        if match := _TIME_OF_DAY.fullmatch(text):
            return self._time_of_day(match)
        try:
            return datetime.strptime(text, "%a %b %d %H:%M:%S %Y").replace(tzinfo=UTC).timestamp()
        except ValueError:
            return None

    def _time_of_day(self, match: re.Match[str]) -> float:
        # 01/02/2024 is ambiguous, so a date is only used to see that the day has changed.
        date, hour, minute, second, half = match.groups()
        hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
        seconds = hours * 3600 + int(minute) * 60 + _decimal(second)
        if self._last and (date != self._last[0] or seconds < self._last[1] - _DAY_S / 2):
            self._days += 1
        self._last = date, seconds
        return self._days * _DAY_S + seconds


class Labels:
    """Gathers what Tekscan's, XSENSOR's, Tactilus's and our own files say outside their grids."""

    def __init__(self, notes: Notes) -> None:
        self.time: float | None = None
        """Of the frame that comes next."""
        self.is_tekscan = False
        self._notes = notes
        self._stamps = Stamps()
        self._sides: dict[str, int] = {}
        self._pitches_mm: dict[str, float] = {}
        self._interval_s: float | None = None
        self._sensor: str | None = None

    def read(self, line: bytes) -> None:
        """Take in one line that is not data."""
        text = line[:256].decode(errors="replace").replace('"', "").strip()
        lower = text.lower()
        stamp = re.sub(r"^(?i:time\w*)\W+", "", text)
        if not is_number(line) and (time := self._stamps.read(stamp)) is not None:
            self.time = time
        elif (match := _FRAME.match(lower)) and self._interval_s:
            self.time = (int(match[1]) - 1) * self._interval_s
        elif match := _TEKSCAN_INTERVAL.match(lower):
            self._interval_s = _decimal(match[1])
        elif lower.startswith("ascii_data"):
            self.is_tekscan = True
        elif match := _SENSOR.match(lower):
            if self._sensor not in (None, match[1]):
                raise FrameError("it holds more than one sensor; export each by itself")
            self._sensor = match[1]
        elif match := _OURS.match(lower):
            self._read_ours(match)
        else:
            self._read_geometry(lower)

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
