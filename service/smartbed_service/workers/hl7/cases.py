"""One patient of a message, beside what we know of them."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from smartbed_core.errors import SmartbedError
from smartbed_service.actions.transaction import Act
from smartbed_service.care.occupancy import in_order
from smartbed_service.care.records import Move, Patient, Stay
from smartbed_service.store import history
from smartbed_service.workers.hl7.faults import AdtError, Fault
from smartbed_service.workers.hl7.identity import Match, same_patient, same_visit, share_a_name
from smartbed_service.workers.hl7.locations import Hospital
from smartbed_service.workers.hl7.message import Adt, RecordNumber, Visit

LONGEST_TEXT = 200
_BACK_WITHIN_S = 86400
_MOST_STAYS_COMPARED = 20


class DoubtError(SmartbedError):
    """The message may or may not mean our patient, so staff are asked. Raise it before moving."""

    def __init__(self, reason: str, stay: Stay | None, visit: Visit) -> None:
        super().__init__(reason)
        self.stay = stay
        self.visit = visit


@dataclass(frozen=True)
class Context:
    """A message, in the transaction that acts on it."""

    act: Act
    adt: Adt
    hospital: Hospital
    time: float | None = None
    """When its event happened, if that was not just now."""
    is_vouched_for: bool = False
    """Staff have said that it is right, which ends every doubt."""
    to_look_at: list[Visit] = field(default_factory=list)
    """Those who have taken a bed in which the last patient was still watched."""


class Case:
    """`stay` is the patient's present stay, and `last_stay` that or their latest."""

    def __init__(
        self, context: Context, visit: Visit, known_as: tuple[RecordNumber, ...] | None = None
    ) -> None:
        self.context = context
        self.act = context.act
        self.visit = visit
        _check_fields(visit, known_as)
        if not context.is_vouched_for:
            context.hospital.check(visit.place)
        self._beds = {context.hospital.bed(place) for place in (visit.place, visit.prior_place)}
        self.last_stay = self._find_stay(known_as or visit.record_numbers)
        self.stay = self.last_stay if self.last_stay and self.last_stay.end is None else None

    @property
    def bed(self) -> str | None:
        """The bed that the message puts the patient in."""
        if not self.visit.place.location:
            raise AdtError(Fault.MISSING_FIELD, "PV1-3 has no location")
        return self.context.hospital.bed(self.visit.place)

    @property
    def patient(self) -> Patient:
        """The patient as the message has them. What it leaves out stays as it was."""
        known, number = self.known_patient, self._record_number()
        authority = known.authority
        if number.authority and not share_a_name([authority], number.authority):
            authority = number.authority[0]
        name = self.visit.name or known.name or number.number
        visit_number = self.visit.number or (known.visit_number if self.stay else "")
        return Patient(name, number.number, authority, visit_number)

    @property
    def person(self) -> Patient:
        """The same, for a message that may be about another visit."""
        return replace(self.patient, visit_number=self.known_patient.visit_number)

    @property
    def known_patient(self) -> Patient:
        """The patient as we have them, or a blank."""
        return (self.last_stay and self.last_stay.patient) or Patient("")

    @property
    def just_ended_stay(self) -> Stay | None:
        """The last stay, if it ended so lately that the patient may be coming back to it."""
        last, now = self.last_stay, self.act.now + self.act.clock.offset_at(self.act.now)
        return last if last and last.end and now - last.end < _BACK_WITHIN_S else None

    @property
    def last_move(self) -> Move | None:
        """The move that brought the patient to their bed."""
        moves = in_order(history.stay_moves(self.act.db, self.stay.id)) if self.stay else []
        return moves[-1] if moves else None

    @property
    def visit_match(self) -> Match:
        """Whether the message is about the visit of `last_stay`."""
        here = self.last_stay is not None and self.last_stay.bed in self._beds
        event = self.context.adt.event
        return same_visit(self.known_patient, self.visit, event, names_their_bed=here)

    def is_their_visit(self) -> bool:
        """The same, with a doubt put to staff."""
        if (match := self.visit_match) is Match.UNSURE:
            self.doubt("it may be about another visit of this patient")
        return match is not Match.NO

    def doubt(self, reason: str) -> None:
        """Leave the message to staff, unless they have vouched for it."""
        if not self.context.is_vouched_for:
            raise DoubtError(reason, self.last_stay, self.visit)

    def _record_number(self) -> RecordNumber:
        """Of several, the one that we know, or else the one that our hospital gave."""
        known, numbers = self.known_patient, self.visit.record_numbers
        ours = [*self.context.hospital.names, *self.visit.place.facility, self.context.adt.facility]
        return max(
            numbers,
            key=lambda each: (
                each not in self.visit.prior_record_numbers,
                share_a_name([known.authority], each.authority),
                each.number == known.record_number,
                share_a_name(ours, each.authority),
            ),
        )

    def _find_stay(self, numbers: tuple[RecordNumber, ...]) -> Stay | None:
        found: dict[tuple[bool, Match], Stay] = {}
        for number in numbers:
            for stay in history.stays(
                self.act.db, record_number=number.number, limit=_MOST_STAYS_COMPARED
            ).items:
                found.setdefault((stay.end is None, self._match(stay, number)), stay)
        unsure = found.get((True, Match.UNSURE))
        if present := found.get((True, Match.YES)):
            return present
        if unsure and not self.context.is_vouched_for:
            reason = "it may be about another hospital's patient with the same record number"
            raise DoubtError(reason, unsure, self.visit)
        return unsure or found.get((False, Match.YES))

    def _match(self, stay: Stay, number: RecordNumber) -> Match:
        return same_patient(
            stay.patient or Patient(""),
            number,
            self.visit,
            names_their_bed=stay.bed in self._beds,
            sender=self.context.adt.facility,
            our_hospital=self.context.hospital.names,
        )


def _check_fields(visit: Visit, known_as: tuple[RecordNumber, ...] | None) -> None:
    if not visit.record_numbers or known_as == ():
        raise AdtError(Fault.MISSING_FIELD, "PID-3 or MRG-1 has no record number")
    numbers = (*visit.record_numbers, *(known_as or ()))
    texts = [visit.name, visit.number, *(t for n in numbers for t in (n.number, *n.authority))]
    if any(len(text) > LONGEST_TEXT or min(text, default=" ") < " " for text in texts):
        reason = f"a name or number is plain text of at most {LONGEST_TEXT} characters"
        raise AdtError(Fault.CONFLICT, reason)
