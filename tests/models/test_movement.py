import numpy as np
import pytest

from smartbed_core.mat import GRID_32X64
from smartbed_core.messages import Frame, Reading
from smartbed_core.pose import MOVEMENTS, Movement, Pose, Posture
from smartbed_core.settings.model import ModelSettings
from smartbed_models.movement import MovementReader, SkeletonWindow
from smartbed_models.movement_features import HEIGHT
from smartbed_models.reader import PoseReader
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.script import Step
from smartbed_training.movement import confusion, f1_scores, still_recordings
from smartbed_training.movement_classifier import mirrored, train_classifier, windows_of
from smartbed_training.movement_sequences import TESTING, simulated_sequences
from smartbed_training.playback import read_recording


@pytest.fixture(scope="module")
def reader():
    return PoseReader(ModelSettings())


@pytest.fixture(scope="module")
def sequences(reader):
    return list(simulated_sequences(reader, 12, 1.0, (TESTING, 1)))


def frame(interval_s=1.0):
    values = np.zeros((64, 32), np.float32)
    return Frame(Reading("bed", 0, 0, GRID_32X64, values, interval_s), values, values)


def pose(height_m=0):
    heights_mm = np.full(14, 1000 * height_m, np.float32)
    return Pose(Posture.SUPINE, 1, np.ones((14, 3), np.float32), heights_mm, 0)


@pytest.mark.parametrize(
    ("interval_s", "kept"), [(1, [25, 26, 27, 28, 29]), (0.1, [9, 14, 19, 24, 29])]
)
def test_the_window_holds_five_skeletons_oldest_first(interval_s, kept):
    window = SkeletonWindow()
    for number in range(30):
        latest, _ = window.add(pose(number), frame(interval_s)) or (None, None)
    assert [skeleton[HEIGHT][0] for skeleton in latest] == kept


@pytest.mark.parametrize(("interval_s", "classified"), [(1, 1), (0.1, 9)])
def test_a_still_bed_needs_no_classifier_once_its_last_step_is_a_repeat(interval_s, classified):
    window, same = SkeletonWindow(), (pose(), frame(interval_s))
    window.add(pose(1), frame(interval_s))
    needed = [window.add(*same) is not None for _ in range(12)]
    assert needed == [True] * classified + [False] * (12 - classified)


def test_a_new_bed_is_still_and_an_empty_one_has_no_movement():
    empty = Pose(Posture.EMPTY, 1, np.zeros((14, 3), np.float32))
    windows = [SkeletonWindow(), SkeletonWindow()]
    found = MovementReader().read(windows, [frame()] * 2, [pose(), empty])
    assert [each.movement for each in found] == [Movement.STILL, None]


@pytest.mark.parametrize("rate_hz", [1, 10])
def test_restlessness_is_the_share_of_recent_time_spent_moving_at_any_rate(rate_hz):
    window = SkeletonWindow()
    trace = [window.restlessness(n % 4 == 0, 1 / rate_hz) for n in range(400 * rate_hz)]
    assert trace[-1] == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("rate_hz", [1, 10])
def test_getting_up_reads_as_sitting_up_and_then_leaving(reader, rate_hz):
    bed = SimulatedBed([Step(10, Posture.SUPINE), Step(25, Posture.EMPTY, move_s=5)], seed=1)
    times_s = np.arange(0, 35, 1 / rate_hz)
    _, poses = read_recording(reader, bed.at(times_s).frames, bed.grid, rate_hz)
    at = {second: poses[second * rate_hz] for second in (8, 13, 19, 34)}
    expected = [Movement.STILL, Movement.SITTING_UP, Movement.LEAVING, None]
    assert [each.movement for each in at.values()] == expected
    assert at[8].restlessness < 0.05 < at[19].restlessness


def test_propping_and_bridging_are_not_leaving(reader):
    postures = [Posture.LEFT, Posture.RIGHT, Posture.SUPINE] * 3
    script = [Step(30, posture, propped=True, lifts_per_hour=900) for posture in postures]
    bed = SimulatedBed(script, seed=2)
    _, poses = read_recording(reader, bed.at(np.arange(270)).frames, bed.grid, 1)
    movements = [each.movement for each in poses]
    assert movements.count(Movement.TURNING) > 40
    assert Movement.LEAVING not in movements


def test_unseen_simulated_patients_are_read_well(sequences):
    assert f1_scores(confusion(sequences)).mean() > 0.87


def test_real_people_who_lie_still_are_still(reader, real_data):
    counts = confusion(list(still_recordings(reader, real_data, "test", 1.0)))
    assert counts[:, MOVEMENTS.index(Movement.STILL)].sum() >= 0.98 * counts.sum()


def test_training_writes_a_file_that_serves_what_it_learnt(sequences, tmp_path):
    windows = windows_of(sequences)
    train_classifier(windows, tmp_path / "movement.onnx", steps=150)
    trained = MovementReader(tmp_path / "movement.onnx")
    for skeletons in (windows.skeletons, mirrored(windows.skeletons)):
        found = [MOVEMENTS.index(each) for each in trained.classify(skeletons, windows.spacing_s)]
        assert (found == windows.movements).mean() > 0.85
