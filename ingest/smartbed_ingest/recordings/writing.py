"""The CSV that `smartbed record` writes: the mat's facts, headings, then a frame a line."""

from datetime import UTC, datetime

from smartbed_core.settings.beds import MatSettings
from smartbed_ingest.filter import Frames
from smartbed_ingest.formats.numbers import write_numbers

FORMAT_VERSION = 1
"""A file that names no version is of version 1."""


def header_lines(mat: MatSettings) -> str:
    """What comes before the first frame. With it, the file needs no options to be read."""
    grid = mat.grid
    cells = (f"r{row}c{column}" for row in range(grid.rows) for column in range(grid.columns))
    return (
        f"# smartbed size={grid.size} pitch_mm={grid.column_pitch_mm}x{grid.row_pitch_mm} "
        f"seen_from={mat.seen_from} head={mat.head} version={FORMAT_VERSION}\n"
        f"time,{','.join(cells)}\n"
    )


def frame_line(values: Frames, time: float) -> str:
    """One frame, neither oriented nor filtered."""
    stamp = datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")
    return f"{stamp},{write_numbers(values.ravel())}\n"
