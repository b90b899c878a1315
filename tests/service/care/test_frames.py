"""Pictures, site loads and the choice of poses to keep."""

import numpy as np
import pytest
from msgspec.structs import replace

from smartbed_core.mat import grid_for
from smartbed_core.pose import MIRRORED_JOINTS
from smartbed_core.settings.care import CareSettings
from smartbed_core.settings.model import ModelSettings
from smartbed_ingest.preparing import prepare_recording
from smartbed_models.reader import PoseReader
from smartbed_service.care import ward
from smartbed_service.care.limits import limits_of
from smartbed_service.care.offline import Course
from smartbed_service.care.pressure import above_floor
from smartbed_service.care.records import Site
from smartbed_service.care.sampling import unpacked
from smartbed_service.care.sites import measure_sites
from smartbed_service.store.memories import unwritten_bed
from smartbed_service.workers.care.watched import WatchedBed
from smartbed_training.datasets import load_dataset
from smartbed_training.playback import play
from tests.service.care.scenes import HEELS, HOUR, MIN, PELVIS, START, observation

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
    assert (max(empty.picture.levels), empty.sites) == (0, {})
    assert max(unknown.picture.levels) < 15


def test_loads_do_not_depend_on_the_mats_unit_baseline_or_pitch():
    seen = observation("supine", START + 1, hot=PELVIS + HEELS)
    expected = watch([seen])[0][0].sites
    assert expected["sacrum"].load > 1 > expected["left_shoulder_blade"].load > 0
    assert expected["left_heel"].x > 16 > expected["right_heel"].x

    seen.reading.values = np.kron(seen.reading.values * 1e-3 + 7, np.ones((2, 2), np.float32))
    seen.reading.grid, seen.reading.unloaded = grid_for(64, 128, 12.7), 40 * 1e-3 + 7
    seen.pose.keypoints = seen.pose.keypoints * 2 + 0.5
    finer = watch([seen])[0][0].sites
    loads = [[sites[site].load for site in Site] for sites in (finer, expected)]
    assert loads[0] == pytest.approx(loads[1], rel=0.1)


def test_a_mirror_image_swaps_the_sides():
    seen = noisy("left", 1, roll_deg=55.0)
    points = seen.pose.keypoints[list(MIRRORED_JOINTS)] * [-1, 1, 1] + [31, 0, 0]
    other = replace(seen.pose, posture=seen.pose.posture.mirrored, keypoints=points, roll_deg=-55.0)
    values = above_floor([seen.reading.values, seen.reading.values[:, ::-1]], [40, 40])
    left, right = (
        dict(zip(Site, body[:, 2], strict=True))
        for body in measure_sites(values, [seen.pose, other], seen.reading.grid)
    )
    assert left["left_hip"] > 1 > left["right_hip"]
    assert (right["right_hip"], right["sacrum"]) == pytest.approx(
        (left["left_hip"], left["sacrum"]), rel=0.05
    )


def test_a_skeleton_off_the_mat_or_on_no_pressure_has_no_load():
    off, flat = observation("supine", START + 1), observation("sitting", START + 2)
    off.pose.keypoints = off.pose.keypoints + 1e6
    flat.reading.values, flat.pose.keypoints = flat.reading.values * 0, flat.pose.keypoints * 0
    for snapshot in watch([off, flat])[0]:
        assert {site.load for site in snapshot.sites.values()} == {0}


def test_a_wedge_or_a_full_turn_relieves_the_sacrum_of_the_test_people(real_data):
    reader, loaded = PoseReader(ModelSettings()), {0: [], 30: [], 60: [], 90: []}
    for clip in load_dataset(real_data, "pmat-i", "test"):
        frames = clip.frames[clip.settled_from :][:5]
        made = prepare_recording(frames, clip.grid)
        values = above_floor(list(made.values), made.unloaded.tolist())
        sites = measure_sites(values, play(reader, frames, clip.grid), clip.grid)
        load = np.median(sites[:, list(Site).index(Site.SACRUM), 2])
        loaded[abs(clip.roll_deg)].append(load >= LIMITS.site_threshold)
    assert np.mean(loaded[0]) >= 0.9
    assert np.mean(loaded[30]) <= 0.25
    assert not any(loaded[60] + loaded[90])


def test_a_still_patient_is_kept_once_a_minute_and_a_change_at_once():
    frames = [noisy("supine" if second < 630 else "left", second) for second in range(1, 640)]
    snapshots, rows = watch(frames)
    assert 11 <= len(rows) <= 14
    assert rows[-1].time == START + 630
    kept, live = unpacked(*rows[-1][:3], *rows[-1][4:]), snapshots[629]
    assert (kept.pose.to_json(), kept.sites) == (live.pose.to_json(), live.sites)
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
