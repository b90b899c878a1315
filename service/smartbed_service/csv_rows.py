"""Rows of CSV that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from smartbed_core.pose import JOINTS
from smartbed_core.sites import SITES

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_BYTE_ORDER_MARK = "\ufeff"  # Without it, Excel misreads accented names.

JOINT_COLUMNS = tuple(
    f"{joint}_{part}" for joint in JOINTS for part in ("x", "y", "score", "height_mm")
)
POSE_COLUMNS = "posture", "confidence", "roll_deg", "bed_head_deg", "movement", *JOINT_COLUMNS
# A hip is both a joint and a site, so a site's columns need a word of their own.
SITE_COLUMNS = tuple(
    f"site_{site}_{part}" for site in SITES for part in ("x", "y", "load", "state")
)


def flat_pose(record: Mapping[str, Any]) -> dict[str, Any]:
    """A record that holds a pose in its public form, with its keypoints and sites as columns."""
    sites = {f"site_{name}": site for name, site in record.get("sites", {}).items()}
    points = (record["keypoints"] | sites).items()
    parts = {f"{name}_{part}": value for name, point in points for part, value in point.items()}
    return {**record, **parts}


def csv_header(columns: Sequence[str]) -> str:
    """The start of a file."""
    return _BYTE_ORDER_MARK + _lines([columns])


def csv_rows(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """A line for each row."""
    return _lines([row.get(column) for column in columns] for row in rows)


def _lines(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    # Quoting keeps "a;=1+1" in one cell where a spreadsheet splits at semicolons.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        value = "; ".join(f"{name}: {item}" for name, item in value.items() if item is not None)
    if isinstance(value, list):
        value = " ".join(value)
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
