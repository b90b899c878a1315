from contextlib import closing

import numpy as np
import pytest

from smartbed_core.mat import GRID_32X64
from smartbed_core.messages import Frame, Reading
from smartbed_core.pose import Posture
from smartbed_core.settings.beds import MatSettings
from smartbed_core.settings.model import ModelSettings
from smartbed_core.state_files import StateFiles
from smartbed_ingest.frames import frames_of_recording
from smartbed_models.occupancy import Occupancy, OccupancyState
from smartbed_models.reader import PoseReader
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.script import Step

BODY = np.zeros((64, 32), np.float32)
BODY[10:50, 10:22] = 300
PATCH = np.zeros_like(BODY)
PATCH[28:38, 12:22] = BODY.sum() / 100
"""The body's whole weight."""


class Bed:
    def __init__(self, states=None):
        self.occupancy = Occupancy(self.reading(BODY), states or StateFiles(OccupancyState))

    def reading(self, load, **flags):
        return Reading("b", 0, 0, GRID_32X64, load + np.float32(45), unloaded=45, **flags)

    def sees(self, posture, load, seconds=1, confidence=0.99, **flags):
        """What comes of the model's saying this."""
        reading = self.reading(load, **flags)
        frame = Frame(reading, np.zeros((64, 32, 3), np.uint8), reading.values)
        return [
            self.occupancy.checked(Posture(posture), confidence, frame) for _ in range(seconds)
        ][-1]

    def is_left(self):
        assert self.sees("edge", PATCH * 0.6, 5) == "edge"
        assert self.sees("empty", BODY * 0, 5) == "empty"


@pytest.fixture
def occupied():
    bed = Bed()
    assert bed.sees("supine", BODY, 20) == "supine"
    return bed


@pytest.mark.parametrize("share", [0.5, 1, 1.7])
def test_half_of_the_usual_load_is_never_empty(occupied, share):
    assert occupied.sees("empty", PATCH * share, 3600) == "unknown"
    occupied.is_left()
    assert occupied.sees("empty", PATCH * share) == "unknown"


def test_a_bag_or_a_leaning_hand_is_empty(occupied):
    assert occupied.sees("edge", PATCH * 0.6, 3) == "edge"
    assert occupied.sees("empty", PATCH * 0.15) == "empty"
    assert occupied.sees("empty", PATCH * 0.35, 2) == "empty"
    assert occupied.sees("edge", PATCH * 0.15) == "empty"


def test_a_load_that_keeps_growing_may_be_someone_who_sits_down(occupied):
    occupied.is_left()
    seen = [occupied.sees("empty", PATCH * share) for share in (0.08, 0.25, 0.4, 0.4)]
    assert seen == ["empty", "unknown", "unknown", "empty"]


def test_a_light_load_in_the_middle_of_a_turn_is_doubt_but_no_load_is_empty_at_once(occupied):
    assert occupied.sees("empty", PATCH * 0.15, 10) == "unknown"
    assert occupied.sees("left", BODY) == "left"
    assert occupied.sees("empty", BODY * 0) == "empty"


def test_a_third_of_the_load_that_never_left_is_doubt_for_a_while(occupied):
    assert occupied.sees("empty", PATCH * 0.35, 60) == "unknown"
    assert occupied.sees("empty", PATCH * 0.35, 300) == "empty"


def test_noise_that_adds_up_to_a_load_is_empty(occupied):
    assert occupied.sees("empty", np.random.default_rng(0).uniform(0, 70, BODY.shape)) == "empty"


def test_an_imprint_is_empty_only_after_an_exit_was_seen(occupied):
    assert occupied.sees("supine", BODY * 0.04, 1000) == "unknown"
    assert occupied.sees("edge", PATCH * 0.6, 3) == "edge"
    assert occupied.sees("supine", BODY * 0.04, 1000) == "empty"
    assert occupied.sees("left", BODY) == "left"


def test_a_frame_that_cannot_be_read_is_no_exit(occupied):
    assert occupied.sees("unknown", BODY * 0.15) == "unknown"
    assert occupied.sees("prone", BODY * 0.1, 1000) == "unknown"


def test_the_spots_that_a_dead_band_leaves_of_a_patient_are_empty_only_after_an_exit(occupied):
    spots = np.zeros_like(BODY)
    spots[10:50:4, 12:20:4] = 300
    assert occupied.sees("empty", spots, 3600) == "unknown"
    occupied.is_left()
    assert occupied.sees("empty", spots) == "empty"


def test_one_who_lies_back_on_a_mat_that_feels_only_the_head_is_no_imprint(occupied):
    head = np.zeros_like(BODY)
    head[4:8, 14:19] = 300
    assert occupied.sees("sitting", PATCH * 0.6, 5) == "sitting"
    assert occupied.sees("supine", head, 600, confidence=0.7) == "unknown"
    assert occupied.sees("unknown", head, confidence=0.6) == "unknown"
    assert occupied.sees("supine", BODY * head.sum() / BODY.sum(), confidence=0.7) == "empty"


def test_the_things_that_a_fallen_patient_leaves_behind_are_empty(occupied):
    things = sum(np.roll(PATCH, rows, 0) for rows in (-20, 0, 20)) * 0.08
    assert occupied.sees("empty", things, 20) == "empty"


def test_on_a_new_mat_a_glimpse_of_a_body_outweighs_a_doubtful_empty():
    bed = Bed()
    assert bed.sees("empty", BODY, confidence=0.6) == "empty"
    assert bed.sees("prone", BODY) == "prone"
    assert bed.sees("empty", BODY * 0.7, confidence=0.6) == "unknown"
    assert bed.sees("empty", BODY * 0.1, confidence=0.6) == "empty"


@pytest.mark.parametrize("was_left", [False, True])
def test_a_body_that_was_seen_just_now_is_not_gone_while_its_load_is_there(occupied, was_left):
    occupied.is_left()
    bed = occupied if was_left else Bed()
    assert bed.sees("edge", PATCH * 0.35, confidence=0.7) == "edge"
    assert bed.sees("empty", PATCH * 0.4, 2) == "unknown"
    assert bed.sees("empty", PATCH * 0.4, 2) == "empty"
    assert bed.sees("edge", PATCH * 0.35, confidence=0.7) == "edge"
    assert bed.sees("empty", PATCH * 0.15) == "empty"


@pytest.mark.parametrize(("share", "seen"), [(0.15, "supine"), (0.04, "empty")])
def test_a_patient_who_lies_back_from_sitting_is_no_imprint(occupied, share, seen):
    assert occupied.sees("sitting", PATCH * 0.25, 30) == "sitting"
    assert occupied.sees("supine", BODY * share, 60) == seen


def test_an_imprint_is_empty_after_an_exit_that_read_as_sitting(occupied):
    for share in 0.9, 0.5, 0.2:
        assert occupied.sees("sitting", PATCH * share) == "sitting"
    assert occupied.sees("supine", BODY * 0.15) == "empty"


def test_a_faint_body_that_grows_on_the_edge_may_be_the_patient_coming_back(occupied):
    occupied.is_left()
    seen = [occupied.sees("edge", PATCH * share) for share in (0.05, 0.12, 0.16, 0.16)]
    assert seen == ["empty", "unknown", "unknown", "empty"]


def test_a_faint_body_that_turns_is_the_patient(occupied):
    assert occupied.sees("supine", BODY * 0.04, 10) == "unknown"
    assert occupied.sees("left", BODY * 0.04, 10) == "left"
    assert occupied.sees("empty", PATCH * 0.04) == "unknown"


@pytest.mark.parametrize("share", [0.12, 0.25, 3])
def test_a_new_patient_is_read_at_once_and_sets_the_usual_load(occupied, share):
    occupied.is_left()
    assert occupied.sees("supine", BODY * share) == "supine"
    assert occupied.sees("supine", BODY * share, 10) == "supine"
    assert occupied.sees("empty", PATCH * share / 2) == "unknown"
    assert occupied.sees("empty", PATCH * share / 5, 20) == "empty"


@pytest.mark.parametrize("before_s", [0, 20])
def test_a_burst_of_huge_values_does_not_make_the_patient_an_imprint(before_s):
    bed = Bed()
    if before_s:
        bed.sees("supine", BODY, before_s)
    bed.sees("supine", BODY * 40, 3)
    assert bed.sees("supine", BODY, 10) == "supine"


def test_a_damaged_mat_is_unknown_and_a_frozen_one_is_never_empty(occupied):
    assert occupied.sees("left", BODY, unreadable=True) == "unknown"
    assert occupied.sees("empty", BODY * 0, frozen=True) == "unknown"


def test_the_usual_load_outlasts_a_restart_but_not_a_change_of_unit(tmp_path):
    with closing(StateFiles(OccupancyState, tmp_path)) as states:
        Bed(states).sees("supine", BODY, 20)
    bed = Bed(StateFiles(OccupancyState, tmp_path))
    assert bed.sees("empty", PATCH) == "unknown"
    bed.occupancy = Occupancy(bed.reading(BODY, scale_id=1), StateFiles(OccupancyState, tmp_path))
    assert bed.sees("empty", PATCH) == "empty"


@pytest.mark.parametrize("text", ['{"version":2,"scale_id":0,"load":1,"bearing":1}', '{"vers', ""])
def test_a_state_file_that_cannot_be_read_is_learnt_afresh(tmp_path, caplog, text):
    (tmp_path / "b.json").write_text(text)
    with closing(StateFiles(OccupancyState, tmp_path)) as states:
        assert Bed(states).sees("supine", BODY, 20) == "supine"
    assert "b.json cannot be used" in caplog.text
    assert StateFiles(OccupancyState, tmp_path).get("b").load == pytest.approx(BODY.sum())


def _on_one_patch(frames):
    return PATCH / PATCH.sum() * frames.sum((1, 2), keepdims=True)


@pytest.mark.parametrize(
    "spoil",
    [
        _on_one_patch,
        lambda frames: frames * (np.arange(32) < 16),
        lambda frames: frames * (np.arange(64) >= 24)[:, None],
        lambda frames: frames / 170,
        lambda frames: frames * 0 + 1e6,
    ],
)
def test_from_frames_to_poses_a_still_patient_neither_turns_nor_leaves(spoil):
    frames = SimulatedBed([Step(60, Posture.SUPINE)], seed=1).at(np.arange(10.0, 40)).frames
    frames = (frames - np.quantile(frames, 0.15)).clip(0).astype(np.float32)
    frames[15:] = spoil(frames[15:])
    mat = MatSettings(size="32x64", seen_from="above")
    made = [f for batch in frames_of_recording([(frames, np.arange(30.0))], mat) for f in batch]
    postures = [pose.posture for pose in PoseReader(ModelSettings()).read(made)]
    assert postures[:14] == ["supine"] * 14
    assert not {"empty", "left", "right", "prone"} & set(postures)


def test_weight_that_moves_too_fast_for_the_filter_is_not_empty(occupied):
    crawling = np.array([np.roll(PATCH, rows, 0) for rows in (-20, 0, 20)]) + np.float32(45)
    mat = MatSettings(size="32x64", seen_from="above")
    batches = frames_of_recording([(crawling, np.arange(3.0))], mat)
    middle = [frame.reading for batch in batches for frame in batch][1]
    assert middle.values.max() == 45
    # Some sensors read far more of a load that is on few cells.
    for load in middle.passing_load, 5 * middle.passing_load:
        assert occupied.sees("empty", BODY * 0, passing_load=load) == "unknown"
    assert occupied.sees("empty", BODY * 0) == "empty"
    assert occupied.sees("empty", BODY * 0, passing_load=5 * middle.passing_load) == "empty"


def test_a_load_below_nothing_never_becomes_the_usual_one(occupied):
    occupied.is_left()
    for posture in "supine", "left":
        assert occupied.sees(posture, BODY * -0.01, 400) == "empty"
    assert occupied.sees("supine", BODY) == "supine"
