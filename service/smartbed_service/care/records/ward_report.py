"""The ward report. It names no patient."""

import datetime

from msgspec import Struct

from smartbed_service.care.records.base import Time
from smartbed_service.care.records.reports import Totals, ratio


class WardTotals(Totals, frozen=True):
    """How care went in some beds. Every field can be added up over beds and over times."""

    vacant_alerts: int = 0
    """Those of `alerts` that were raised in a bed with no patient."""
    no_mat_alerts: int = 0
    """Those that were raised for a patient in a bed with no mat."""
    answered_alerts: int = 0
    """The patients' alerts that staff have acknowledged or paused, or that have ended."""
    answer_s: float = 0.0
    """The time from raising each of them to the first of those."""
    unrelieved_s: float = 0.0
    """The patients' time with an open `site_not_relieved` alert, whenever it was raised."""
    new_injuries: int = 0
    """Wounds that were not present on admission."""
    no_mat_injuries: int = 0
    """Those of them that were found in a bed with no mat."""

    @property
    def mean_answer_s(self) -> float | None:
        """The time to answer an alert."""
        return ratio(self.answer_s, self.answered_alerts)

    @property
    def unrelieved_share(self) -> float | None:
        """From 0 to 1, of the time on a mat. An alert can outlast that."""
        return ratio(min(self.unrelieved_s, self.on_mat_s), self.on_mat_s)

    @property
    def injuries_per_1000_patient_days(self) -> float | None:
        """New ones only."""
        return ratio(1000 * self.new_injuries, self.patient_days)


class DayTotals(Struct, frozen=True):
    """One date on the ward's calendar, cut to the report's times."""

    date: datetime.date
    start: Time
    end: Time
    totals: WardTotals


class WardPart(Struct, frozen=True, kw_only=True):
    """One ward's part of a report."""

    totals: WardTotals
    day: WardTotals
    night: WardTotals
    night_begins: datetime.time
    night_ends: datetime.time
    """Its night at the report's end. Each earlier night has the hours that held then."""
    beds: dict[str, WardTotals]


class WardReport(Struct, frozen=True, kw_only=True):
    """The same totals, split by bed, by ward, by date, and into day and night."""

    start: Time
    end: Time
    totals: WardTotals
    day: WardTotals
    night: WardTotals
    beds: dict[str, WardTotals]
    wards: dict[str, WardPart]
    dates: list[DayTotals]
