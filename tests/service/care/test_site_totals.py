"""Each site's hours in a period."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from smartbed_core.sites import Site, SiteState
from smartbed_service.care.site_history import SitePeriod
from smartbed_service.care.site_totals import site_totals

LONDON = ZoneInfo("Europe/London")
HOUR_S = 3600


def at(day, hour):
    return datetime(2026, 10, day, hour, tzinfo=LONDON).timestamp()


def test_days_are_the_wards_own_and_unseen_time_is_kept_apart():
    """The clocks go back on the 25th, which so has 25 hours."""
    heel = [
        (SiteState.LOADED, at(24, 6), at(24, 14)),
        (SiteState.FREE, at(24, 14), at(24, 20)),
        (SiteState.LOADED, at(24, 20), at(25, 9)),
        (SiteState.LOADED, at(25, 9), at(26, 2)),
        (SiteState.UNSEEN, at(26, 2), at(26, 5)),
        (SiteState.LOADED, at(26, 5), None),
    ]
    periods = [SitePeriod(Site.LEFT_HEEL, *each) for each in heel]
    periods.append(SitePeriod(Site.SACRUM, SiteState.FREE, at(24, 6), None))

    heel, sacrum = site_totals(periods, at(24, 12), at(26, 6), LONDON)

    hours = {day: round(seconds / HOUR_S, 6) for day, seconds in heel.loaded_s_by_day.items()}
    assert hours == {date(2026, 10, 24): 6, date(2026, 10, 25): 25, date(2026, 10, 26): 3}
    assert (heel.loaded_s, heel.unseen_s) == (34 * HOUR_S, 3 * HOUR_S)
    assert list(heel.unseen_s_by_day.values()) == [0, 0, 3 * HOUR_S]
    assert heel.longest == (at(24, 20), at(26, 2))
    shares = [share for _, share in heel.loaded_shares]
    assert sum(shares) / len(shares) == pytest.approx(34 / 43)
    assert (sacrum.loaded_s, sacrum.longest) == (0, None)
