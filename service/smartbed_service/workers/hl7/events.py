"""What each ADT event does. One that says how things already stand changes nothing."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from smartbed_core.settings import Settings
from smartbed_service.actions import admissions
from smartbed_service.actions.transaction import Act
from smartbed_service.care.records import Patient, Plan, Stay
from smartbed_service.store import history
from smartbed_service.workers.hl7.locations import bed_at
from smartbed_service.workers.hl7.message import Adt, AdtError, Fault, Visit

_LONGEST_TEXT = 200
_BACK_WITHIN_S = 86400
_NOT_OUR_BED = "PV1-3 is not a monitored bed"
_NOT_OUR_PATIENT = "the patient is not in a monitored bed"


def apply_event(act: Act, settings: Settings, adt: Adt) -> str:
    """Act on a message. It returns why there was nothing to do, if that is worth saying."""
    if adt.event == "A17":
        return _swap(act, settings, adt)
    if (handle := _HANDLERS.get(adt.event)) is None:
        return "this event changes nothing here"
    if not adt.visits:
        raise AdtError(Fault.MISSING_FIELD, "the message has no PID segment")
    known_as = adt.prior_record_number if adt.event in _RENUMBERING else None
    return handle(_Case.of(act, settings, adt.visits[0], known_as)) or ""


@dataclass(frozen=True)
class _Case:
    """One patient of a message, beside what we know of them."""

    act: Act
    settings: Settings
    visit: Visit
    last_stay: Stay | None

    @classmethod
    def of(cls, act: Act, settings: Settings, visit: Visit, known_as: str | None = None) -> "_Case":
        if not visit.record_number or known_as == "":
            raise AdtError(Fault.MISSING_FIELD, "PID-3 or MRG-1 has no record number")
        for text in (visit.record_number, visit.name, known_as or ""):
            if len(text) > _LONGEST_TEXT or min(text, default=" ") < " ":
                reason = f"a name or number is plain text of at most {_LONGEST_TEXT} characters"
                raise AdtError(Fault.CONFLICT, reason)
        number = known_as or visit.record_number
        stays = history.stays(act.db, record_number=number, current=True, limit=1).items
        stays = stays or history.stays(act.db, record_number=number, limit=1).items
        return cls(act, settings, visit, stays[0] if stays else None)

    @property
    def stay(self) -> Stay | None:
        """The stay that the patient is in now."""
        return self.last_stay if self.last_stay and self.last_stay.end is None else None

    @property
    def bed(self) -> str | None:
        """The bed that the message puts the patient in."""
        if not self.visit.location:
            raise AdtError(Fault.MISSING_FIELD, "PV1-3 has no location")
        return bed_at(self.visit.location, self.settings)

    @property
    def patient(self) -> Patient:
        known = self.last_stay.patient if self.last_stay else None
        name = self.visit.name or (known.name if known else self.visit.record_number)
        return Patient(name, self.visit.record_number)

    @property
    def has_just_left(self) -> Stay | None:
        """The last stay, if it ended so lately that this is the same visit to the hospital."""
        last = self.last_stay
        return last if last and last.end and self.act.now - last.end < _BACK_WITHIN_S else None


def _admit(case: _Case) -> str | None:
    """An admission never ends a stay: it may be only `locations` that is wrong."""
    return _NOT_OUR_BED if case.bed is None else _place(case)


def _place(case: _Case, plan: Plan | None = None) -> str | None:
    if (bed := case.bed) is None:
        _discharge(case)
        return _NOT_OUR_BED
    if case.stay is None:
        admissions.admit(case.act, bed, case.patient, plan or Plan())
    elif case.stay.bed != bed:
        admissions.transfer(case.act, case.stay.id, bed)
    _update(case)
    return None


def _transfer(case: _Case) -> str | None:
    """Back from theatre, a patient is still a fall risk. A long interval is not carried over."""
    plan = case.has_just_left.plan if case.has_just_left else Plan()
    if (plan.turn_every_s or 0) > case.settings.care.turn_every.total_seconds():
        plan = replace(plan, turn_every_s=None)
    return _place(case, plan)


def _discharge(case: _Case) -> str | None:
    if case.stay is None:
        return _NOT_OUR_PATIENT
    admissions.discharge(case.act, case.stay.id)
    return None


def _update(case: _Case) -> str | None:
    if case.stay is None:
        return _NOT_OUR_PATIENT
    if case.stay.patient != case.patient:
        admissions.name_stay(case.act, case.stay.id, case.patient)
    return None


def _cancel_admission(case: _Case) -> str | None:
    if case.stay is None:
        return _NOT_OUR_PATIENT
    admissions.cancel_admission(case.act, case.stay.id)
    return None


def _put_back(case: _Case) -> str | None:
    """PV1-3 is where the patient was before the transfer or the discharge."""
    if (stay := case.has_just_left) is None or (bed := case.bed) is None:
        return _place(case)
    admissions.reopen(case.act, stay.id, bed)
    return None


def _swap(act: Act, settings: Settings, adt: Adt) -> str:
    """Each PV1-3 is that patient's new bed."""
    if len(adt.visits) != 2:
        raise AdtError(Fault.MISSING_FIELD, "A17 needs two PID segments, each with its PV1")
    one, other = (_Case.of(act, settings, visit) for visit in adt.visits)
    if one.stay and other.stay and (one.bed, other.bed) == (other.stay.bed, one.stay.bed):
        admissions.transfer(act, one.stay.id, other.stay.bed, swap=True)
        return ""
    # Whoever is in one of our beds leaves it first.
    for case in sorted((one, other), key=lambda case: case.stay is None):
        _transfer(case)
    return ""


_RENUMBERING = ("A40", "A47")
_HANDLERS: dict[str, Callable[[_Case], str | None]] = {
    "A01": _admit,
    "A02": _transfer,
    "A03": _discharge,
    "A06": _admit,
    "A08": _update,
    "A11": _cancel_admission,
    "A12": _put_back,
    "A13": _put_back,
    "A31": _update,
    **dict.fromkeys(_RENUMBERING, _update),
}
