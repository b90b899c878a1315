"""The end of a fault's sentence that offers to accept dead lines. The Mats page reads it back."""

import json
import re
from collections.abc import Iterable

_OFFER = re.compile(r"; an admin can accept that with (dead_\w+) = (\[[\d, ]+\])")


def offer(key: str, lines: Iterable[int]) -> str:
    """The words for one key of a mat's settings."""
    return f"; an admin can accept that with {key} = {sorted(lines)}"


def offered(faults: Iterable[str]) -> dict[str, list[int]]:
    """The settings that would accept the dead lines of these faults."""
    return {key: json.loads(lines) for fault in faults for key, lines in _OFFER.findall(fault)}


def without_offer(fault: str) -> str:
    """The sentence, for a nurse, or for where a button makes the offer."""
    return _OFFER.sub("", fault)
