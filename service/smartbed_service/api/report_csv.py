"""The ward report as a spreadsheet. Each row says what it covers, and each column its unit."""

import re
from collections.abc import Iterator
from datetime import datetime, tzinfo
from typing import Any, Literal

from smartbed_core.pose import Posture
from smartbed_service.api.schemas import reports as schemas
from smartbed_service.api.spreadsheets import CsvResponse, spreadsheet
from smartbed_service.care.records import AlertKind, Verdict, WardReport, WardTotals

RowsBy = Literal["bed", "ward", "date"]

_ALL = "(all)"
_FIRST = (
    "patient_days",
    "within_plan_share",
    "turns_worked_share",
    "alerts_per_patient_day",
    "mean_answer_s",
    "injuries_per_1000_patient_days",
)
_NOT_WORKED = [verdict for verdict in Verdict if verdict is not Verdict.WORKED]
_FIGURES = [
    name
    for name in dict.fromkeys([*_FIRST, *schemas.WardTotals.model_fields])
    if name not in ("posture_s", "alerts", "turns")
]


def report_csv(report: WardReport, by: RowsBy, ward: str | None, zone: tzinfo) -> CsvResponse:
    """`ward` is the one that was asked for, if any."""

    def period(start: float, end: float) -> dict[str, str]:
        times = (datetime.fromtimestamp(at, zone) for at in (start, end))
        first, last = (each.isoformat(timespec="seconds") for each in times)
        return {"from": first, "to": last}

    def parts() -> Iterator[tuple[dict[str, str], WardTotals]]:
        for day in report.dates if by == "date" else ():
            yield {"date": day.date.isoformat(), **period(day.start, day.end)}, day.totals
        for name, part in report.wards.items():
            if by == "bed":
                yield from (({"ward": name, "bed": b}, totals) for b, totals in part.beds.items())
            elif by == "ward":
                yield {"ward": name, "hours": "day"}, part.day
                yield {"ward": name, "hours": "night"}, part.night
                yield {"ward": name}, part.totals
        if by != "ward" or len(report.wards) != 1:
            yield {}, report.totals

    whose = ward or " + ".join(report.wards)
    key: dict[str, str] = {"hours" if by == "ward" else by: _ALL}
    whole = {**key, "ward": whose, **period(report.start, report.end)}
    rows = [whole | own | _figures(totals) for own, totals in parts()]
    dates = f"{report.dates[0].date}_to_{report.dates[-1].date}"
    name = re.sub(r"[^\w-]+", "-", f"ward-report_{ward or 'all-wards'}_{dates}_by-{by}")
    return spreadsheet(name, list(rows[0]), [rows])


def _figures(totals: WardTotals) -> dict[str, Any]:
    figures = {
        **{name: getattr(totals, name) for name in _FIGURES},
        **{f"{posture}_s": totals.posture_s.get(posture, 0) for posture in Posture},
        **{f"{verdict}_turns": totals.turns.get(verdict, 0) for verdict in _NOT_WORKED},
        **{f"{kind}_alerts": totals.alerts.get(kind, 0) for kind in AlertKind},
    }
    return {name: _rounded(name, value) for name, value in figures.items()}


def _rounded(name: str, value: float | None) -> float | None:
    if not isinstance(value, float):
        return value
    return round(value) if name.endswith("_s") else round(value, 3 if name.endswith("share") else 2)
