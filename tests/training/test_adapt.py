import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from smartbed_core.errors import ModelError, RecordingError
from smartbed_core.mat import GRID_27X64
from smartbed_core.pose import Posture
from smartbed_ingest.recordings import ReadOptions
from smartbed_models.contract import SHIPPED_FLOAT, SHIPPED_INT8
from smartbed_service.cli.model.commands import app
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.script import Step
from smartbed_training.adapting import adapt as adapting
from smartbed_training.adapting import verdict
from smartbed_training.adapting.people import LABELS, person_named_in, split
from smartbed_training.adapting.positions import posture_named_in, read_positions
from smartbed_training.adapting.verdict import Marks, interval_of, objection
from smartbed_training.datasets import Clip
from smartbed_training.weights import load_network, save_network

LYING = (Posture.SUPINE, Posture.LEFT, Posture.RIGHT)
MARKS = Marks(0.9, (0.7, 1), 0.85, dict.fromkeys(LABELS, 0.95), 60.0)


def held(posture, seed, seconds=4):
    return SimulatedBed([Step(60, posture)], seed, GRID_27X64).at(np.arange(seconds) + 20.0).frames


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    for number in range(15):
        posture = LYING[number % 3]
        np.save(folder / f"{posture}-{number}.npy", held(posture, number))
    return folder


@pytest.fixture
def folder(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "recordings")


def positions_in(folder, warnings=None):
    warn = pytest.fail if warnings is None else warnings.append
    return read_positions(folder, ReadOptions(seen_from="above"), warn)


def names(position):
    return {Path(frame.name).name for frame in position}


def adapt(folder, out, *options, seen_from="above"):
    arguments = ["adapt", folder, "--out", out, "--seen-from", seen_from, *options]
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.mark.parametrize("name", ["left/1.csv", "Left_02.txt", "monday/left/left2.jsonl"])
def test_a_posture_is_read_from_the_file_or_its_folder(name):
    assert posture_named_in(Path(name)) is Posture.LEFT


@pytest.mark.parametrize(
    ("name", "fault"), [("upright.csv", "no posture"), ("supine/left-arm.csv", "supine and left")]
)
def test_a_name_that_leaves_the_posture_in_doubt_is_refused(name, fault):
    with pytest.raises(RecordingError, match=fault):
        posture_named_in(Path(name))


def test_one_position_in_several_files_is_never_on_both_sides(folder):
    for number in range(0, 15, 3):
        np.save(folder / f"supine-again-{number}.npy", held(Posture.SUPINE, number, 9)[5:])
    tuning, held_out, _ = split(positions_in(folder))
    assert (len(tuning), len(held_out)) == (9, 6)
    for position in tuning + held_out:
        assert len(names(position)) == (2 if position[0].posture is Posture.SUPINE else 1)


@pytest.mark.parametrize(
    ("name", "person"),
    [
        ("left-2.csv", ""),
        ("supine/steps2.csv", ""),
        ("first/left/2.csv", "first"),
        ("left/tall/2.csv", "tall"),
        ("left/P02_3.csv", "person 2"),
        ("subject-2/left.csv", "person 2"),
    ],
)
def test_a_person_is_read_from_a_number_or_a_folder(name, person):
    assert person_named_in(Path(name)) == person


def named_positions(**postures_by_person):
    return [
        [Clip("", person, GRID_27X64, np.zeros(0), posture)]
        for person, postures in postures_by_person.items()
        for posture in postures
    ]


@pytest.mark.parametrize(
    ("people", "held_out"),
    [
        ({"a": LYING, "b": LYING}, ["a"]),
        (dict.fromkeys("abcdef", LYING), ["a", "b"]),
        ({"a": (*LYING, Posture.PRONE), "b": LYING}, ["b"]),
        ({"a": LYING * 2, "nobody": [Posture.EMPTY]}, []),
        ({"a": [Posture.LEFT] * 2, "b": [Posture.RIGHT] * 2}, []),
    ],
)
def test_people_are_held_out_whole_unless_a_posture_would_go_untuned(people, held_out):
    parts = split(named_positions(**people))
    assert parts.people == held_out
    assert parts.held_out
    assert not {position[0].person for position in parts.tuning} & set(held_out)


def test_the_interval_counts_one_persons_positions_as_less_than_many_peoples():
    one = named_positions(a=[Posture.LEFT] * 20)
    twenty = named_positions(**{str(number): [Posture.LEFT] for number in range(20)})
    assert interval_of(1, twenty) == pytest.approx((0.839, 1), abs=0.001)
    assert interval_of(0.5, twenty) == pytest.approx((0.299, 0.701), abs=0.001)
    assert interval_of(1, one)[0] < 0.75


def test_one_long_recording_gives_each_of_its_positions(tmp_path):
    np.save(tmp_path / "left.npy", np.concatenate([held(Posture.LEFT, s) for s in (1, 4, 7)]))
    assert len(positions_in(tmp_path)) == 3


def test_the_empty_bed_before_the_person_lies_down_is_not_learnt_as_a_posture(folder):
    lying = held(Posture.LEFT, 1)
    creases = np.broadcast_to(held(Posture.SUPINE, 50)[0] // 50, lying.shape)
    np.save(folder / "left-1.npy", np.concatenate([creases, lying]))
    warnings = []
    assert len(positions_in(folder, warnings)) == 15
    assert ["left-1.npy" in each and "no load" in each for each in warnings] == [True]


def test_single_frames_with_no_load_show_nobody(tmp_path):
    np.save(tmp_path / "left.npy", np.zeros((1, 64, 27)))
    with pytest.raises(RecordingError, match="no recording shows a person"):
        split(positions_in(tmp_path, []))


def test_a_recording_that_never_holds_still_is_named(folder):
    np.save(folder / "prone.npy", np.random.default_rng(0).random((6, 64, 27)))
    warnings = []
    assert len(positions_in(folder, warnings)) == 15
    assert ["prone.npy" in each for each in warnings] == [True]


@pytest.mark.parametrize(
    ("name", "frames", "fault"),
    [
        ("right-9.npy", lambda: held(Posture.LEFT, 1), "under different postures"),
        ("prone.npy", lambda: held(Posture.PRONE, 1), "prone frames show one position"),
        ("supine-wide.npy", lambda: np.ones((3, 64, 32)), "one mat at a time"),
    ],
)
def test_recordings_that_cannot_be_used_are_named(folder, name, frames, fault):
    np.save(folder / name, frames())
    with pytest.raises(RecordingError, match=fault) as raised:
        split(positions_in(folder))
    assert name in str(raised.value)


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"accuracy": 0.95}, None),
        ({"confidence": 0.87}, None),
        ({}, "no better"),
        ({"accuracy": 0.89, "confidence": 0.88}, "fewer"),
        ({"accuracy": 1, "simulated_joint_error_mm": 66}, "joints"),
        ({"accuracy": 1, "simulated_recall": MARKS.simulated_recall | {"prone": 0.88}}, "prone"),
        ({"accuracy": 1, "simulated_recall": MARKS.simulated_recall | {"empty": 0.88}}, "empty"),
        (
            {
                "accuracy": 1,
                "simulated_recall": MARKS.simulated_recall | {"empty": 0.88, "sitting": 1},
            },
            None,
        ),
    ],
)
def test_a_model_is_kept_only_if_it_gains_and_forgets_nothing(changes, fault):
    reason = objection(MARKS, replace(MARKS, **changes))
    assert reason is None if fault is None else fault in reason


@pytest.mark.parametrize(
    ("options", "seen_from", "fault"),
    [([], "below", "--seen-from"), (["--head", "last-row"], "above", "--head")],
)
def test_a_wrong_orientation_is_refused_and_not_learnt(folder, tmp_path, options, seen_from, fault):
    with pytest.raises(RecordingError, match=fault):
        adapt(folder, tmp_path / "out", *options, seen_from=seen_from)


def test_a_model_in_the_folder_is_never_overwritten(folder, tmp_path):
    (tmp_path / "pose-int8.onnx").write_text("in service")
    with pytest.raises(ModelError, match="exists already"):
        adapt(folder, tmp_path)


def test_nothing_is_written_when_tuning_gains_nothing(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(verdict, "SIMULATED_FRAMES", 300)
    monkeypatch.setattr(adapting, "tuned", lambda network, *_: network)
    monkeypatch.setattr(adapting, "export_both", lambda *_: (SHIPPED_FLOAT, SHIPPED_INT8))
    with pytest.raises(ModelError, match="not kept: it does no better"):
        adapt(folder, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_model_that_misreads_the_mat_is_mended_on_a_held_out_person(
    folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(verdict, "SIMULATED_FRAMES", 200)
    # A damaged model calls so many beds empty that its recall of them is no standard to keep.
    monkeypatch.setattr(verdict, "MOST_RECALL_LOST", 1)
    for number, path in enumerate(sorted(folder.iterdir())):
        path.rename(path.with_stem(f"{path.stem}-p{number % 2}"))
    misreading = load_network(SHIPPED_FLOAT)
    misreading.polish.output.bias.data += 0.8
    save_network(misreading, tmp_path / "misreading.pt")
    shown = adapt(folder, tmp_path / "out", "--model", tmp_path / "misreading.pt", "--steps", 15)
    for words in ("Held out, all of person", "95% interval", "afresh on everyone", "Kept"):
        assert words in shown
    assert (tmp_path / "out" / "pose-int8.onnx").exists()
    assert load_network(tmp_path / "out" / "pose.onnx").preset_name == misreading.preset_name
