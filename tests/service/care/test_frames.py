"""Pictures, site loads and the choice of poses to keep."""

import numpy as np
import pytest

from smartbed_core.errors import StoreError
from smartbed_core.settings.care import CareSettings
from smartbed_core.sites import sites_json
from smartbed_service.care.limits import limits_of
from smartbed_service.care.monitor import BedMonitor
from smartbed_service.care.observing import WatchedMat, observe
from smartbed_service.care.offline import Course
from smartbed_service.care.poses.pictures import Snapshot
from smartbed_service.care.poses.pose_format import unpack_picture, unpack_pose
from smartbed_service.care.records import MatState
from smartbed_service.care.sensing.mirroring import mirrored_snapshot
from smartbed_service.care.sensing.sensor import MatRecord, MatSensor
from smartbed_service.store.beds import unwritten_bed
from tests.service.care.scenes import HOUR, MIN, START, observation

LIMITS = limits_of(CareSettings())
NOISE = np.random.default_rng(0).uniform(0, 30, (97, 64, 32)).astype(np.float32)
NOISE_FLOOR = float(np.quantile(NOISE, 0.3))


def watch(observations):
    mat = WatchedMat(MatRecord(MatState("a")), LIMITS)
    mat.monitor = BedMonitor(unwritten_bed("a", LIMITS, START), mat.sensor, LIMITS, START)
    return observe([(mat, seen, seen.reading.time) for seen in observations], replaying=True)


def noisy(posture, time, **details):
    seen = observation(posture, START + time, **details)
    seen.reading.values = seen.reading.values + NOISE[round(time * 10) % len(NOISE)]
    seen.reading.unloaded += NOISE_FLOOR
    return seen


def test_noise_with_no_body_on_it_is_not_stretched():
    frames = [noisy("supine", 1), noisy("empty", 2), noisy("empty", 3)]
    frames[2].pose.posture = frames[2].pose.posture.UNKNOWN
    body, empty, unknown = watch(frames)[0]
    assert (max(body.picture.levels), body.picture.peak) == (255, pytest.approx(520, abs=5))
    assert (max(empty.picture.levels), empty.pose.sites) == (0, None)
    assert max(unknown.picture.levels) < 15


def test_broken_cells_are_in_the_picture_and_are_stored_and_mirrored_with_it():
    untrusted = np.zeros((64, 32), bool)
    untrusted[:, 3] = True
    frames = [observation("supine", START + 1), observation("supine", START + 99)]
    frames[1].reading.values, frames[1].reading.untrusted = frames[0].reading.values, untrusted
    (sound, broken), rows = watch(frames)
    assert (sound.picture.broken, broken.picture.broken) == (b"", b"\x10\0\0\0" * 64)
    stored = [unpack_picture(row.picture).broken for row in rows]
    assert stored == [b"", broken.picture.broken]
    mirrored = [mirrored_snapshot(each).picture.broken for each in (sound, broken)]
    assert mirrored == [b"", b"\0\0\0\x08" * 64]


def test_a_pose_in_a_later_format_is_refused():
    (row,) = watch([noisy("supine", 1)])[1]
    with pytest.raises(StoreError, match="newer smartbed"):
        unpack_pose(row.pose, row.format + 1)


def test_a_still_patient_is_kept_once_a_minute_and_a_change_at_once():
    frames = [noisy("supine" if second < 630 else "left", second) for second in range(1, 640)]
    snapshots, rows = watch(frames)
    assert 11 <= len(rows) <= 14
    assert rows[-1].time == START + 630
    row, live = rows[-1], snapshots[629]
    kept = Snapshot(
        "a", "", row.time, unpack_pose(row.pose, row.format), unpack_picture(row.picture)
    )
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


def test_a_mats_rate_follows_a_lasting_change_and_not_a_few_lost_frames():
    sensor = MatSensor(MatRecord(MatState("a")), LIMITS)
    rates_hz = []
    for second, interval_s in enumerate([1] * 5 + [1.25] * 8 + [1] * 5 + [1.6] * 20 + [4]):
        seen = observation("supine", START + second, interval_s=interval_s)
        sensor.see(seen.reading, seen.pose, START + second)
        rates_hz.append(sensor.state.rate_hz)
    assert rates_hz == [1] * 33 + [0.62] * 5 + [0.25]
