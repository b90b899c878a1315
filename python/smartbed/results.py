"""What `analyze` gives."""

import base64
import html
import io
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from smartbed import rows
from smartbed.job import Job, TimedPose
from smartbed.outcome import Outcome
from smartbed.pictures import Stills
from smartbed.summary import summary_lines
from smartbed.tables import arrow_table
from smartbed_core.errors import RecordingError, SettingsError
from smartbed_core.pose import JOINTS, Pose
from smartbed_core.sites import SITE_STATES, SITES

if TYPE_CHECKING:
    import pandas as pd
    from PIL.Image import Image

Records = np.recarray[Any, np.dtype[np.record]]
TableName = Literal["poses", rows.OutcomeTable]

_SITE = np.dtype([("x", "f4"), ("y", "f4"), ("load", "f4"), ("state", "U6")])
_MOST_SUMMARIES = 5


def site_records(poses: Sequence[Pose]) -> NDArray[np.void]:
    """(N,): for each site's name, `x`, `y`, `load` and `state`."""
    states = np.array([*SITE_STATES, ""])
    no_body = np.tile(np.array([np.nan] * 3 + [len(SITE_STATES)], np.float16), (len(SITES), 1))
    values = np.array([no_body if pose.sites is None else pose.sites for pose in poses])
    values = values.reshape(len(poses), len(SITES), 4)
    sites = np.empty(values.shape[:2], _SITE)
    for column, name in enumerate(("x", "y", "load")):
        sites[name] = values[..., column]
    sites["state"] = states[values[..., 3].astype(int)]
    return sites.view([(site.value, _SITE) for site in SITES]).reshape(len(poses))


def records(table: rows.OutcomeTable, outcomes: Sequence[Outcome], is_many: bool) -> Records:
    """A table as a record array. A missing number is NaN, and missing text is empty."""
    found = [row for outcome in outcomes for row in rows.outcome_rows(table, outcome)]
    columns = rows.named(rows.COLUMNS[table], is_many)
    arrays: list[NDArray[Any]] = [
        np.array([row.get(name) or "" if kind is str else row.get(name) for row in found], kind)
        for name, kind in columns.items()
    ]
    return np.rec.fromarrays(arrays, formats=None, names=list(columns))


class Analysis:
    """The poses of N frames, and what the care rules made of them.

    For a folder, the recordings follow each other, and each table has a `file` column.
    """

    def __init__(
        self,
        job: Job,
        parts: list[tuple[str, list[TimedPose]]],
        outcomes: list[Outcome],
        stills: Stills,
        is_many: bool,
    ) -> None:
        self._job, self._parts, self._outcomes = job, parts, outcomes
        self._stills, self._is_many = stills, is_many
        self._poses = [timed.pose for _, part in parts for timed in part]

    def __len__(self) -> int:
        return len(self._poses)

    @cached_property
    def files(self) -> NDArray[np.object_]:
        """(N,): the recording that each frame is from."""
        return np.array([name for name, part in self._parts for _ in part], object)

    @cached_property
    def times(self) -> NDArray[np.float64]:
        """(N,): seconds. They count from 1970 if the recording has dates."""
        return np.array([timed.time for _, part in self._parts for timed in part], float)

    @cached_property
    def postures(self) -> NDArray[np.str_]:
        """(N,): supine, left, right, prone, sitting, edge, empty or unknown."""
        return np.array([pose.posture.value for pose in self._poses], str)

    @cached_property
    def confidences(self) -> NDArray[np.float64]:
        """(N,): the probability of each posture."""
        return np.array([pose.confidence for pose in self._poses], float)

    @cached_property
    def keypoints(self) -> NDArray[np.float32]:
        """(N, 14, 3) in the order of `JOINTS`: x and y in cells, and a score. No body scores 0.

        They are as seen from above with the head at row 0, however the frames were given.
        """
        points = np.array([pose.keypoints for pose in self._poses], np.float32)
        return points.reshape(len(self), len(JOINTS), 3)

    @cached_property
    def sites(self) -> NDArray[np.void]:
        """(N,) records, as in `sites["sacrum"]["load"]`. With no body, NaN and an empty state."""
        return site_records(self._poses)

    @cached_property
    def episodes(self) -> Records:
        """Stretches of one confirmed posture: `start`, `end`, `posture`, and any `gap`."""
        return records("episodes", self._outcomes, self._is_many)

    @cached_property
    def turns(self) -> Records:
        """Confirmed turns: `time`, `from_posture`, `to_posture`, and how each went."""
        return records("turns", self._outcomes, self._is_many)

    @cached_property
    def alerts(self) -> Records:
        """What a ward would have been told: `raised_at`, `resolved_at`, `kind` and `detail`."""
        return records("alerts", self._outcomes, self._is_many)

    @cached_property
    def recordings(self) -> Records:
        """A row for each recording, with its totals, faults, warnings and any `error`."""
        return records("recordings", self._outcomes, self._is_many)

    def table(self, name: TableName = "poses") -> "pd.DataFrame":
        """One of the tables that the command writes. It needs pandas."""
        if name not in get_args(TableName):
            raise SettingsError(
                f"there is no table {name!r}, only {', '.join(get_args(TableName))}"
            )
        if name == "poses":
            zone = self._job.options.time_zone
            found = [row for file, part in self._parts for row in rows.pose_rows(part, file, zone)]
            columns, shared = rows.FRAME_COLUMNS, rows.BODY_COLUMNS
        else:
            found = [(row, {}) for each in self._outcomes for row in rows.outcome_rows(name, each)]
            columns, shared = rows.COLUMNS[name], {}
        table = arrow_table(found, rows.named(columns, self._is_many), shared)
        frame: pd.DataFrame = table.to_pandas()
        return frame

    def picture(self) -> "Image":
        """Up to 24 evenly spaced frames, with their skeletons and what the model estimates."""
        return self._stills.sheet()

    def report(self) -> str:
        """The handover report, as one page of HTML."""
        if len(self._outcomes) > 1:
            raise RecordingError(f"a report is of one recording, not {len(self._outcomes)}")
        return self._outcomes[0].report(Path(self._outcomes[0].name).name)

    def __repr__(self) -> str:
        confirm_s = self._job.care.confirm_after.total_seconds()
        shown = self._outcomes[:_MOST_SUMMARIES]
        lines = [line for each in shown for line in summary_lines(each, each.name, confirm_s)]
        if more := len(self._outcomes) - len(shown):
            lines.append(f"and {more} more recordings")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        self.picture().save(file := io.BytesIO(), "PNG")
        picture = base64.b64encode(file.getvalue()).decode()
        return (
            f"<pre>{html.escape(repr(self))}</pre>"
            f'<img src="data:image/png;base64,{picture}" style="max-width: 100%" '
            'alt="Frames with their skeletons">'
        )
