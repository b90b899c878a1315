"""The shipped file through the serving code. `smartbed model evaluate` is the long form."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from smartbed_core.pose import JOINTS, Posture
from smartbed_core.settings.model import ModelSettings
from smartbed_models.reader import PoseReader
from smartbed_training.datasets import load_dataset, load_softline
from smartbed_training.metrics import ARM_JOINTS
from smartbed_training.playback import CHEAP_PITCHES_MM, SPOILERS, play
from smartbed_training.scoring import (
    restoring_errors,
    score,
    score_on_cheap_mats,
    score_simulated,
    unsettled_mm,
)

dataset = cache(load_dataset)


@pytest.fixture(scope="module")
def reader():
    return PoseReader(ModelSettings())


@pytest.fixture
def large(real_data):
    return dataset(real_data, "pmat-i", "test")


@pytest.fixture
def small(real_data):
    return dataset(real_data, "pmat-ii", "test")


@pytest.fixture(scope="module")
def simulated(reader):
    return score_simulated(reader, 2048, worn=True)


def test_postures_of_the_test_people(reader, large, small):
    for clips, least in ((large, 0.995), (small, 0.98)):
        results = score(reader, clips)
        assert results.accuracy >= least
        assert results.tilts.accuracy >= 0.98
        assert results.confusion[1, 2] == results.confusion[2, 1] == 0


@pytest.mark.parametrize("how", SPOILERS)
def test_a_worse_mat_costs_under_a_point(reader, large, how):
    clips = [replace(clip, frames=clip.frames[:30]) for clip in large]
    assert score(reader, clips, SPOILERS[how]).accuracy > score(reader, clips).accuracy - 0.01


@pytest.mark.parametrize("pitch_mm", CHEAP_PITCHES_MM)
def test_postures_of_the_test_people_on_cheap_mats(reader, large, small, pitch_mm):
    assert score_on_cheap_mats(reader, [*large, *small], pitch_mm, mats=1).accuracy >= 0.97


def test_polishnetu_fills_in_dead_rows(reader, large):
    filtered, restored = restoring_errors(reader, large, SPOILERS["two dead rows"])
    assert restored < 0.65 * filtered


def test_a_heavy_visitor_on_the_edge_changes_no_posture(reader, large):
    rows, columns = np.mgrid[:64, :32]
    seat = (1 - ((columns - 30) / 5) ** 2 - ((np.abs(rows - 42) - 3) / 4) ** 2).clip(0)

    def visited(frames, _):
        return (frames + 5 * np.quantile(frames[-1], 0.99) * seat).astype(np.float32)

    clips = [replace(clip, frames=clip.frames[:6]) for clip in large]
    assert score(reader, clips, visited).accuracy >= 0.97


def test_garbage_frames_give_no_other_posture(reader, real_data, large):
    trained_on = dataset(real_data, "pmat-i", "train")
    assert {"pmat-i/S7/9", "pmat-i/S6/1"} <= {clip.name for clip in trained_on}
    for clip in [*large, *trained_on]:
        first, *others = (pose.posture for pose in play(reader, clip.frames[:14], clip.grid))
        # This one's first scan begins below the chest, and so shows only a seat.
        seated = [Posture.SITTING] if clip.name == "pmat-i/S2/16" else []
        assert first in (Posture.EMPTY, Posture.UNKNOWN, clip.posture, *seated), clip.name
        # This one begins before the person has lain down.
        is_vacant = clip.name == "pmat-i/S7/1"
        allowed = {clip.posture, Posture.UNKNOWN, *([Posture.EMPTY] if is_vacant else [])}
        assert set(others) <= allowed, clip.name


def test_joints_placed_by_a_person(reader, real_data):
    errors = score(reader, load_softline(real_data)).joint_errors()
    # The aim is 80 mm, which the wrists miss: see the model card. This holds what is reached.
    assert errors.mpjpe_mm() <= 101
    assert errors.mpjpe_mm([name for name in JOINTS if name not in ARM_JOINTS]) <= 48


def test_keypoints_are_steady_even_with_every_frame_inferred(large):
    reader = PoseReader(ModelSettings(skip_unchanged=False))
    assert score(reader, [replace(c, frames=c.frames[:20]) for c in large]).jitter_mm < 3


def test_keypoints_settle_within_three_frames_of_a_cut(reader, large):
    assert unsettled_mm(reader, large) < large[0].grid.row_pitch_mm / 3


def test_bed_head_and_roll(reader, large, small):
    for clips, most_deg in ((large, 3.5), (small, 11.5)):
        results = score(reader, clips)
        assert results.raised.bed_head_error_deg <= most_deg
        rolls = results.rolls_deg()
        for person in {person for person, _ in rolls}:
            in_nominal_order = [roll for (who, _), roll in rolls.items() if who == person]
            assert in_nominal_order == sorted(in_nominal_order)


def test_every_posture_of_unseen_simulated_bodies(simulated):
    counts = simulated.confusion[:-1]
    recalls = counts.diagonal() / counts.sum(1)
    assert recalls[:-1].min() >= 0.97
    # In one frame, with no weight to go by, a bag can look just like someone on one buttock.
    assert recalls[-1] >= 0.94
    assert simulated.calibration_error < 0.02


def test_3d_joints_of_unseen_simulated_bodies_on_sound_mats(reader):
    bodies = score_simulated(reader, 1024, worn=False).occupied
    assert bodies.joint_errors(with_heights=True).mpjpe_mm() < 62.5


def test_scores_fall_for_a_joint_off_the_mat_or_in_the_air(simulated):
    frames = [f for f in simulated.frames if f.clip.posture is Posture.SUPINE]
    scores = np.array([frame.pose.keypoints[:, 2] for frame in frames])
    x, y, height_mm = np.array([frame.clip.joints[0] for frame in frames]).transpose(2, 0, 1)
    off_mat, lifted = (x < -0.5) | (x > 31.5) | (y > 63.5), height_mm > 150
    resting = scores[~off_mat & (height_mm < 80)].mean()
    assert max(scores[off_mat].mean(), scores[lifted].mean()) < 0.65 * resting
