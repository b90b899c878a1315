import subprocess
import sys

import numpy as np
import pytest

from smartbed_core.mat import GRID_27X64, GRID_32X64, Grid
from smartbed_core.messages import Frame, Reading
from smartbed_core.pose import LYING, MIRRORED_JOINTS, POSTURES, Posture
from smartbed_core.settings.model import ModelSettings
from smartbed_ingest.colour import to_images
from smartbed_models.reader import PoseReader
from smartbed_simulator.sampling import sample
from smartbed_training.playback import play, read_stills


@pytest.fixture
def reader():
    return PoseReader(ModelSettings())


@pytest.fixture(scope="module")
def bodies():
    return sample(256, 99, severity=0, moving_share=0)


def lying(bodies, posture):
    square = np.abs(bodies.roll_deg) > 70 if posture != "supine" else bodies.bed_head_deg == 0
    return bodies.frames[(bodies.posture == POSTURES.index(posture)) & square]


def still(frame, count):
    noise = np.random.default_rng(0).normal(1, 0.02, (count, *frame.shape))
    return (frame * noise).astype(np.float32)


def frame_of(bed, values, **more):
    image = to_images(values[None], GRID_32X64)[0]
    return Frame(Reading(bed, 0, 0, GRID_32X64, values, **more), image, values)


def test_serving_imports_no_torch():
    code = (
        "import sys, smartbed_training.evaluate, smartbed_service.cli.model;"
        "from smartbed_models.reader import *;"
        "PoseReader(ModelSettings()); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_no_frames_give_no_poses(reader):
    assert reader.read([]) == []


def test_a_bed_reads_the_same_alone_as_among_others(reader, bodies):
    frames = [frame_of(f"bed-{i}", values) for i, values in enumerate(bodies.frames[:40])]
    alone = PoseReader(ModelSettings())
    for frame, pose in zip(frames, reader.read(frames), strict=True):
        [own] = alone.read([frame])
        assert own.posture is pose.posture
        np.testing.assert_allclose(own.keypoints, pose.keypoints, atol=0.05)


def test_a_mirrored_frame_gives_the_mirrored_pose(reader, bodies):
    frames = lying(bodies, "left")[:8]
    mirrored = read_stills(reader, frames[..., ::-1], GRID_32X64)
    for pose, other in zip(read_stills(reader, frames, GRID_32X64), mirrored, strict=True):
        assert (pose.posture, other.posture) == (Posture.LEFT, Posture.RIGHT)
        back = other.keypoints[list(MIRRORED_JOINTS)] * [-1, 1, 1] + [31, 0, 0]
        # Not exactly, since PolishNetU runs once and the flip test mirrors what it draws.
        assert np.median(np.abs(back - pose.keypoints)[:, :2]) < 0.25
        assert pose.roll_deg == pytest.approx(-other.roll_deg, abs=5)


@pytest.mark.parametrize("grid", [GRID_27X64, Grid(48, 112, 17, 16), Grid(20, 44, 40, 40)])
def test_keypoints_are_in_the_mats_own_cells(reader, grid):
    made = sample(256, 5, grid, severity=0, moving_share=0)
    supine = made.posture == POSTURES.index(Posture.SUPINE)
    poses = read_stills(reader, made.frames[supine], grid)
    apart = np.array([pose.keypoints[8:10, :2] for pose in poses]) - made.joints[supine, 8:10, :2]
    apart_mm = apart * [grid.column_pitch_mm, grid.row_pitch_mm]
    assert np.abs(np.median(apart_mm, axis=(0, 1))).max() < 10
    assert np.median(np.linalg.norm(apart_mm, axis=2)) < 30


def test_a_still_bed_is_skipped_but_looked_at_every_ten_seconds(reader, bodies):
    play(reader, still(lying(bodies, "supine")[0], 60), GRID_32X64)
    assert 6 <= reader.inferred <= 12
    assert reader.inferred + reader.skipped == 60


def test_skipping_can_be_turned_off(bodies):
    reader = PoseReader(ModelSettings(skip_unchanged=False))
    play(reader, still(lying(bodies, "supine")[0], 20), GRID_32X64)
    assert (reader.inferred, reader.skipped) == (20, 0)


def test_skipping_does_not_delay_a_turn(reader, bodies):
    frames = [still(lying(bodies, posture)[0], 13) for posture in ("supine", "left")]
    frames = [(each - each.min()) / (each - each.min()).mean() for each in frames]
    poses = play(reader, np.concatenate(frames), GRID_32X64)
    assert [pose.posture for pose in poses[:12]] == [Posture.SUPINE] * 12
    assert [pose.posture for pose in poses[13:]] == [Posture.LEFT] * 13


def test_skipping_does_not_hide_a_slow_slide_down_the_bed(reader, bodies):
    body = lying(bodies, "supine")[0]
    padded = np.pad(body, ((5, 0), (0, 0)), constant_values=body.min())
    frames = []
    for slid in np.linspace(0, 3.99, 400):
        whole, part = int(slid), slid % 1
        frames.append(padded[5 - whole :][:64] * (1 - part) + padded[4 - whole :][:64] * part)
    # At a hundred frames a second the ten-second look never comes: only the drift counts.
    poses = reader.read([frame_of("b", f.astype(np.float32), interval_s=0.01) for f in frames])
    hips = np.array([pose.keypoints[8:10, 1].mean() for pose in poses])
    assert reader.skipped > 200
    assert np.abs(hips - hips[0] - np.linspace(0, 3.99, 400)).max() < 1


@pytest.mark.parametrize("how", ["gap", "forget"])
def test_nothing_is_carried_over_a_gap_or_once_forgotten(reader, bodies, how):
    values = lying(bodies, "supine")[0]
    reader.read([frame_of("b", values)])
    if how == "forget":
        reader.forget("b")
    reader.read([frame_of("b", values, after_gap=how == "gap")])
    assert reader.inferred == 2


@pytest.mark.parametrize("grid", [GRID_32X64, GRID_27X64])
def test_an_empty_mat_is_empty_and_has_no_skeleton(reader, grid):
    noise = np.random.default_rng(1).normal(45, 2, (10, *grid.shape)).round()
    frames = np.concatenate([noise, np.zeros_like(noise), (noise - 46).clip(0)])
    for pose in play(reader, frames.astype(np.float32), grid):
        assert pose.posture is Posture.EMPTY
        assert not pose.keypoints[:, 2].any()
        assert pose.roll_deg is None


def no_bodies(rng):
    yield from rng.uniform(0, 4095, (30, 64, 32))
    yield from rng.exponential(100, (30, 64, 32))
    yield np.full((64, 32), 4095)
    yield 4095 * (rng.random((64, 32)) > 0.02)
    for _ in range(60):
        box = rng.normal(0, 2, (64, 32)).clip(0)
        top, left = rng.integers(0, 44), rng.integers(0, 18)
        box[top : top + rng.integers(4, 22), left : left + rng.integers(4, 16)] += 200
        yield box


def test_noise_saturation_and_objects_are_no_patient(reader):
    frames = np.array(list(no_bodies(np.random.default_rng(2))), np.float32)
    postures = [pose.posture for pose in read_stills(reader, frames, GRID_32X64)]
    assert not LYING & set(postures)
    assert np.mean([p in (Posture.EMPTY, Posture.UNKNOWN) for p in postures]) >= 0.98


def test_a_mat_laid_the_wrong_way_round_is_noticed(reader, bodies):
    frames = np.concatenate([lying(bodies, posture) for posture in ("supine", "left")])
    assert np.mean([p.upside_down < 0.5 for p in read_stills(reader, frames, GRID_32X64)]) > 0.98
    turned = read_stills(reader, frames[:, ::-1, ::-1], GRID_32X64)
    assert np.mean([pose.upside_down > 0.5 for pose in turned]) > 0.95
