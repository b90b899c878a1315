"""Migration 0005's reading of what version 0.1 stored. It uses none of today's classes."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from msgspec.msgpack import decode

_Row = dict[str, Any]

_NEVER = float("inf")
_EPISODE_TIMES = ("start", "end", "overdue_from", "overdue_until")
_PAIRED = ("shoulder_blade", "shoulder", "elbow", "hip", "knee", "ankle", "heel")
_SIDES = [f"{side}_{part}" for part in _PAIRED for side in ("left", "right")]
_SITES = ["occiput", *_SIDES[:6], "sacrum", *_SIDES[6:]]

# A bed's episodes were its mat's. Each lasts until the next, so that no time is left out.
_STRETCHES = """
    INSERT INTO stretches
        (mat, start, posture, confirmed_at, maybe_from, gap, "end", body_since, got_up, roll_deg)
    SELECT bed, start, posture, start, start, gap, coalesce(next_start, "end", :never),
        CASE WHEN posture <> 'empty' THEN coalesce(emptied_until, first_start) END,
        posture = 'empty', roll_deg
    FROM (
        SELECT *, lead(start) OVER by_time AS next_start, min(start) OVER by_time AS first_start,
            max(CASE WHEN posture = 'empty' THEN "end" END) OVER by_time AS emptied_until
        FROM episodes WINDOW by_time AS (PARTITION BY bed ORDER BY start, seq)
    ) AS ordered
    WHERE coalesce(next_start, "end", :never) > start
"""
_MARKS = (
    'UPDATE episodes SET imported = true WHERE "end" IS NOT NULL',
    'UPDATE stays SET imported_until = (SELECT max("end") FROM episodes WHERE stay_id = stays.id)',
    """INSERT INTO folds SELECT id, '', 0, NULL FROM stays WHERE "end" IS NOT NULL""",
    "UPDATE pauses SET recorded_at = start",
    "UPDATE beds SET mat = id, watcher = ''",
)


def convert(db: sa.Connection, placements: Sequence[Any], beats: dict[str, bytes]) -> None:
    """Fill the new tables. Episodes stay as they are, and running clocks become openings."""
    if not placements:
        return
    schema = sa.MetaData()
    schema.reflect(db)
    tables = schema.tables
    new: defaultdict[str, list[_Row]] = defaultdict(list)
    places: defaultdict[str, list[_Row]] = defaultdict(list)
    for row in placements:
        places[row.stay_id].append(row._asdict())
    for stay_id, theirs in places.items():
        if any(place["stepped_s"] for place in theirs):
            _put_on_one_clock(db, tables, stay_id, theirs)
    db.execute(sa.text(_STRETCHES), {"never": _NEVER})
    stays = {row.id: row for row in db.execute(tables["stays"].select())}
    for stay in stays.values():
        _add_moves(new, stay, places[stay.id])
    stamps = {watcher: decode(stamp) for watcher, stamp in beats.items()}
    beds = {row.id: row for row in db.execute(tables["beds"].select())}
    for bed in map(beds.__getitem__, dict.fromkeys(row.bed for row in placements)):
        stay = stays[bed.stay_id]
        _add_bed(db, tables, new, bed, stay, places[stay.id][-1]["start"], stamps.get(bed.watcher))
    if stamps:
        at, steady_s, boot = max(stamps.values())
        new["heartbeats"].append({"watcher": "0.1", "time": at})
        new["clock"] += [{"boot": boot, "at": at, "steady_s": steady_s, "offset_s": 0}] * bool(boot)
    for name, rows in new.items():
        if rows:
            db.execute(tables[name].insert(), rows)
    for statement in _MARKS:
        db.execute(sa.text(statement))


def _put_on_one_clock(db: sa.Connection, tables: Any, stay_id: str, places: list[_Row]) -> None:
    """Move what came before a step of the system clock by that step, as reports did."""
    episodes, stays, later_s = tables["episodes"], tables["stays"], 0.0
    theirs = episodes.select().where(episodes.c.stay_id == stay_id).order_by(episodes.c.seq.desc())
    for row in db.execute(theirs).all():
        moved = {name: episodes.c[name] + later_s for name in _EPISODE_TIMES}
        db.execute(episodes.update().where(episodes.c.id == row.id).values(moved))
        later_s += row.stepped_s
    later_s = 0.0
    for place in reversed(places):
        place["end"] = place["end"] and place["end"] + later_s
        later_s += place["stepped_s"]
        place["start"] += later_s
    db.execute(stays.update().where(stays.c.id == stay_id).values(start=places[0]["start"]))


def _add_moves(new: defaultdict[str, list[_Row]], stay: Any, places: list[_Row]) -> None:
    def add(kind: str, bed: str | None, time: float, **more: str) -> None:
        ids = {"id": secrets.token_hex(10), "stay_id": stay.id, "opens": secrets.token_hex(10)}
        when = {"time": time, "recorded_at": time, "by": "", "rank": len(new["moves"]) - first}
        flags = dict.fromkeys(("with_mat", "fall_risk", "struck"), False)
        new["moves"].append({"kind": kind, "bed": bed} | ids | when | flags | more)

    first, spans = len(new["moves"]), _joined(places)
    is_filler = stay.patient_name is None and stay.end is None and len(spans) == 1
    for index, span in enumerate(spans):
        if is_filler:
            add("cleared", span["bed"], span["start"], stay_id="", opens=stay.id)
        else:
            follows = index and spans[index - 1]["end"] == span["start"]
            add("transferred" if follows else "admitted", span["bed"], span["start"])
            if span["end"] not in (None, *(later["start"] for later in spans[index + 1 :])):
                add("discharged", None, span["end"])
        flags = {"anonymous": is_filler, "leftover": False, "leftover_fall_risk": False}
        new["occupancies"].append({"stay_id": stay.id} | span | flags)
    start = spans[0]["start"] if spans else stay.start
    entered = {"start": 0, "recorded_at": start, "by": ""}
    new["plans"].append({"stay_id": stay.id, "plan": stay.plan} | entered)


def _joined(places: list[_Row]) -> list[_Row]:
    """A stay's times in beds, with no overlap and none of no length."""
    spans: list[_Row] = []
    for place in places:
        bed, start, end = place["bed"], place["start"], place["end"]
        if end is not None and end <= start:
            continue
        if spans and start <= spans[-1]["end"]:
            spans[-1]["end"] = start = max(start, spans[-1]["start"])
            if spans[-1]["bed"] == bed:
                start = spans.pop()["start"]
        spans.append({"bed": bed, "start": start, "end": end})
    return spans


def _add_bed(
    db: sa.Connection,
    tables: Any,
    new: defaultdict[str, list[_Row]],
    bed: Any,
    stay: Any,
    here_since: float,
    beat: list[Any] | None,
) -> None:
    mat: _Row = decode(bed.checkpoint)[1]["mat"] if bed.checkpoint else {}
    checkpoint: Any = decode(stay.checkpoint) if stay.checkpoint else (None, {})
    stamp, memory = checkpoint
    episode, turns = memory.get("episode"), memory.get("turns", {})
    seen_at: Any = mat.get("seen_at")
    if beat and mat.get("live") and mat.get("vouched_for"):
        seen_at = max(seen_at or 0, beat[0])
    is_live = bool(mat.get("live") and episode and episode["gap"] != "no_signal")
    new["mats"].append(
        dict.fromkeys(("declared", "watcher", "version"), "")
        | {"id": bed.id, "live": is_live, "frozen": False, "unreadable": False}
        | {"seen_at": seen_at, "interval_s": mat.get("interval_s")}
        | {"reported": mat.get("reported", []), "upside_down": mat.get("upside_down", False)}
    )
    new["mat_moves"].append({"mat": bed.id, "bed": bed.id, "time": 0, "recorded_at": 0, "by": ""})
    new["placements"].append({"mat": bed.id, "bed": bed.id, "start": 0})
    _end_stretches(db, tables["stretches"], bed.id, turns)
    if stamp:
        at = max(seen_at if is_live else stamp[0], here_since, episode["start"] if episode else 0)
        new["openings"].append({"stay_id": stay.id, "at": at, "opening": _opening(at, memory)})
        new["site_stretches"] += _site_stretches(bed.id, memory["sites"]["of"])


def _end_stretches(db: sa.Connection, stretches: sa.Table, mat: str, turns: _Row) -> None:
    """A mat's last stretch lasts, and says what its sensor must carry on from."""
    theirs = stretches.select().where(stretches.c.mat == mat).order_by(stretches.c.end.desc())
    if (last := db.execute(theirs.limit(1)).first()) is None:
        return
    known = {"posture": turns.get("posture", "unknown"), "body_since": turns.get("arrived_at")}
    if last.end < _NEVER:
        times = dict.fromkeys(("start", "confirmed_at", "maybe_from"), last.end)
        silence = {"mat": mat, "gap": "no_signal", "end": _NEVER, "got_up": False}
        db.execute(stretches.insert().values(silence | times | known))
    elif last.gap or (known["body_since"] and last.posture != "empty"):
        db.execute(stretches.update().where(stretches.c.seq == last.seq).values(known))


def _opening(at: float, memory: _Row) -> _Row:
    turns, weight = memory["turns"], memory["turns"]["weight"]
    same = ("posture", "since", "blind_since", "body_seen", "seated_at", "last_turn_at")
    return (
        {"format": 1, "at": at, "body_since": turns["arrived_at"], "episode": memory["episode"]}
        | {name: turns[name] for name in same}
        | {name: weight[name] for name in ("surface", "unsure_since", "last_left")}
        | {"charted": bool(turns["stand_ins"]), "surfaces": weight["clocks"]["of"]}
        | {"sites": memory["sites"]["of"]}
    )


def _site_stretches(mat: str, clocks: _Row) -> list[_Row]:
    """Each site that is loaded now, from as long ago as its clock reads."""
    bits: defaultdict[float, int] = defaultdict(int)
    for site, clock in clocks.items():
        if clock["on_since"] is not None:
            bits[clock["on_since"] - clock["banked_s"]] |= 1 << _SITES.index(site)
    starts, loaded, rows = sorted(bits), 0, []
    for start, end in zip(starts, [*starts[1:], _NEVER], strict=False):
        loaded |= bits[start]
        rows.append({"mat": mat, "start": start, "end": end, "loaded": loaded, "unseen": 0})
    return rows
