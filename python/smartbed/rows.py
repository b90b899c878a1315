"""The tables that Python and the command both give: their columns, and their rows."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, tzinfo
from typing import Any, Literal, TypeVar

import msgspec

from smartbed.job import TimedPose
from smartbed.outcome import Outcome
from smartbed_core.pose import Pose, Posture
from smartbed_core.sites import sites_json
from smartbed_ingest.recordings.counts import DATES_FROM_S
from smartbed_service.csv_rows import JOINT_COLUMNS, SITE_COLUMNS, flat_pose

Row = dict[str, Any]
Columns = dict[str, type]
OutcomeTable = Literal["episodes", "turns", "alerts", "recordings"]
_Made = TypeVar("_Made")

FRAME_COLUMNS: Columns = {
    "frame": int,
    "time": float,
    "date_time": str,
    "posture": str,
    "confidence": float,
    "roll_deg": float,
    "bed_head_deg": float,
    "movement": str,
}
BODY_COLUMNS: Columns = {
    name: str if name.endswith("state") else float for name in (*JOINT_COLUMNS, *SITE_COLUMNS)
}
COLUMNS: dict[OutcomeTable, Columns] = {
    "episodes": {
        "start": float,
        "end": float,
        "date_time": str,
        "duration_s": float,
        "posture": str,
        "gap": str,
    },
    "turns": {
        "time": float,
        "date_time": str,
        "from_posture": str,
        "to_posture": str,
        "roll_deg": float,
        "held_s": float,
        "sacrum": str,
        "verdict": str,
    },
    "alerts": {
        "raised_at": float,
        "resolved_at": float,
        "date_time": str,
        "kind": str,
        "priority": str,
        "detail": str,
    },
    "recordings": {
        "file": str,
        "frames": int,
        "start": float,
        "date_time": str,
        "duration_s": float,
        "posture": str,
        "turns": int,
        "alerts": int,
        **{f"{posture}_frames": int for posture in Posture},
        "unobserved_s": float,
        "faults": str,
        "warnings": str,
        "error": str,
    },
}


def named(columns: Columns, is_many: bool) -> Columns:
    """The columns, with `file` first if it has to tell recordings apart."""
    return {"file": str} | columns if is_many else columns


def date_time(time: float, zone: tzinfo | None) -> str | None:
    """ISO 8601 with the offset from UTC, if the time counts from 1970."""
    if time < DATES_FROM_S:
        return None
    return datetime.fromtimestamp(time, UTC).astimezone(zone).isoformat(timespec="milliseconds")


def _once_a_body(
    poses: Iterable[TimedPose], make: Callable[[Row], _Made]
) -> Iterator[tuple[TimedPose, Row, _Made]]:
    """Each pose in its public form, and what `make` gives for its keypoints and sites.

    Most frames repeat the pose before them, and making it again would cost more than the model.
    """
    last: Pose | None = None
    for timed in poses:
        pose = timed.pose
        if last is None or pose.keypoints is not last.keypoints or pose.sites is not last.sites:
            record = pose.to_json()
            body = make({"keypoints": record["keypoints"], "sites": sites_json(pose.sites)})
        elif pose.movement != last.movement or pose.posture != last.posture:
            record = pose.to_json()
        last = pose
        yield timed, record, body


def json_lines(poses: Iterable[TimedPose], file: str | None) -> bytes:
    """A line for each pose. `file` tells the recordings of a folder apart."""

    def encoded(parts: Row) -> Row:
        return {key: msgspec.Raw(msgspec.json.encode(part)) for key, part in parts.items()}

    start = {} if file is None else {"file": file}
    lines = [
        {**start, "frame": timed.frame, "time": timed.time, **record, **body}
        for timed, record, body in _once_a_body(poses, encoded)
    ]
    return msgspec.json.Encoder().encode_lines(lines)


def pose_rows(
    poses: Iterable[TimedPose], file: str, zone: tzinfo | None
) -> Iterator[tuple[Row, Row]]:
    """Each pose's FRAME_COLUMNS and its BODY_COLUMNS. Poses that repeat share the second."""

    for (frame, time, _), record, body in _once_a_body(poses, flat_pose):
        when = {"file": file, "frame": frame, "time": time, "date_time": date_time(time, zone)}
        yield record | when, body


def outcome_rows(table: OutcomeTable, outcome: Outcome) -> list[Row]:
    """A recording's rows of one table."""
    rows = list(_ROWS[table](outcome))
    for row in rows:
        first = next((row[key] for key in ("start", "time", "raised_at") if key in row), 0)
        row |= {"file": outcome.name, "date_time": date_time(first, outcome.zone)}
    return rows


def _episodes(outcome: Outcome) -> Iterator[Row]:
    if (handover := outcome.handover) is None:
        return
    for episode in handover.timeline:
        start, end = outcome.own_time(episode.start), outcome.own_time(episode.end or handover.end)
        yield {
            "start": start,
            "end": end,
            "duration_s": round(end - start, 3),
            "posture": episode.posture.value,
            "gap": episode.gap and episode.gap.value,
        }


def _turns(outcome: Outcome) -> Iterator[Row]:
    if (handover := outcome.handover) is None:
        return
    judged = {turn.start: turn for turn in handover.turns}
    for time, before, after in outcome.turns:
        turn = judged[time]
        yield {
            "time": outcome.own_time(time),
            "from_posture": before.value,
            "to_posture": after.value,
            "roll_deg": turn.roll_deg,
            "held_s": round((turn.end or handover.end) - time, 3),
            "sacrum": turn.sacrum and turn.sacrum.value,
            "verdict": turn.verdict.value,
        }


def _alerts(outcome: Outcome) -> Iterator[Row]:
    for alert in outcome.handover.alerts if outcome.handover else ():
        yield {
            "raised_at": outcome.own_time(alert.raised_at),
            "resolved_at": alert.resolved_at and outcome.own_time(alert.resolved_at),
            "kind": alert.kind.value,
            "priority": alert.priority.value,
            "detail": alert.detail,
        }


def _recordings(outcome: Outcome) -> Iterator[Row]:
    row: Row = {
        "frames": outcome.postures.total(),
        "turns": len(outcome.turns),
        "alerts": 0,
        **{f"{posture}_frames": outcome.postures[posture] for posture in Posture},
        "faults": "; ".join(outcome.faults) or None,
        "warnings": "; ".join(outcome.warnings) or None,
        "error": outcome.error,
    }
    if handover := outcome.handover:
        gaps_s = (episode["duration_s"] for episode in _episodes(outcome) if episode["gap"])
        row |= {
            "start": outcome.own_time(handover.start),
            "duration_s": round(handover.end - handover.start, 3),
            "posture": outcome.postures.most_common(1)[0][0].value,
            "alerts": len(handover.alerts),
            "unobserved_s": round(sum(gaps_s), 3),
        }
    yield row


_ROWS: dict[OutcomeTable, Callable[[Outcome], Iterator[Row]]] = {
    "episodes": _episodes,
    "turns": _turns,
    "alerts": _alerts,
    "recordings": _recordings,
}
