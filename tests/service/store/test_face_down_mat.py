"""A mat is found to lie the other way up than its settings say."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from smartbed_core.bus import MemoryBus
from smartbed_core.settings import Settings
from smartbed_core.sites import sites_json
from smartbed_core.stage import PARTITIONS
from smartbed_service.actions import housekeeping, mats
from smartbed_service.actions.transaction import staff_transaction
from smartbed_service.store import poses
from smartbed_service.store.revision import flag_beds, lock_record
from smartbed_service.workers.care.backfill import Backfill
from smartbed_service.workers.care.database_trips import DatabaseTrips, Trip
from smartbed_service.workers.care.loading import Share
from smartbed_service.workers.care.saving import Batch
from tests.service.care.scenes import HOUR, MIN, START, Scene, bed_table


@pytest.fixture
def scene(tmp_path):
    with closing(Scene(f"sqlite:///{tmp_path / 'ward.db'}", "a", stale_after="40s")) as scene:
        yield scene


def edit_seen_from(scene, seen_from="below"):
    """As when the service is stopped, the settings file edited and the service started."""
    scene.wait(0)
    block = bed_table("a") | {"mat": {"size": "32x64", "seen_from": seen_from}}
    kept = {"database_url": scene.settings.database_url, "care": scene.settings.care}
    scene.settings = Settings(**kept, beds=[block])
    housekeeping.follow_settings(scene.store, scene.settings, None, START + scene.t)
    scene.past = Backfill(scene.store, scene.settings, START + scene.t)


@pytest.mark.parametrize("is_new_share", [False, True])
def test_a_worker_that_missed_the_news_reads_the_mat_again_and_with_its_bed(tmp_path, is_new_share):
    with closing(Scene(f"sqlite:///{tmp_path / 'ward.db'}")) as scene:
        scene.lie("left", 2 * MIN)
        scene.wait(0)
        with staff_transaction(scene.store, scene.settings, None, "Nurse", START + scene.t) as act:
            mats.swap_sides(act, "a")
        share = Share(scene.settings, frozenset(range(PARTITIONS)))
        trip = Trip(share, Batch(START + scene.t, [], {}, [], []), frozenset("ab"))
        with closing(DatabaseTrips(MemoryBus(), "")) as trips:
            trips.make(trip)  # A worker drops this answer if its settings have changed meanwhile.
            with scene.store.writing() as db:
                flag_beds(db, [] if is_new_share else ["b"], lock_record(db))
            loaded = trips.make(replace(trip, is_new_share=is_new_share)).loaded
    assert (list(loaded.mats), "a" in loaded.beds) == (["a"], True)


@pytest.mark.parametrize("then", ["left", "right"])
@pytest.mark.parametrize("is_stopped", [False, True])
def test_after_a_long_silence_neither_side_is_a_turn_or_rested(scene, is_stopped, then):
    scene.admit()
    scene.lie("left", 130 * MIN, 20)
    scene.restart(10 * MIN) if is_stopped else scene.wait(10 * MIN)

    edit_seen_from(scene)
    scene.lie(then, 20 * MIN, 20)

    state, sheet = scene.state(), scene.handover()
    assert scene.open()["prolonged_posture"].surface == state.posture == then
    assert scene.due() == pytest.approx(2 * HOUR, abs=MIN)
    assert state.sites[f"{then}_hip"].loaded_s > 140 * MIN
    assert (state.last_turn_at, sheet.totals.sensed_turns) == (None, 0)
    assert sheet.timeline[0].posture == "left", "the mat may have been exchanged"
    assert [swap.swapped for swap in sheet.side_swaps] == [False]
    assert state.surfaces.keys() == {then}, "the other side has rested since"


def test_stored_poses_are_put_right_with_the_history_and_go_back_with_it(scene):
    stay = scene.admit()
    scene.lie("left", 10 * MIN, 20, hot=((16, 31), (4, 20)))
    before = scene.read(poses.pose_at, stay.id)

    edit_seen_from(scene)

    after = scene.read(poses.pose_at, stay.id)
    assert after.pose.posture == scene.handover().timeline[0].posture == "right"
    assert sites_json(after.pose.sites)["right_hip"]["state"] == "loaded"
    was, now = before.pose.keypoints_json(), after.pose.keypoints_json()
    assert now["right_knee"]["x"] == pytest.approx(31 - was["left_knee"]["x"])
    was, now = (np.frombuffer(s.picture.levels, np.uint8).reshape(64, 32) for s in (before, after))
    assert (now == was[:, ::-1]).all()
    assert (now != was).any()
    listed = scene.read(poses.poses, stay.id).items
    assert {(each.pose.posture, each.picture) for each in listed} == {("right", None)}

    edit_seen_from(scene, "above")

    assert scene.read(poses.pose_at, stay.id).picture == before.picture
    assert scene.handover().timeline[0].posture == "left"
