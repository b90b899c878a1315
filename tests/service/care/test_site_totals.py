"""Each site's hours in a period."""

from contextlib import closing
from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smartbed_core.sites import SITE_BIT, Site
from smartbed_service.actions.reporting.review import review
from smartbed_service.care.reporting.coverage import covered_s
from smartbed_service.care.reporting.ward_calendar import dates_between, midnight
from smartbed_service.care.skin.site_totals import site_totals
from tests.service.care.scenes import HEELS, PELVIS, START, Scene

LONDON = ZoneInfo("Europe/London")
HOUR_S = 3600


def at(day, hour):
    return datetime(2026, 10, day, hour, tzinfo=LONDON).timestamp()


def test_days_are_the_wards_own_and_unseen_time_is_kept_apart():
    """The clocks go back on the 25th, which so has 25 hours."""
    heel = SITE_BIT[Site.LEFT_HEEL]
    changes = [
        (at(24, 12), heel, 0),
        (at(24, 14), 0, 0),
        (at(24, 20), heel, 0),
        (at(25, 9), 0, 0),
        (at(25, 9), heel, 0),
        (at(26, 2), heel, heel),
        (at(26, 5), heel, 0),
    ]
    dates = dates_between(at(24, 12), at(26, 6), LONDON)
    edges = [at(24, 12), *(midnight(day, LONDON) for day in dates[1:]), at(26, 6)]

    totals = site_totals(changes, edges)

    heel, sacrum = totals[Site.LEFT_HEEL], totals[Site.SACRUM]
    assert [seconds / HOUR_S for seconds in heel.loaded_s_by_day] == [6, 25, 3]
    assert (heel.loaded_s, heel.unseen_s) == (34 * HOUR_S, 3 * HOUR_S)
    assert heel.unseen_s_by_day == [0, 0, 3 * HOUR_S]
    assert (heel.longest_from, heel.longest_s) == (at(24, 20), at(26, 2) - at(24, 20))
    assert (sacrum.loaded_s, sacrum.longest_from) == (0, None)


def test_a_site_loaded_for_too_long_is_not_relieved_though_no_alert_names_it(tmp_path):
    with closing(Scene(f"sqlite:///{tmp_path / 'ward.db'}", turn_every="10m")) as scene:
        stay = scene.admit()
        scene.lie("supine", 30 * 60, hot=PELVIS + HEELS)
        scene.lie("supine", 30 * 60)
        found = scene.read(review, scene.settings, stay.id, START, START + HOUR_S, in_detail=True)
    assert found.unrelieved == {Site.SACRUM: 0, Site.LEFT_HEEL: 0, Site.RIGHT_HEEL: 0}


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 20), st.integers(1, 3)), max_size=8))
def test_covered_time_is_that_of_counting_each_second(spans):
    edges = [5, 6, 20, 45]
    counted = [
        sum(w for start, n, w in spans for second in range(*part) if start <= second < start + n)
        for part in pairwise(edges)
    ]
    found = covered_s(edges, [(start, start + n) for start, n, _ in spans], [s[2] for s in spans])
    assert found == pytest.approx(counted)
