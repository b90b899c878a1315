"""The numbers and words in which the promises are made."""

from typing import NamedTuple

from tests.ward.truth import HOUR, MIN

WITHIN_S = 2 * MIN
EXIT_WITHIN_S = 10
RELIEF_S, AWAY_S, CHAIR_S, SITE_INTERVALS = 15 * MIN, 30 * MIN, HOUR, 2
MOST_NEEDLESS_A_DAY = 0.1

SURFACE = {"supine": "back", "sitting": "back", "edge": "back", "left": "left", "right": "right"}
SURFACES = "back", "left", "right"
SILENT = "dead", "frozen", "looping"
EVIDENT = *SILENT, "saturated"
"""The faults that show. A mat that reads `zeros` looks just like an empty bed."""
LOOK = "bed_exit", "load_vanished", "patient_away"
TECHNICAL = "no_signal", "mat_fault"


class Breach(NamedTuple):
    promise: int
    time: float
    about: tuple
    words: str


class Told(NamedTuple):
    """A time for which an alert was open, and stayed as it was."""

    start: float
    end: float
    kind: str
    priority: str
    bed: str
    person: object
    paged: bool
    """It begins with the alert being raised."""
