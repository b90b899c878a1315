"""Beds, times, durations and shares in words, as template filters."""

from collections.abc import Callable
from datetime import date, datetime, tzinfo
from functools import lru_cache

from jinja2 import pass_context
from jinja2.runtime import Context

from smartbed_core.errors import as_sentence


def bed_name(bed: str) -> str:
    """A bare number beside a countdown would not read as a bed."""
    return f"Bed {bed}" if bed[:1].isdigit() else bed


def duration(seconds: float) -> str:
    """Such as "45 s", "12 min", "2 h" or "2 h 05 min", rounded down."""
    if 0 < seconds < 60:
        return f"{max(int(seconds), 1)} s"
    hours, minutes = divmod(int(seconds) // 60, 60)
    if not hours:
        return f"{minutes} min"
    return f"{hours:,} h {minutes:02} min" if minutes else f"{hours:,} h"


def interval(seconds: float) -> str:
    """A length of time that somebody chose, with nothing rounded away: "1 min 30 s"."""
    odd_s = round(seconds) % 60
    return f"{duration(seconds)} {odd_s} s" if seconds > 60 and odd_s else duration(round(seconds))


def percent(share: float | None) -> str:
    """To the nearest, but 0% means none of it and 100% all."""
    if share is None:
        return "n/a"
    if 1e-6 < share <= 0.005:
        return "<1%"
    return f"{min(round(share * 100), 99 if share < 1 - 1e-6 else 100)}%"


def tenths(number: float | None) -> str:
    """A rate or a count of days."""
    return "n/a" if number is None else f"{number:,.1f}"


@lru_cache(maxsize=1024)
def date_words(day: date) -> str:
    """Such as "Mon 3 Feb"."""
    return f"{day:%a} {day.day} {day:%b}"


def _in_ward_time(write: Callable[[datetime], str], step_s: float = 60) -> Callable[..., str]:
    """A filter for a datetime or epoch seconds, in the `zone` of the template's context."""

    @lru_cache(maxsize=4096)
    def written(seconds: float, zone: tzinfo | None) -> str:
        return write(datetime.fromtimestamp(seconds, zone))

    @pass_context
    def format_time(context: Context, time: datetime | float) -> str:
        seconds = time.timestamp() if isinstance(time, datetime) else time
        return written(seconds - seconds % step_s if step_s else seconds, context.parent["zone"])

    return format_time


FILTERS: dict[str, Callable[..., str]] = {
    "bed_name": bed_name,
    "duration": duration,
    "interval": interval,
    "percent": percent,
    "sentence": as_sentence,
    "tenths": tenths,
    "date_words": date_words,
    "time_of_day": _in_ward_time(lambda time: f"{time.hour:02}:{time.minute:02}"),
    "day": _in_ward_time(lambda time: f"{time.day} {time:%b %Y}"),
    "day_and_month": _in_ward_time(lambda time: f"{time.day} {time:%b}"),
    "day_and_time": _in_ward_time(lambda time: f"{time.day} {time:%b, %H:%M}"),
    "in_full": _in_ward_time(lambda time: f"{time:%a} {time.day} {time:%b %Y, %H:%M %Z}"),
    "iso": _in_ward_time(datetime.isoformat, step_s=0),
}
