"""Pictures, site loads and the choice of poses to keep."""

import numpy as np
import pytest

from smartbed_core.messages import encode
from smartbed_core.settings.care import CareSettings
from smartbed_core.sites import sites_json
from smartbed_service.care import ward
from smartbed_service.care.limits import limits_of
from smartbed_service.care.offline import Course
from smartbed_service.care.sampling import unpacked
from smartbed_service.store.memories import unwritten_bed
from smartbed_service.workers.care.watched import WatchedBed
from tests.service.care.scenes import HOUR, MIN, START, observation

LIMITS = limits_of(CareSettings())
NOISE = np.random.default_rng(0).uniform(0, 30, (97, 64, 32)).astype(np.float32)


def watch(observations):
    bed = WatchedBed(unwritten_bed("a", START), LIMITS, START)
    return ward.observe([(bed, seen, seen.reading.time) for seen in observations], LIMITS)


def noisy(posture, time, **details):
    seen = observation(posture, START + time, **details)
    seen.reading.values = seen.reading.values + NOISE[round(time * 10) % len(NOISE)]
    seen.reading.unloaded += float(np.quantile(NOISE, 0.3))
    return seen


def test_noise_with_no_body_on_it_is_not_stretched():
    frames = [noisy("supine", 1), noisy("empty", 2), noisy("empty", 3)]
    frames[2].pose.posture = frames[2].pose.posture.UNKNOWN
    body, empty, unknown = watch(frames)[0]
    assert (max(body.picture.levels), body.picture.peak) == (255, pytest.approx(520, abs=5))
    assert (max(empty.picture.levels), empty.pose.sites) == (0, None)
    assert max(unknown.picture.levels) < 15


def test_a_pose_stored_with_16_sites_beside_it_opens():
    rows = np.zeros((16, 3), "<f2")
    rows[7], rows[14] = (16, 31, 1.5), (20, 60, 0.5)
    old = ("supine", 0.9, np.zeros((14, 3), np.float32), None, 0.0, 0.0, "still", 0.0, 0.0)
    sites = sites_json(unpacked("s", "a", START, encode((old, rows.tobytes())), None).pose.sites)
    assert (len(sites), sites["sacrum"]) == (16, {"x": 16, "y": 31, "load": 1.5, "state": "loaded"})
    assert (sites["left_heel"]["state"], sites["right_heel"]["state"]) == ("loaded", "free")


def test_a_still_patient_is_kept_once_a_minute_and_a_change_at_once():
    frames = [noisy("supine" if second < 630 else "left", second) for second in range(1, 640)]
    snapshots, rows = watch(frames)
    assert 11 <= len(rows) <= 14
    assert rows[-1].time == START + 630
    kept, live = unpacked(*rows[-1][:3], *rows[-1][4:]), snapshots[629]
    assert kept.pose.to_json() == live.pose.to_json()
    assert sites_json(kept.pose.sites) == sites_json(live.pose.sites)
    levels = [np.frombuffer(each.picture.levels, np.uint8).astype(int) for each in (kept, live)]
    assert np.abs(levels[0] - levels[1]).max() <= 3


def test_a_patient_who_never_rests_stays_within_the_allowance_and_keeps_a_heartbeat():
    frames = [noisy(("left", "right")[tick % 3 == 0], tick / 2) for tick in range(1, 4 * HOUR)]
    rows = watch(frames)[1]
    later = [row for row in rows if row.time > START + HOUR]
    assert 24 * sum(len(row.pose) + len(row.picture) for row in later) < 4e6
    assert np.diff([row.time for row in rows]).max() <= MIN


def test_a_recording_runs_the_same_rules_on_its_own_time():
    course = Course(CareSettings(turn_every="10m"), START)
    course.observe([observation("supine", START + second) for second in range(1, 301)])
    course.observe([observation("left", START + second) for second in range(901, 1001)])
    assert [(a.kind, a.raised_at - START, a.state) for a in course.alerts] == [
        ("no_signal", 310, "resolved"),
        ("prolonged_posture", 600, "resolved"),
        ("prolonged_posture", 948, "active"),
    ]
    totals = course.handover().totals
    assert (totals.within_plan_s, totals.unobserved_s, totals.overdue_s) == (300, 600, 100)
