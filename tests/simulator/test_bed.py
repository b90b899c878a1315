from itertools import groupby, islice, permutations

import numpy as np
import pytest

from smartbed_core.pose import JOINT_INDEX, MOVEMENTS, POSTURES, Movement, Posture
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.render import Visibility
from smartbed_simulator.script import Step

SCRIPTABLE = [posture for posture in Posture if posture is not Posture.UNKNOWN]


def runs(indices, names):
    return [names[index] for index, _ in groupby(indices)]


@pytest.mark.parametrize(("start", "end"), list(permutations(SCRIPTABLE, 2)))
def test_the_body_moves_without_a_jump_between_any_two_postures(start, end):
    bed = SimulatedBed([Step(1, start), Step(12, end, move_s=2)], seed=SCRIPTABLE.index(start))
    clip = bed.at(np.arange(0, 13, 0.1))
    assert (POSTURES[clip.posture[0]], POSTURES[clip.posture[-1]]) == (start, end)
    trunk = [JOINT_INDEX[name] for name in ("neck", "left_hip", "right_hip")]
    assert np.abs(np.diff(clip.joints[:, trunk, :2], axis=0)).max() < 4
    assert bed.duration_s == pytest.approx(13)


def test_leaving_passes_through_sitting_and_the_edge_and_coming_back_is_not_leaving():
    script = [Step(5, Posture.SUPINE), Step(40, Posture.EMPTY), Step(40, Posture.SUPINE)]
    clip = SimulatedBed(script, seed=1).at(np.arange(0, 85, 0.25))
    out = [Posture.SUPINE, Posture.SITTING, Posture.EDGE]
    assert runs(clip.posture, POSTURES) == [*out, Posture.EMPTY, *out[::-1]]
    assert runs(clip.movement, MOVEMENTS) == [
        Movement.STILL,
        Movement.SITTING_UP,
        Movement.LEAVING,
        Movement.STILL,
        Movement.TURNING,
        Movement.STILL,
    ]


def test_a_still_patient_gives_fresh_noise_on_a_steady_picture():
    frames = np.array(list(islice(SimulatedBed([Step(5, Posture.LEFT)], seed=2).frames(), 20)))
    change = np.abs(np.diff(frames, axis=0)).sum((1, 2)) / frames[0].sum()
    assert (change > 0).all()
    assert (change < 0.15).all()


@pytest.mark.parametrize("rate_hz", [1, 10])
def test_the_stream_shows_what_the_clip_shows_at_the_same_times(rate_hz):
    bed = SimulatedBed([Step(4, Posture.SUPINE), Step(10, Posture.RIGHT)], seed=3)
    streamed = np.array(list(islice(bed.frames(rate_hz, start_s=1), 15 * rate_hz)))
    clip = bed.at(1 + np.arange(len(streamed)) / rate_hz)
    assert (np.abs(streamed - clip.frames).sum((1, 2)) < 0.15 * streamed.sum((1, 2))).all()


def test_fidgets_move_limbs_and_leave_the_posture():
    bed = SimulatedBed([Step(600, Posture.LEFT, fidgets_per_hour=120)], seed=4)
    clip = bed.at(np.arange(600))
    assert runs(clip.posture, POSTURES) == [Posture.LEFT]
    assert runs(clip.movement, MOVEMENTS).count(Movement.LIMB) > 8
    assert np.ptp(clip.joints[:, JOINT_INDEX["left_ankle"], :2], axis=0).max() > 4


def test_a_half_turn_ends_where_it_began():
    bed = SimulatedBed([Step(900, Posture.SUPINE, half_turns_per_hour=30)], seed=5)
    clip = bed.at(np.arange(900))
    assert np.abs(clip.roll_deg).max() > 30
    assert clip.joints[-1] == pytest.approx(clip.joints[0])


def test_a_steps_options_show_in_the_truth():
    script = [
        Step(20, Posture.RIGHT, tilt_deg=30),
        Step(20, Posture.SUPINE, bed_head_deg=45, heels_floated=True),
        Step(40, Posture.EMPTY, objects=True),
    ]
    clip = SimulatedBed(script, seed=6).at([10, 39, 79])
    assert clip.roll_deg[0] == pytest.approx(-30)
    assert clip.bed_head_deg[1] == pytest.approx(45)
    assert clip.visibility[1, JOINT_INDEX["left_ankle"]] != Visibility.LOADED
    assert POSTURES[clip.posture[2]] is Posture.EMPTY
    assert clip.pressure_mmhg[2].any()


def test_objects_are_left_only_on_an_empty_bed():
    beds = [SimulatedBed([Step(5, Posture.LEFT, objects=flag)], seed=7) for flag in (False, True)]
    assert np.array_equal(*(bed.at(1).pressure_mmhg for bed in beds))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Step(0, Posture.SUPINE), "positive duration"),
        (lambda: Step(5, Posture.UNKNOWN), "unknown"),
        (lambda: Step(5, Posture.LEFT, tilt_deg=5), "tilt"),
        (lambda: SimulatedBed([], seed=0), "at least one step"),
    ],
)
def test_an_impossible_script_is_refused(make, words):
    with pytest.raises(ValueError, match=words):
        make()
