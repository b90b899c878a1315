"""What an ADT message says: whom it is about, on which visit, where and when."""

import hashlib
from itertools import zip_longest

import hl7
import msgspec
from msgspec import Struct

from smartbed_core.settings.integrations import Hl7Settings
from smartbed_service.workers.hl7.faults import AdtError, Fault
from smartbed_service.workers.hl7.segments import field_text, read_segments, repeats

# Of HL7 table 0200: the legal name, then one with no type, then the one to display.
_NAME_TYPES = ("L", "", "D")
_TIME_IN_PV1 = {"A01": 44, "A03": 45}


class RecordNumber(Struct, frozen=True):
    """A number means one patient only within the authority that gave it."""

    number: str
    authority: tuple[str, ...] = ()
    """Its name, its universal id, or both."""


class Place(Struct, frozen=True):
    """Where in which hospital."""

    location: str = ""
    """`point of care^room^bed`."""
    facility: tuple[str, ...] = ()
    """Its name, its universal id, or both."""


class Visit(Struct, frozen=True):
    """A patient, and where the hospital says that they are."""

    record_numbers: tuple[RecordNumber, ...]
    name: str
    number: str = ""
    patient_class: str = ""
    place: Place = Place()
    prior_place: Place = Place()
    prior_record_numbers: tuple[RecordNumber, ...] = ()
    prior_number: str = ""
    has_ended: bool = False


class Adt(Struct, frozen=True):
    """What we read of one message. A message that waits for staff is stored in this form."""

    event: str
    application: str
    facility: str
    control_id: str
    is_production: bool
    visits: tuple[Visit, ...]
    happened: str = ""
    sent: str = ""
    """Both times are as the sender wrote them."""

    @property
    def fingerprint(self) -> str:
        """The same for a repeat. It covers the content too, since senders reuse control ids."""
        unsent = msgspec.structs.replace(self, sent="")
        return hashlib.sha256(msgspec.json.encode(unsent)).hexdigest()


def read_adt(block: bytes, settings: Hl7Settings) -> Adt:
    """The meaning of one MLLP block, or an AdtError."""
    message = read_segments(block, settings.encoding)
    header = message.segment("MSH")
    evn, pv1 = (next(iter(_all(message, kind)), None) for kind in ("EVN", "PV1"))
    if field_text(header, 9) != "ADT":
        raise AdtError(Fault.NOT_ADT, "only ADT messages are taken")
    event = field_text(header, 9, component=2) or field_text(evn, 1)
    if not field_text(header, 10) or not event:
        raise AdtError(Fault.MISSING_FIELD, "MSH-9 needs a trigger event, and MSH-10 a control id")
    own_time = field_text(pv1, _TIME_IN_PV1[event]) if event in _TIME_IN_PV1 else ""
    return Adt(
        event=event,
        application=field_text(header, 3),
        facility=field_text(header, 4),
        control_id=field_text(header, 10),
        is_production=field_text(header, 11) in ("P", ""),
        visits=tuple(_visit(*group, settings) for group in _groups(message)),
        happened=field_text(evn, 6) or own_time or field_text(evn, 2),
        sent=field_text(header, 7),
    )


def _all(message: hl7.Message, kind: str) -> list[hl7.Segment]:
    return [segment for segment in message if str(segment[0]) == kind]


def _groups(message: hl7.Message) -> list[tuple[hl7.Segment, hl7.Segment, hl7.Segment]]:
    """Each PID with its PV1 and its MRG, or None. One with several merges comes once for each."""
    patients: list[tuple[hl7.Segment, dict[str, list[hl7.Segment]]]] = []
    for segment in message:
        if (kind := str(segment[0])) == "PID":
            patients.append((segment, {"PV1": [], "MRG": []}))
        elif patients and kind in patients[-1][1]:
            patients[-1][1][kind].append(segment)
    return [
        (pid, pv1, mrg)
        for pid, theirs in patients
        for pv1, mrg in zip_longest(theirs["PV1"] or [None], theirs["MRG"])
    ]


def _visit(pid: hl7.Segment, pv1: hl7.Segment, mrg: hl7.Segment, settings: Hl7Settings) -> Visit:
    kind = settings.identifier_type
    return Visit(
        record_numbers=_record_numbers(pid, 3, kind),
        name=_name(pid),
        number=field_text(pv1, 19),
        patient_class=field_text(pv1, 2).upper(),
        place=_place(pv1, 3),
        prior_place=_place(pv1, 6),
        prior_record_numbers=_record_numbers(mrg, 1, kind) or _record_numbers(mrg, 4, kind),
        prior_number=field_text(mrg, 5),
        has_ended=bool(field_text(pv1, 45)),
    )


def _record_numbers(segment: hl7.Segment, field: int, kind: str) -> tuple[RecordNumber, ...]:
    """Those of this type, or with none of it the first."""
    given = [repeat for repeat in repeats(segment, field) if field_text(segment, field, repeat)]
    chosen = [repeat for repeat in given if field_text(segment, field, repeat, 5) == kind]
    return tuple(
        RecordNumber(field_text(segment, field, repeat), _designator(segment, field, repeat))
        for repeat in chosen or given[:1]
    )


def _place(pv1: hl7.Segment, field: int) -> Place:
    parts = (field_text(pv1, field, component=component) for component in (1, 2, 3))
    return Place("^".join(parts).rstrip("^"), _designator(pv1, field))


def _designator(segment: hl7.Segment, field: int, repeat: int = 1) -> tuple[str, ...]:
    """An authority and a facility are both the fourth component."""
    return tuple(filter(None, (field_text(segment, field, repeat, 4, part) for part in (1, 2))))


def _name(pid: hl7.Segment) -> str:
    names: dict[str, str] = {}
    for repeat in repeats(pid, 5):
        family, given, middle = (field_text(pid, 5, repeat, part) for part in (1, 2, 3))
        if name := " ".join(filter(None, (given, middle, family))):
            names.setdefault(field_text(pid, 5, repeat, 7).upper(), name)
    return next((names[kind] for kind in (*_NAME_TYPES, *names) if kind in names), "")
