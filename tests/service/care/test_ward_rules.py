"""A ward's own rules, by day and by night. START is 22:13:20 UTC."""

from datetime import UTC, datetime, time

import pytest

from smartbed_core.pose import Posture
from smartbed_core.settings.beds import Bed
from smartbed_service.actions import admissions, charting, plans, registry
from smartbed_service.care.records import ChartKind, Night, OwnRules, Plan, WardRules
from smartbed_service.care.ward_rules import by_day_and_night
from tests.service.care.scenes import HOUR, MIN, START


def at(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).time()


def with_night(scene, begins_s, ends_s, day_s=20 * MIN, night_s=40 * MIN):
    night = Night(night_s, at(begins_s), at(ends_s), "UTC")
    scene.do(registry.change_rules, "Ward", OwnRules(turn_every_s=day_s, night=night))


def test_a_clock_that_runs_into_the_night_gets_the_nights_interval(scene):
    with_night(scene, 15 * MIN, 8 * HOUR)
    scene.lie("supine", 10 * MIN)
    assert scene.due() == pytest.approx(40 * MIN, abs=10)
    scene.lie("supine", 25 * MIN)
    assert not scene.open()
    scene.lie("supine", 6 * MIN)
    assert "40 min" in scene.open()["prolonged_posture"].detail


def test_nightfall_ends_no_alert(scene):
    with_night(scene, 25 * MIN, 8 * HOUR)
    scene.lie("supine", 30 * MIN)
    [alert] = scene.alerts("prolonged_posture")
    assert (alert.resolved_at, "20 min" in alert.detail) == (None, True)
    assert scene.due() == pytest.approx(20 * MIN, abs=10)
    scene.restart()
    scene.lie("supine", 2 * MIN)
    assert scene.open()
    scene.lie("left", 2 * MIN)
    assert not scene.open()
    assert scene.due() == pytest.approx(72 * MIN, abs=10)


def test_staff_can_still_allow_more_time_at_night(scene):
    stay = scene.admit()
    with_night(scene, 25 * MIN, 8 * HOUR)
    scene.lie("supine", 30 * MIN)
    scene.do(plans.change_plan, stay.id, Plan(turn_every_s=HOUR))
    scene.lie("supine", 5)
    assert not scene.open()


def test_morning_makes_a_long_lie_due_then_and_no_night_hour_overdue(scene):
    with_night(scene, -HOUR, 30 * MIN)
    scene.lie("supine", 10 * MIN)
    assert scene.due() == 30 * MIN
    scene.lie("supine", 25 * MIN)
    assert scene.due() == 30 * MIN
    assert scene.handover().totals.overdue_s == pytest.approx(5 * MIN, abs=1)


def test_a_plan_outranks_the_night(scene):
    scene.admit(turn_every_s=10 * MIN)
    with_night(scene, -HOUR, 8 * HOUR)
    scene.lie("supine", MIN)
    assert scene.due() == pytest.approx(10 * MIN, abs=10)


def test_new_rules_change_no_earlier_hour(scene):
    scene.lie("supine", 30 * MIN)
    scene.do(registry.change_rules, "Ward", OwnRules(turn_every_s=10 * MIN))
    scene.lie("supine", 5 * MIN)
    assert scene.handover().totals.overdue_s == pytest.approx(5 * MIN, abs=1)


def test_a_bed_with_no_mat_runs_on_charted_turns_by_its_wards_rules(scene):
    scene.do(registry.add_bed, Bed(id="c", ward="Annexe"))
    scene.do(registry.change_rules, "Annexe", OwnRules(turn_every_s=HOUR))
    stay = scene.admit("c")
    scene.wait(10 * MIN)
    scene.do(charting.chart, stay.id, ChartKind.TURNED)
    assert scene.due("c") == 70 * MIN
    scene.wait(61 * MIN)
    assert list(scene.open("c")) == ["prolonged_posture"]
    totals = scene.handover("c").totals
    assert (totals.no_mat_s, totals.no_mat_overdue_s) == (71 * MIN, MIN)
    assert totals.within_plan_share is None
    scene.do(admissions.transfer, stay.id, "a")
    assert scene.state("a").turn_every_s == 2 * HOUR


def test_a_longer_interval_that_is_passed_too_leaves_the_turn_overdue_from_when_it_was(scene):
    scene.do(registry.change_rules, "Ward", OwnRules(turn_every_s=10 * MIN))
    scene.lie("supine", 30 * MIN)
    scene.do(registry.change_rules, "Ward", OwnRules(turn_every_s=20 * MIN))
    scene.lie("supine", 5 * MIN)
    assert scene.due() == pytest.approx(10 * MIN, abs=10)
    assert scene.handover().totals.overdue_s == pytest.approx(25 * MIN, abs=10)


@pytest.mark.parametrize(
    ("forbidden", "charted", "words"),
    [
        ("left", "left", "on the left side"),
        ("supine", "supine", "on the back"),
        ("supine", "sitting", ""),
    ],
)
def test_a_forbidden_turn_that_no_mat_sees_alerts_until_the_next(scene, forbidden, charted, words):
    scene.do(registry.add_bed, Bed(id="c", ward="Annexe"))
    stay = scene.admit("c", forbidden=(Posture(forbidden),))
    scene.do(charting.chart, stay.id, ChartKind.TURNED, posture=Posture(charted))
    scene.wait(MIN)
    details = [alert.detail for alert in scene.open("c").values()]
    assert details == [f"Charted as lying {words}, which the plan forbids."] * bool(words)
    assert scene.state("c").must_turn_now is bool(words)
    scene.do(charting.chart, stay.id, ChartKind.TURNED, posture=Posture.RIGHT)
    assert not scene.open("c")
    scene.wait(MIN)
    totals = scene.handover("c").totals
    assert (totals.charted_restricted_s, totals.restricted_s) == (MIN * bool(words), 0)


def test_overdue_and_forbidden_time_count_on_a_mat_that_has_never_sent(scene):
    stay = scene.admit(turn_every_s=HOUR, forbidden=(Posture.LEFT,))
    scene.wait(90 * MIN)
    scene.do(charting.chart, stay.id, ChartKind.TURNED, posture=Posture.LEFT)
    scene.wait(10 * MIN)
    totals = scene.handover().totals
    assert (totals.unobserved_overdue_s, totals.charted_restricted_s) == (30 * MIN, 10 * MIN)


@pytest.mark.parametrize(("day", "night_h"), [((2026, 3, 28), 7), ((2026, 10, 24), 9)])
def test_a_night_follows_the_wards_clock_when_summer_time_changes(day, night_h):
    noon = datetime(*day, 12, tzinfo=UTC).timestamp()
    rules = WardRules(0, 1, 1, 1, 1, Night(2, time(22), time(6), "Europe/London"))
    periods = list(by_day_and_night([rules], noon, noon + 24 * HOUR))
    night = next(each for each in periods if each.is_night and each.start > noon)
    assert night.changes_at - night.start == night_h * HOUR
    assert [each.changes_at for each in periods[:-1]] == [each.start for each in periods[1:]]
