"""When the event of a message happened, on our clock."""

import re
from datetime import datetime, tzinfo

import hl7

from smartbed_service.workers.hl7.message import Adt

_TO_THE_MINUTE = re.compile(r"\d{12}")
_CLOCKS_DIFFER_S = 120
_OLDEST_S = 86400


def event_time(adt: Adt, zone: tzinfo | None, now: float) -> float | None:
    """None if it happened just now, or if the message gives no time that can be believed."""
    happened, sent = _parsed(adt.happened), _parsed(adt.sent)
    if happened is None:
        return None
    if zone := happened.tzinfo or (sent and sent.tzinfo) or zone:
        age_s = now - happened.replace(tzinfo=zone).timestamp()
    else:
        # This machine's own zone is no guide to the sender's, but their two times share one.
        age_s = (sent - happened).total_seconds() if sent else 0
    return now - age_s if _CLOCKS_DIFFER_S < age_s < _OLDEST_S else None


def _parsed(text: str) -> datetime | None:
    try:
        time: datetime | None = hl7.parse_datetime(text) if _TO_THE_MINUTE.match(text) else None
        if time:
            time.utcoffset()  # The library does not check the offset, and this does.
    except (ValueError, OverflowError):
        return None
    return time
