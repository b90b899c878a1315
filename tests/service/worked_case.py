"""Three days on two wards in London, from Saturday 26 October 2024, with figures worked by hand.

Times are hours from Saturday's midnight. The clocks go back at 26, so Sunday runs from 24 to 49 and
Monday from 49 to 73. Turns are due every 4 hours.

    East's nights, 20:00 to 08:00   0-8  20-33  45-57  69-73
    West's nights, 22:00 to 06:00   0-6  22-31  47-55  71-73

Patient 1 is in East's bed a until 36, and then goes with the mat to West's bed d until 60. From 48
her turns are due every 3 hours. Patient 2 is in bed a, which now has no mat, from 61 to 73. Bed c
is vacant, and its mat is dead.

    overdue          10-11, 24.5-26 and 50-51.5; with no mat, 68-69.5
    unobserved       52.5-53.5
    not relieved     the sacrum, 28.5-32
    turns            18, of which the one at 26 leaves the sacrum loaded
    alerts           overdue at 10, 24.5, 50 and 68, answered in 6, 12, 18 and 90 minutes;
                     the sacrum at 28.5, answered in 6; no signal at 0 in bed c and at 52.5 in d
    wounds           the sacrum, on admission; the left heel, new at 55.5
"""

from datetime import datetime, time
from zoneinfo import ZoneInfo

import numpy as np
from msgspec.structs import replace

from smartbed_core.sites import SITE_INDEX, STATE_CODE, Site, SiteState
from smartbed_service.actions import admissions, alert_answers, charting, plans, registry
from smartbed_service.actions.reporting import bed_days
from smartbed_service.care.records import (
    ChartKind,
    Night,
    OwnRules,
    Patient,
    Plan,
    Stage,
    WoundEntry,
)
from smartbed_service.store import alerts
from smartbed_service.workers.care.backfill import Backfill
from tests.service.care.scenes import HEELS, HOUR, PELVIS, observation
from tests.support.service import mqtt_bed

ZONE = "Europe/London"
START = datetime(2024, 10, 26, tzinfo=ZoneInfo(ZONE)).timestamp()
END = START + 73 * HOUR
SETTINGS = {
    "care": {"time_zone": ZONE, "turn_every": "4h", "stale_after": "10m", "confirm_after": "60s"},
    "beds": [mqtt_bed("a", ward="East"), mqtt_bed("c", ward="East"), mqtt_bed("d", ward="West")],
}

# What mat a feels, and until when.
_FELT = (
    *(("supine", 3), ("left", 6), ("supine", 11), ("right", 14), ("supine", 17), ("left", 20.5)),
    *(("supine", 26), ("tilted", 29), ("supine", 32), ("left", 35), ("supine", 38), ("right", 41)),
    *(("supine", 44), ("left", 47), ("supine", 51.5), ("right", 52.5), (None, 53.5)),
    *(("right", 54), ("supine", 56.5), ("left", 59), ("supine", 60), ("empty", 76)),
)


def at(hours):
    return START + hours * HOUR


def _frames(mat, felt):
    """Each posture begins with frames close together, so that it is dated to the second."""
    since = 0
    for posture, until in felt:
        length_s = round((until - since) * HOUR)
        for second in (1, 30, 60, *range(450, length_s + 1, 450)) if posture else ():
            seen = observation(
                "right" if posture == "tilted" else posture,
                at(since) + second,
                mat,
                hot=PELVIS + HEELS if posture == "supine" else PELVIS,
            )
            if posture == "tilted":
                sites = np.array(seen.pose.sites)
                sites[SITE_INDEX[Site.SACRUM], 3] = STATE_CODE[SiteState.LOADED]
                seen.pose = replace(seen.pose)
                seen.pose.set_sites(sites)
            yield seen
        since = until


class WorkedCase:
    """It ends three hours after Monday does."""

    def __init__(self, store, settings):
        self.store, self.settings = store, settings
        frames = [*_frames("a", _FELT), *_frames("d", [("empty", 36)])]
        self._frames = sorted(frames, key=lambda seen: seen.reading.time)
        self.past, self._until = Backfill(store, settings, START), START
        self.past.watched.mats["c"].sensor.listen(START)
        night = Night(4 * HOUR, time(22), time(6), ZONE)
        self.do(0, registry.change_rules, "West", OwnRules(night=night))
        self.first = first = self.do(0, admissions.admit, "a", Patient("Patient One", "R-1")).id
        self.wound(1, Site.SACRUM, on_admission=True)
        self.answer(10.1, "prolonged_posture")
        self.do(11, charting.chart, first, ChartKind.TURNED)
        self.answer(24.7, "prolonged_posture")
        self.answer(28.6, "site_not_relieved")
        self.do(36, admissions.transfer, first, "d", with_mat=True)
        self.do(48, plans.change_plan, first, Plan(3 * HOUR))
        self.answer(50.3, "prolonged_posture")
        self.wound(55.5, Site.LEFT_HEEL, on_admission=False)
        self.do(60, admissions.discharge, first)
        self.second = second = self.do(61, admissions.admit, "a", Patient("Patient Two")).id
        self.do(64, charting.chart, second, ChartKind.TURNED, posture="left")
        self.do(69.5, charting.chart, second, ChartKind.TURNED, posture="right")
        self.do(73, admissions.discharge, second)
        self.do(76, lambda act: None)

    def do(self, hours, action, *arguments, **options):
        since, self._until = self._until, at(hours)
        self.past.observe([f for f in self._frames if since < f.reading.time <= self._until])
        with self.past.staff_transaction(self._until, "Nurse") as act:
            return action(act, *arguments, **options)

    def wound(self, hours, site, on_admission):
        entry = WoundEntry(site, Stage.STAGE_2, on_admission)
        self.do(hours, charting.chart, self.first, ChartKind.WOUND, wound=entry)

    def answer(self, hours, kind):
        def acknowledge(act):
            [alert] = [each for each in alerts.open_alerts(act.db) if each.kind == kind]
            alert_answers.acknowledge(act, alert.id)

        self.do(hours, acknowledge)

    def fill_cache(self):
        while bed_days.fill(self.store, self.settings, self._until):
            pass
