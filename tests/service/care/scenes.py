"""Made-up frames, and a ward that plays them through the rules and a real store."""

from functools import cache

import numpy as np
from msgspec.structs import replace

from smartbed_core.mat import GRID_32X64
from smartbed_core.messages import Observation, Reading
from smartbed_core.pose import JOINTS, Pose, Posture
from smartbed_core.settings import Settings
from smartbed_core.sites import SITES, STATE_CODE, SiteState
from smartbed_service.actions import admissions, board
from smartbed_service.actions.reporting import reports
from smartbed_service.care.records import Patient, Plan
from smartbed_service.store import alerts, history
from smartbed_service.workers.care.backfill import Backfill
from tests.support.databases import ready_store

START = 1_700_000_000.0
MIN, HOUR = 60, 3600
SATURATED = {"faults": ("the mat is saturated",), "mat": {"unreadable": True}}

_ACROSS = {"shoulder": 6, "elbow": 10, "wrist": 11, "hip": 3.5, "knee": 4, "ankle": 4}
_ALONG = {"head": 4, "neck": 11, "shoulder": 12, "elbow": 22, "wrist": 31, "hip": 32, "knee": 46}
ROLL_DEG = {"left": 90.0, "right": -90.0, "prone": 180.0}


@cache
def _skeleton(posture, roll_deg):
    points = np.zeros((len(JOINTS), 3), np.float32)
    if posture != "empty":
        for row, name in enumerate(JOINTS):
            side, _, part = name.rpartition("_")
            across = _ACROSS.get(part, 0) * (1 if side == "left" else -1)
            points[row] = 16 + across * np.cos(np.radians(roll_deg)), _ALONG.get(part, 59), 0.9
    return points


@cache
def _values(posture, hot):
    """A light trunk, with heavy places at the (column, row) pairs in `hot`."""
    values = np.full(GRID_32X64.shape, 40, np.float32)
    if posture != "empty":
        values[8:50, 10:22] += 100
        for column, row in hot:
            values[row - 2 : row + 3, column - 2 : column + 3] += 400
    return values


PELVIS, HEELS = ((16, 31),), ((12, 60), (20, 60))


@cache
def _pose(posture, roll_deg, hot, unseen, pressed=()):
    pose = Pose(Posture(posture), 0.95, _skeleton(posture, roll_deg or 0), roll_deg=roll_deg)
    if posture not in ("empty", "unknown"):
        pelvis = {"left": "left_hip", "right": "right_hip", "prone": "chest"}.get(posture, "sacrum")
        loaded = [pelvis] * (PELVIS[0] in hot) + ["left_heel", "right_heel"] * (HEELS[0] in hot)
        loaded += pressed
        states = dict.fromkeys(loaded, SiteState.LOADED) | dict.fromkeys(unseen, SiteState.UNSEEN)
        rows = [
            (16, 31, 2 * (s in loaded), STATE_CODE[states.get(s, SiteState.FREE)]) for s in SITES
        ]
        pose.set_sites(np.array(rows, np.float16))
    return pose


def observation(
    posture,
    time,
    bed="a",
    seq=0,
    *,
    hot=PELVIS,
    unseen=(),
    pressed=(),
    down_cells=0,
    interval_s=1.0,
    mat=None,
    faults=(),
    **pose,
):
    """`mat` has more of the reading's fields. `pressed` sites are loaded too."""
    pose.setdefault("roll_deg", ROLL_DEG.get(posture, 0.0))
    health = {"faults": faults, "unloaded": 40, **(mat or {})}
    reading = Reading(bed, seq, time, GRID_32X64, _values(posture, hot), interval_s, **health)
    usual = _pose(posture, pose["roll_deg"], hot, unseen, pressed)
    if down_cells:
        pose["keypoints"] = usual.keypoints + np.float32([0, down_cells, 0])
    return Observation(reading, replace(usual, **pose))


def bed_table(bed):
    return {
        "id": bed,
        "mat": {"size": "32x64", "seen_from": "above"},
        "source": {"type": "mqtt", "topic": f"beds/{bed}"},
    }


def settings_for(database_url, beds="ab", **care):
    return Settings(database_url=database_url, care=care, beds=[bed_table(bed) for bed in beds])


class Scene:
    """Beds `a` and `b`. Times are in seconds from START."""

    def __init__(self, database_url, beds="ab", **care):
        self.settings = settings_for(database_url, beds, **care)
        self.store = ready_store(self.settings)
        self.past = Backfill(self.store, self.settings, START)
        self.t = 0.0

    def close(self):
        self.store.close()

    def lie(self, posture, seconds, every_s=None, *, bed="a", b=None, **details):
        """Play frames, 1 s apart for a short time and else 5 s. `b` is bed b's posture."""
        every_s = every_s or (1 if seconds < 5 * MIN else 5)
        frames = []
        for _ in range(round(seconds / every_s)):
            self.t += every_s
            frames.append(observation(posture, START + self.t, bed, interval_s=every_s, **details))
            if b:
                frames.append(observation(b, START + self.t, "b", interval_s=every_s))
        self.past.observe(frames)

    def get_up(self, seconds, *, bed="a", **more):
        """Leave the bed by its edge, which takes the first 5 s, and stay out."""
        self.lie("edge", 5, bed=bed, **more)
        self.lie("empty", seconds - 5, bed=bed, **more)

    def wait(self, seconds):
        self.t += seconds
        self.past.finish(START + self.t)

    def restart(self, after_s=0):
        self.wait(0)
        self.t += after_s
        self.past = Backfill(self.store, self.settings, START + self.t)

    def do(self, action, *arguments, **options):
        with self.past.staff_transaction(START + self.t, "Nurse") as act:
            outcome = action(act, *arguments, **options)
        self.settings = act.settings
        return outcome

    def admit(self, bed="a", name="Simulated patient 1", number="", **plan):
        return self.do(admissions.admit, bed, Patient(name, number), Plan(**plan) if plan else None)

    def read(self, query, *arguments, **options):
        self.wait(0)
        with self.store.reading() as db:
            return query(db, *arguments, **options)

    def state(self, bed="a"):
        return self.read(board.bed_state, self.settings, bed, START + self.t)

    def due(self, bed="a"):
        due_at = self.state(bed).turn_due_at
        return None if due_at is None else round(due_at - START)

    def open(self, bed="a"):
        return {alert.kind.value: alert for alert in self.state(bed).alerts}

    def kinds(self, bed="a"):
        """Those of the open alerts, but for a mat that the scene gives no frames."""
        return set(self.open(bed)) - {"no_signal"}

    def alerts(self, kind, bed="a"):
        return self.read(alerts.alerts, bed=bed, kind=kind).items[::-1]

    def changes(self, alert):
        events = self.read(alerts.alert_history, alert.id)
        return [(event.change.value, round(event.time - START)) for event in events]

    def episodes(self, bed="a", stay_id=None):
        found = self.read(history.episodes, stay_id or self.state(bed).stay.id, limit=1000).items
        return [
            (e.gap or e.posture, round(e.start - START), e.end and round(e.end - START))
            for e in found
        ]

    def handover(self, bed="a"):
        stay_id = self.state(bed).stay.id
        return self.read(reports.handover, self.settings, stay_id, end=START + self.t)
