"""What a probe finds, and the settings that follow from it."""

import itertools
from typing import Any, NamedTuple, get_args

import numpy as np

from smartbed_core.errors import SettingsError
from smartbed_core.mat import Head, SeenFrom
from smartbed_core.settings.beds import BedSettings
from smartbed_ingest.filter import Frames

ORIENTATIONS: tuple[tuple[SeenFrom, Head], ...] = tuple(
    itertools.product(get_args(SeenFrom), get_args(Head))
)


class Finding(NamedTuple):
    """How a mat lies, and what else is needed to read it."""

    seen_from: SeenFrom
    head: Head
    is_inverted: bool
    """The numbers fall under load."""
    is_by_columns: bool
    """The picture is only whole if the numbers are read column by column."""


def by_columns(frames: Frames) -> Frames:
    """Frames (N, rows, columns) whose numbers came column by column, put right."""
    count, rows, columns = frames.shape
    return frames.reshape(count, columns, rows).transpose(0, 2, 1)


def come_by_columns(frames: Frames) -> bool:
    """Whether the load is smoother when read so."""
    return _roughness(by_columns(frames)) < _roughness(frames)


def found_block(bed: BedSettings, finding: Finding, resting_level: float) -> dict[str, Any]:
    """The `[[beds]]` block that shows upright the mat that these settings have read."""
    table = bed.model_dump(mode="json", exclude_unset=True)
    source = table["source"]
    table["mat"] |= {"seen_from": finding.seen_from, "head": finding.head}
    if finding.is_by_columns:
        if bed.source.order == "columns" or bed.source.row_order or bed.source.column_order:
            raise SettingsError("a load shows as stripes; check order, row_order and column_order")
        source["order"] = "columns"
    if finding.is_inverted:
        source |= {"scale": -bed.source.scale, "offset": resting_level - bed.source.offset}
    return table | {"source": {"type": source["type"], **source}}


def _roughness(frames: Frames) -> float:
    steady = np.median(frames, axis=0)
    return sum(float(np.square(np.diff(steady, axis=axis)).sum()) for axis in (0, 1))
