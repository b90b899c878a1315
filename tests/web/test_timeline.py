"""The timeline's axis, and the handover as one file."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smartbed_core.pose import Movement, Posture
from smartbed_core.settings.server import Role
from smartbed_core.sites import Site
from smartbed_service.care import records
from smartbed_service.care.records import Episode, Gap, Handover, Plan, Stay, Totals
from smartbed_web.formats import duration, interval, percent
from smartbed_web.handover import standalone_handover
from smartbed_web.timeline import MOST_TICKS, Axis
from smartbed_web.words import WORDS

HOUR_S = 3600
NOON = datetime(2027, 1, 5, 12, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("topic", "names"),
    [
        ("posture", Posture),
        ("movement", Movement),
        ("role", Role),
        ("site", Site),
        ("gap", records.Gap),
        ("alert", records.AlertKind),
        ("charted", records.ChartKind),
        ("sensed", records.Sensed),
        ("pause", records.PauseReason),
    ],
)
def test_every_name_that_the_service_uses_has_words(topic, names):
    assert set(WORDS[topic]) == set(names)


def test_figures_never_round_up_to_look_better():
    assert [duration(s) for s in (0, 0.2, 59, 3599, 7200, 7500)] == [
        *("0 min", "1 s", "59 s", "59 min", "2 h", "2 h 05 min")
    ]
    shares = None, 0, 0.001, 0.005, 0.978, 0.999, 1
    assert list(map(percent, shares)) == ["n/a", "0%", "<1%", "<1%", "98%", "99%", "100%"]


def test_an_interval_is_given_whole():
    assert [interval(s) for s in (45, 90, 5400)] == ["45 s", "1 min 30 s", "1 h 30 min"]


@given(st.floats(0, 4e9), st.floats(0, 400 * 86400), st.floats(-1, 2), st.floats(0, 2))
def test_ticks_and_spans_stay_on_the_axis(start, length_s, begins, lasts):
    axis = Axis(start, start + length_s, ZoneInfo("Asia/Kathmandu"))

    assert len(axis.ticks()) <= MOST_TICKS + 1
    span = axis.span(start + begins * length_s, start + (begins + lasts) * length_s)
    x, width = map(float, re.findall('"(.+?)%"', span))
    assert 0 <= x < x + width <= 100.01


def test_ticks_follow_the_wards_clock_through_the_end_of_summer_time():
    start = datetime(2026, 10, 24, 22, 30, tzinfo=UTC).timestamp()
    ticks = Axis(start, start + 7 * HOUR_S, ZoneInfo("Europe/London")).ticks()

    assert [label for _, label in ticks][:4] == ["00:00", "01:00", "01:00", "02:00"]


def test_restlessness_is_not_drawn_across_a_gap():
    trace = Axis(0, 100, UTC).trace([(0, 0.5), (10, 1), (20, 0), (80, 0.25)])

    assert trace == "M0.00 1v-0.50h10.00V1M10.00 1v-1.00h10.00V1M80.00 1v-0.25h10.00V1"


def test_the_handover_file_needs_nothing_else_and_keeps_gaps_and_text_apart():
    def episode(posture, from_h, to_h, **more):
        return Episode("e", "s", "b", posture, NOON + from_h * HOUR_S, NOON + to_h * HOUR_S, **more)

    handover = Handover(
        stay=Stay("s", "b", NOON, plan=Plan(notes="<script>note")),
        start=NOON,
        end=NOON + 4 * HOUR_S,
        turn_every_s=2 * HOUR_S,
        timeline=(
            episode(Posture.SUPINE, 0, 3, overdue_from=NOON + 2 * HOUR_S),
            episode(Posture.UNKNOWN, 3, 4, gap=Gap.NO_SIGNAL),
        ),
        totals=Totals(within_plan_s=2 * HOUR_S, overdue_s=HOUR_S, unobserved_s=HOUR_S),
        alerts=(),
        charted=(),
        pauses=(),
        moves=(),
        plans=(),
        answers=(),
        side_swaps=(),
        corrected_pauses=(),
        turns=(),
        shear=(),
        restlessness=(),
        state=None,
    )

    html = standalone_handover(handover, title="<script>.csv", zone=UTC)

    assert not re.search(r"<script|<link|\bsrc=|\bhref=|@import", html)
    assert "&lt;script&gt;note" in html
    assert '<rect class="overdue" x="50%" width="25%"' in html
    assert '<rect class="unobserved" x="75%" width="25%"' in html
    assert "<dt>Within plan</dt><dd>50%</dd>" in html


@pytest.mark.parametrize("first_day", [(2030, 10, 22), (2030, 3, 26)])
@pytest.mark.parametrize("days", [6, 12])
def test_a_days_tick_is_at_its_own_midnight_after_the_clocks_change(first_day, days):
    first = datetime(*first_day, tzinfo=ZoneInfo("Europe/London"))
    midnights = [first + timedelta(days=day) for day in range(days + 1)]
    axis = Axis(first.timestamp(), midnights[-1].timestamp(), first.tzinfo)
    labels = dict(axis.ticks())
    assert [labels.get(axis.place(each.timestamp())) for each in midnights] == [
        f"{each:%a} 00:00" if days == 6 else f"{each.day} {each:%b}" for each in midnights
    ]
