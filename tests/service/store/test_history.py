"""Reading history: pages, corrections, reports and retention."""

import re
from contextlib import closing
from datetime import UTC

import pytest
from markupsafe import Markup

from smartbed_service.actions import admissions, charting, pausing
from smartbed_service.actions.reporting import reports
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.care.records import ChartKind, PauseReason
from smartbed_service.store import alerts, history, poses
from smartbed_web.handover import standalone_handover
from tests.service.care.scenes import HOUR, MIN, START, Scene


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def shift(request, tmp_path_factory):
    """Five hours: a late turn, a gap, a forbidden posture, and a move to bed `b` for the last."""
    url = f"sqlite:///{tmp_path_factory.mktemp('shift') / 'ward.db'}"
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
    with closing(Scene(url)) as scene:
        scene.stay = stay = scene.admit(forbidden=("prone",))
        scene.lie("supine", 130 * MIN, b="empty")
        scene.turn = scene.do(charting.chart, stay.id, ChartKind.TURNED, posture="right")
        scene.lie("left", 50 * MIN, b="empty", restlessness=0.5)
        scene.do(charting.correct, scene.turn.id, ChartKind.TURNED, posture="left")
        scene.do(pausing.pause, stay.id, PauseReason.PROCEDURE, duration_s=20 * MIN)
        scene.wait(30 * MIN)
        scene.lie("prone", 30 * MIN, b="empty")
        scene.do(admissions.transfer, stay.id, "b")
        scene.lie("empty", HOUR, b="right")
        scene.wait(0)
        yield scene


def every_page(shift, query, *arguments, **options):
    items, cursor = [], None
    with shift.store.reading() as db:
        while True:
            page = query(db, *arguments, cursor=cursor, **options)
            items += page.items
            if (cursor := page.next) is None:
                return items


def test_small_pages_add_up_to_one_large_one(shift):
    for query, arguments, limit in [
        (history.episodes, [shift.stay.id], 2),
        (history.charted, [shift.settings, shift.stay.id], 1),
        (alerts.alerts, [], 1),
    ]:
        whole = every_page(shift, query, *arguments, limit=1000)
        assert len(whole) > limit
        assert every_page(shift, query, *arguments, limit=limit) == whole
    times = [pose.time for pose in every_page(shift, poses.poses, shift.stay.id, limit=70)]
    assert times == sorted(set(times))
    assert 270 <= len(times) < 300, "about one a minute"


@pytest.mark.parametrize("cursor", ["", "x", "1_2_3", "nan_1", "9" * 30, "1e999_1"])
def test_a_cursor_that_is_not_ours_is_refused(shift, cursor):
    for query in (history.episodes, poses.poses):
        with pytest.raises(InvalidError, match="cursor"), shift.store.reading() as db:
            query(db, shift.stay.id, cursor=cursor)


def test_times_select_what_overlaps_them(shift):
    during = {"start": START + 130 * MIN, "end": START + 181 * MIN}
    found = shift.read(history.episodes, shift.stay.id, **during).items
    assert [episode.posture for episode in found] == ["left", "unknown"]
    snapshot = shift.read(poses.pose_at, shift.stay.id, START + 200 * MIN)
    assert (snapshot.pose.posture, len(snapshot.picture.levels)) == ("left", 2048)
    assert shift.read(poses.pose_at, shift.stay.id, START) is None


def test_a_correction_appends(shift):
    first, second = shift.read(history.charted, shift.settings, shift.stay.id).items
    assert (first.posture, first.corrected_by, first.sensed) == ("right", second.id, "not_seen")
    assert (second.corrects, second.time, second.sensed) == (first.id, first.time, "seen")
    with pytest.raises(ConflictError, match="corrected already"):
        shift.do(charting.correct, first.id, None)
    with pytest.raises(InvalidError, match="future"):
        shift.do(charting.chart, shift.stay.id, ChartKind.TURNED, time=START + 6 * HOUR)


def test_the_handover_accounts_for_every_minute(shift):
    report = shift.handover("b")
    totals = report.totals
    minutes = totals.within_plan_s, totals.overdue_s, totals.restricted_s, totals.unobserved_s
    assert [seconds / MIN for seconds in minutes] == [230, 10, 30, 30]
    assert (totals.sensed_turns, totals.charted_turns, totals.charted_turns_not_seen) == (2, 1, 0)
    assert totals.alerts == {"prolonged_posture": 1, "no_signal": 1, "restricted_posture": 1}
    assert [pause.reason for pause in report.pauses] == ["procedure"]
    restless = [(time - START) / MIN for time, value in report.restlessness if value == 0.5]
    assert (min(restless), restless[-2]) == pytest.approx((130, 180), abs=3)


def test_the_logs_first_line_has_the_start_and_length_of_its_whole_episode(shift):
    window = {"start": START + 2 * HOUR, "end": START + 3 * HOUR}
    report = shift.read(reports.handover, shift.settings, shift.stay.id, **window)
    html = standalone_handover(report, title="", zone=UTC)
    assert re.search(r"22:13 14 Nov ?Sensed ?Back for 2 h 10 min", Markup(html).striptags())


def test_the_ward_report_gives_each_bed_its_part_of_a_stay(shift):
    report = shift.read(reports.ward_report, shift.settings, START, START + 5 * HOUR)
    assert {bed: totals.patient_s / HOUR for bed, totals in report.beds.items()} == {"a": 4, "b": 1}
    assert report.totals.within_plan_share == pytest.approx(230 / 300)
    assert report.totals.alerts_per_patient_day == pytest.approx(4 * 24 / 5)


def test_the_alert_history_is_one_ordered_feed(shift):
    events = shift.read(alerts.alert_events, 0)
    assert shift.read(alerts.alert_events, events[2].seq) == events[3:]
    assert shift.read(alerts.last_alert_event) == events[-1].seq
    latest = {event.alert.id: event.alert for event in events}
    assert {alert.id: alert for alert in shift.read(alerts.alerts).items} == latest
