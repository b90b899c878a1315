"""The bed's head against the plan, sliding down the bed, and moving unaided."""

from datetime import UTC, date

import pytest

from smartbed_core.pose import Movement
from smartbed_service.actions import plans
from smartbed_service.care.errors import InvalidError
from smartbed_service.care.records import Plan
from smartbed_service.care.reporting.unaided import unaided_by_day
from tests.service.care.scenes import MIN, START


def periods(scene, kind):
    return [
        (
            round((p.start - START) / MIN),
            p.end and round((p.end - START) / MIN),
            p.slid_mm or p.bed_head_deg,
        )
        for p in scene.handover().shear
        if p.kind == kind
    ]


def test_only_lasting_time_outside_the_plan_counts(scene):
    scene.admit(head_most_deg=30)
    for degrees, minutes in ((34, 12), (60, 5), (20, 5), (45, 9)):
        scene.lie("supine", minutes * MIN, bed_head_deg=degrees)
        assert scene.state().cues == ()
    scene.lie("supine", 5 * MIN, bed_head_deg=55)
    assert (scene.state().cues, scene.open()) == (("head_too_high",), {})
    scene.lie("supine", 5 * MIN, bed_head_deg=25)
    assert scene.state().cues == ()
    assert periods(scene, "head_too_high") == [(22, 36, 55)]
    assert [angle for *_, angle in periods(scene, "bed_head")] == [34, 60, 20, 45, 55, 25]


def test_a_least_angle_allows_for_a_head_that_reads_low_and_holds_from_its_plan(scene):
    stay = scene.admit()
    scene.lie("supine", 15 * MIN, bed_head_deg=0)
    scene.do(plans.change_plan, stay.id, Plan(head_least_deg=30))
    scene.lie("supine", 11 * MIN, bed_head_deg=0)
    assert scene.state().cues == ("head_too_low",)
    scene.lie("supine", 15 * MIN, bed_head_deg=19)
    assert periods(scene, "head_too_low") == [(15, 26, 0)]
    with pytest.raises(InvalidError, match="least angle"):
        scene.do(plans.change_plan, stay.id, Plan(head_least_deg=30, head_most_deg=20))


@pytest.mark.parametrize(
    ("least_deg", "read_deg", "cues", "is_in_doubt"),
    [
        (30, 0, ("head_too_low",), False),
        (30, 10, (), True),
        (30, 20, (), False),
        (20, 0, (), True),
        (45, 25, ("head_too_low",), False),
        (45, 35, (), False),
    ],
)
def test_a_low_reading_that_a_planned_head_often_gives_is_doubt(
    scene, least_deg, read_deg, cues, is_in_doubt
):
    scene.admit(head_least_deg=least_deg)
    scene.lie("supine", 13 * MIN, bed_head_deg=read_deg)
    assert (scene.state().cues, scene.state().head_in_doubt) == (cues, is_in_doubt)


def test_the_head_is_not_judged_on_a_side(scene):
    scene.admit(head_least_deg=30)
    scene.lie("supine", 5 * MIN, bed_head_deg=30)
    scene.lie("left", 15 * MIN, bed_head_deg=0)
    assert (scene.state().cues, scene.state().bed_head_deg) == ((), None)
    assert scene.state().head_in_doubt
    assert periods(scene, "bed_head") == [(1, 6, 30)]


def test_a_slide_outlasts_a_restart_and_a_turn_until_the_patient_is_moved_back(scene):
    for cells in range(4):
        scene.lie("supine", 5 * MIN, bed_head_deg=30, down_cells=cells)
    assert scene.state().cues == ()
    scene.lie("supine", 5 * MIN, bed_head_deg=30, down_cells=5)
    assert (scene.state().cues, scene.state().slid_mm) == (("slid",), 127)
    scene.restart()
    scene.lie("left", 5 * MIN, bed_head_deg=30, down_cells=6)
    assert (scene.state().cues, scene.state().slid_mm) == (("slid",), 127)
    scene.lie("left", 5 * MIN, bed_head_deg=30, down_cells=2)
    assert scene.state().cues == ()
    assert periods(scene, "slid") == [(20, 30, 127)]


def test_lying_lower_after_a_turn_or_after_being_up_is_no_slide(scene):
    scene.lie("supine", 5 * MIN, bed_head_deg=0)
    scene.lie("left", 5 * MIN, bed_head_deg=0, down_cells=5)
    scene.get_up(3 * MIN)
    assert scene.state().bed_head_deg is None
    scene.lie("left", 5 * MIN, bed_head_deg=0, down_cells=10)
    assert (scene.state().slid_mm, periods(scene, "slid")) == (0, [])


def test_nothing_is_said_of_the_bed_while_the_mat_is_silent(scene):
    scene.admit(head_most_deg=30)
    scene.lie("supine", 12 * MIN, bed_head_deg=60)
    scene.wait(5 * MIN)
    assert (scene.state().cues, scene.state().bed_head_deg) == ((), None)
    assert periods(scene, "head_too_high") == [(1, 12, 60)]


def test_unaided_movement_is_given_by_the_day(scene):
    """Midnight comes after 106 min 40 s."""
    scene.lie("supine", 5 * MIN, bed_head_deg=0)
    for _ in range(4):
        scene.lie("supine", 10, bed_head_deg=0, movement=Movement.LIMB)
        scene.lie("supine", 20 * MIN, 8, bed_head_deg=0)
    scene.lie("left", 100 * MIN, 8, bed_head_deg=0)
    handover = scene.handover()
    days = unaided_by_day(handover.timeline, handover.turns, START, START + scene.t, UTC)
    assert [(d.day, d.own_turns, d.movements) for d in days] == [
        (date(2023, 11, 14), 1, 4),
        (date(2023, 11, 15), 0, 0),
    ]
    assert [day.per_hour for day in days] == [pytest.approx(5 / 1.778, rel=0.01), 0]
