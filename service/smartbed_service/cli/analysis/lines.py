"""One line for each frame, as JSON or CSV."""

from collections.abc import Sequence
from typing import Any, TextIO

import msgspec

from smartbed_core.messages import Observation
from smartbed_service.csv_rows import POSE_COLUMNS, csv_header, csv_rows, flat_pose


def frame_records(observations: Sequence[Observation], file: str | None) -> list[dict[str, Any]]:
    """Each frame's number and pose. `file` tells the recordings of a folder apart."""
    named = {} if file is None else {"file": file}
    return [{**named, "frame": seen.reading.seq, **seen.pose.to_json()} for seen in observations]


def json_lines(records: list[dict[str, Any]]) -> bytes:
    """The records, a line each."""
    return msgspec.json.Encoder().encode_lines(records)


class PoseTable:
    """Writes the records as CSV, with a column for each coordinate."""

    def __init__(self, file: TextIO, named: bool) -> None:
        self._columns = ["file"] * named + ["frame", *POSE_COLUMNS]
        self._file = file
        file.write(csv_header(self._columns))

    def add(self, records: list[dict[str, Any]]) -> None:
        """Write a row for each record."""
        self._file.write(csv_rows(self._columns, map(flat_pose, records)))
