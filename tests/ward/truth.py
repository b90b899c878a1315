"""What truly happens on a simulated ward. Times are seconds from its start."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tests.ward.spans import Spans, Steps

MIN, HOUR, DAY = 60, 3600, 86400


class Body(NamedTuple):
    """Where a patient is: `bed`, `chair`, `up` (walking, fallen or wheeled off) or `absent`."""

    place: str
    bed: str | None = None
    posture: str | None = None
    heels: str = "free"
    """`free`, `down` on the mat, or `beyond` its end, where they are still pressed on."""


class Orders(NamedTuple):
    """A care plan."""

    turn_every_s: float = 2 * HOUR
    fall_risk: bool = False
    walks_alone: bool = False
    forbidden: tuple = ()
    wounds: tuple = ()


class Entry(NamedTuple):
    """Something that a nurse or the HL7 feed enters. `what` names a method of `Staff`."""

    at: float
    what: str
    who: "Person | None"
    details: dict


@dataclass(eq=False)
class Person:
    number: int
    body: Steps = field(default_factory=lambda: Steps(Body("absent")))
    orders: Steps = field(default_factory=lambda: Steps(Orders()))
    paused: Steps = field(default_factory=lambda: Steps(False))
    """Whether a pause that staff have entered is running."""
    seated_on_record: list = field(default_factory=list)
    """(start, end) of each time in a chair of which staff have said so."""
    overstays: list = field(default_factory=list)
    """(start, end) of each time that they were still away when a pause for that had run out."""
    # These five have (start, end) of each time that the record was wrong, until it was put right.
    misplaced: list = field(default_factory=list)
    """They had come or moved, and that was not entered, or not with its time."""
    withheld: list = field(default_factory=list)
    """A new plan was not entered, or a nurse had said that they had gone."""
    false_turns: list = field(default_factory=list)
    false_moves: list = field(default_factory=list)
    misrecorded: list = field(default_factory=list)
    """Any other entry was wrong or missing."""
    moving: list = field(default_factory=list)
    """(start, end, beds, is a swap) from a move to an entry of it with no time, or the reverse."""

    @property
    def name(self):
        return f"Simulated patient {self.number}"


@dataclass
class Truth:
    seed: int
    end: float
    beds: list
    """Each has a mat of the same name at first."""
    people: list = field(default_factory=list)
    mat_on: dict = field(default_factory=dict)
    """For each bed, the steps of which mat lies on it."""
    mat_on_record: dict = field(default_factory=dict)
    """The same as far as staff had entered it at the time."""
    faults: dict = field(default_factory=dict)
    """For each mat, the steps of None, `dead`, `frozen`, `looping`, `saturated` or `zeros`."""
    outages: list = field(default_factory=list)
    """(start, end) of each time that the service is not running."""
    entries: list = field(default_factory=list)
    right_entries: list = field(default_factory=list)
    """What a ward would enter that was never late with a time, and made no mistake."""
    story: list = field(default_factory=list)
    """(time, the people and beds that it is about, words)."""

    def bed_has(self, bed, *faults):
        """When the mat on a bed has one of these faults, where `none` is a bed with no mat."""
        found = Spans()
        for start, end, mat in self.mat_on[bed]:
            if mat:
                found |= self.faults[mat].of(*faults) & Spans([(start, end)])
            elif "none" in faults:
                found |= Spans([(start, end)])
        return found

    @property
    def patient_days(self):
        there = (p.body.when(lambda b: b.place != "absent") for p in self.people)
        return (
            sum(min(end, self.end) - min(start, self.end) for s in there for start, end in s) / DAY
        )
