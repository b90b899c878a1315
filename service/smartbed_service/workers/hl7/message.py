"""Reading an ADT message, and writing its acknowledgement."""

import hashlib
import logging
import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum

import hl7

from smartbed_core.errors import SmartbedError
from smartbed_core.settings.integrations import Hl7Settings

# The library logs the text of a field whose escapes it cannot read, and that may be a name.
logging.getLogger(hl7.util.logger.name).disabled = True

_SEGMENTS_READ = ("MSH", "PID", "PV1", "MRG")
_MOST_CHARACTERS_READ = 32_000
_HEADER = re.compile(r"MSH[^\w\s]{5}")
_BLANK_HEADER = "MSH|^~\\&|||||||||P|2.5"
_NULL = '""'


class Fault(Enum):
    """Why a message was not taken: its acknowledgement code, and its row of HL7 table 0357."""

    UNREADABLE = ("AR", "100", "Segment sequence error")
    MISSING_FIELD = ("AE", "101", "Required field missing")
    NOT_ADT = ("AR", "200", "Unsupported message type")
    NOT_PRODUCTION = ("AR", "202", "Unsupported processing id")
    CONFLICT = ("AE", "207", "Application internal error")
    TRY_AGAIN = ("AR", "207", "Application internal error")


class AdtError(SmartbedError):
    """A message that cannot be taken. The reason goes into logs, so it names no patient."""

    def __init__(self, fault: Fault, reason: str) -> None:
        super().__init__(reason)
        self.fault = fault


@dataclass(frozen=True)
class Visit:
    """A patient, and where the hospital says that they are."""

    record_number: str
    name: str
    location: str
    """PV1-3 as `point of care^room^bed`."""


@dataclass(frozen=True)
class Adt:
    """What we read of one message."""

    event: str
    sender: str
    control_id: str
    is_production: bool
    visits: tuple[Visit, ...]
    prior_record_number: str

    @property
    def fingerprint(self) -> str:
        """The same for a repeat. It covers the content too, since senders reuse control ids."""
        return hashlib.sha256(repr(self).encode()).hexdigest()


def read_adt(block: bytes, settings: Hl7Settings) -> Adt:
    """The meaning of one MLLP block, or an AdtError."""
    try:
        message = _parse(block.decode(settings.encoding))
    except UnicodeDecodeError:
        reason = f"the message is not {settings.encoding} text; check integrations.hl7.encoding"
        raise AdtError(Fault.UNREADABLE, reason) from None
    header = message.segment("MSH")
    if _text(header, 9) != "ADT":
        raise AdtError(Fault.NOT_ADT, "only ADT messages are taken")
    if not _text(header, 10) or not _text(header, 9, component=2):
        raise AdtError(Fault.MISSING_FIELD, "MSH-9 needs a trigger event, and MSH-10 a control id")
    merges = _segments(message, "MRG")
    return Adt(
        event=_text(header, 9, component=2),
        sender=f"{header(3)}|{header(4)}",
        control_id=_text(header, 10),
        is_production=_text(header, 11) in ("P", ""),
        visits=_visits(message, settings),
        prior_record_number=_record_number(merges[0], 1, settings) if merges else "",
    )


def acknowledgement(block: bytes, error: AdtError | None = None, remark: str = "") -> bytes:
    """The answer to a block, however broken that is."""
    # Latin-1 maps bytes to themselves, so what we echo keeps the sender's own encoding.
    try:
        message = _parse(re.split(rb"[\r\n]", block.lstrip(), maxsplit=1)[0].decode("latin-1"))
    except AdtError:
        message = hl7.parse(_BLANK_HEADER)
    header = message.segment("MSH")
    theirs = [str(field) for field in header] + [""] * 12
    field, component = theirs[1], theirs[2][0]
    kind = component.join(["ACK", message.escape(_text(header, 9, component=2)), "ACK"])
    now = f"{datetime.now(UTC):%Y%m%d%H%M%S%z}"
    ends = [theirs[5], theirs[6], theirs[3], theirs[4]]
    segments = [["MSH", theirs[2], *ends, now, "", kind, secrets.token_hex(10), *theirs[11:13]]]
    if error is None:
        segments.append(["MSA", "AA", theirs[10], *filter(None, [message.escape(remark)])])
    else:
        code, *condition = error.fault.value
        reason = message.escape(str(error).encode("ascii", "replace").decode())
        segments.append(["MSA", code, theirs[10], reason[:80].partition(message.esc)[0]])
        coded = component.join([*condition, "HL70357"])
        segments.append(["ERR", "", "", coded, "E", "", "", "", reason])
    return "".join(field.join(segment) + "\r" for segment in segments).encode("latin-1")


def _parse(text: str) -> hl7.Message:
    lines = [line for line in re.split(r"[\r\n]+", text.strip()) if line.startswith(_SEGMENTS_READ)]
    kept = "\r".join(lines)
    if not _HEADER.match(kept) or len(set(kept[3:8])) < 5 or kept[3] not in kept[8:10]:
        raise AdtError(Fault.UNREADABLE, "the message does not start with an MSH segment")
    if len(kept) > _MOST_CHARACTERS_READ:
        raise AdtError(Fault.UNREADABLE, "the MSH, PID, PV1 and MRG segments are too long")
    if any(line.startswith("MSH") for line in lines[1:]):
        raise AdtError(Fault.UNREADABLE, "send one message in each MLLP block")
    # Formatting has no place in these segments, and `\.sp999999999\` would fill the memory.
    escape = re.escape(kept[6])
    return hl7.parse(re.sub(rf"{escape}\.[a-z]{{2}}[^{escape}]*{escape}", " ", kept))


def _segments(message: hl7.Message, kind: str) -> list[hl7.Segment]:
    return [segment for segment in message if str(segment[0]) == kind]


def _text(segment: hl7.Segment, field: int, repeat: int = 1, component: int = 1) -> str:
    try:
        text: str = segment.extract_field(1, field, repeat, component, 1)
    except IndexError:
        return ""
    return "" if text == _NULL else " ".join(text.split())


def _visits(message: hl7.Message, settings: Hl7Settings) -> tuple[Visit, ...]:
    places = [
        "^".join(_text(visit, 3, component=part) for part in (1, 2, 3)).rstrip("^")
        for visit in _segments(message, "PV1")
    ]
    patients = _segments(message, "PID")
    if len(places) != len(patients):
        places = [""] * len(patients)
    return tuple(
        Visit(_record_number(patient, 3, settings), _name(patient), place)
        for patient, place in zip(patients, places, strict=True)
    )


def _record_number(segment: hl7.Segment, field: int, settings: Hl7Settings) -> str:
    repeats = range(1, len(segment(field)) + 1) if field < len(segment) else range(0)
    for repeat in repeats:
        if _text(segment, field, repeat, component=5) == settings.identifier_type:
            return _text(segment, field, repeat)
    return _text(segment, field)


def _name(patient: hl7.Segment) -> str:
    family, given, middle = (_text(patient, 5, component=part) for part in (1, 2, 3))
    return " ".join(filter(None, (given, middle, family)))
