"""Applying a message, and leaving to staff what it cannot settle."""

import hashlib
import logging
import time
from dataclasses import replace

import msgspec
from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_service.actions.transaction import Act
from smartbed_service.care.errors import ConflictError, InvalidError
from smartbed_service.store import history
from smartbed_service.store.messages import questions
from smartbed_service.store.messages.questions import Question
from smartbed_service.store.messages.receipts import is_first_receipt
from smartbed_service.store.people import audit
from smartbed_service.workers.hl7.cases import LONGEST_TEXT, Context, DoubtError
from smartbed_service.workers.hl7.events import ANOTHER_VISIT, is_acted_on, says_where, steps_of
from smartbed_service.workers.hl7.faults import AdtError, Fault
from smartbed_service.workers.hl7.locations import Hospital
from smartbed_service.workers.hl7.message import Adt, Visit
from smartbed_service.workers.hl7.times import event_time

log = logging.getLogger(__name__)

_STORED_VERSION = 1
_LAST_PATIENT_WAS_THERE = "the last patient may not have left, and no clock follows them now"


def apply_message(act: Act, adt: Adt, *, is_vouched_for: bool = False) -> str:
    """Act on a message. It returns why there was nothing to do, if that is worth saying."""
    if not is_acted_on(adt.event):
        return "this event changes nothing here"
    hospital = Hospital(act.db, act.settings)
    hospital.note(adt)
    questions.withdraw_of_message(act.db, adt.fingerprint)
    now = act.now + act.clock.offset_at(act.now)
    happened = event_time(adt, act.settings.care.time_zone, now)
    context = Context(act, adt, hospital, happened, is_vouched_for)
    if happened is not None:
        before = [*act.events], {*act.stay_ids}, {*act.beds}
        try:
            with act.db.begin_nested():
                return _take_steps(context)
        except (ConflictError, InvalidError):
            # Its time does not fit the record, as when staff freed the bed later than that.
            act.events, act.stay_ids, act.beds = before
    return _take_steps(replace(context, time=None, to_look_at=[]))


def audit_changes(act: Act, adt: Adt) -> None:
    """Put a message in the audit log, under each stay that it has changed."""
    if not act.stay_ids:
        return
    admitted = [s for s in history.recorded_stays(act.db, act.stay_ids).values() if s.patient]
    bed, stay_id = (admitted[0].bed, admitted[0].id) if len(admitted) == 1 else (None, None)
    what = "apply hl7 message", bed, stay_id, f"{_plain(adt.event)} {_plain(adt.control_id)}"
    entry = audit.Entry(time.time(), act.by, None, "hl7", *what, seen_stays=frozenset(act.stay_ids))
    audit.write(act.db, [entry])


def apply_as_staff(act: Act, question_id: str) -> Question:
    """Staff say that a message is right. If it still does not fit, that is a ConflictError."""
    question = questions.settle(act.db, question_id)
    if question.message is None or question.message.get("version") != _STORED_VERSION:
        raise ConflictError("that message cannot be applied; put things right by hand")
    adt = msgspec.convert(question.message["adt"], Adt)
    is_first_receipt(act.db, adt.fingerprint, act.now)
    try:
        apply_message(act, adt, is_vouched_for=True)
    except AdtError as error:
        raise ConflictError(str(error)) from error
    return question


def note_refusal(db: Connection, settings: Settings, adt: Adt | None, error: AdtError) -> None:
    """Put a refused message before staff, with its patient if it concerns a bed of ours."""
    bed = visit = None
    if adt and error.fault is not Fault.NOT_PRODUCTION:
        hospital = Hospital(db, settings)
        hospital.note(adt)
        beds = ((hospital.bed(each.place) or _present_bed(db, each), each) for each in adt.visits)
        bed, visit = next((pair for pair in beds if pair[0]), (None, None))
    can_apply = bool(bed) and error.fault is Fault.CONFLICT
    questions.ask(db, _question(str(error), adt, bed, visit, can_apply=can_apply))


def _take_steps(context: Context) -> str:
    adt, db, remarks, doubts = context.adt, context.act.db, [], []
    for step in steps_of(context):
        try:
            remarks.append(step() or "")
        except DoubtError as doubt:
            bed = doubt.stay.bed if doubt.stay else context.hospital.bed(doubt.visit.place)
            questions.ask(db, _question(str(doubt), adt, bed, doubt.visit, can_apply=True))
            log.warning("HL7 left %.10r %.40r to staff: %s", adt.event, adt.control_id, doubt)
            doubts.append(f"left to staff: {doubt}")
    for visit in context.to_look_at:
        bed = context.hospital.bed(visit.place)
        questions.ask(db, _question(_LAST_PATIENT_WAS_THERE, adt, bed, visit, was_applied=True))
    if doubts:
        return doubts[0]
    for visit in adt.visits if ANOTHER_VISIT not in remarks else ():
        for number in visit.record_numbers if says_where(adt.event, visit) else ():
            questions.withdraw_of_patient(db, number.number, number.authority)
    return remarks[0]


def _present_bed(db: Connection, visit: Visit) -> str | None:
    for number in (*visit.prior_record_numbers, *visit.record_numbers):
        for stay in history.stays(db, record_number=_plain(number.number), current=True).items:
            return stay.bed
    return None


def _question(
    reason: str,
    adt: Adt | None,
    bed: str | None,
    visit: Visit | None,
    *,
    can_apply: bool = False,
    was_applied: bool = False,
) -> Question:
    number = visit.record_numbers[0] if visit and visit.record_numbers else None
    matter = msgspec.json.encode([reason, bed, number])
    return Question(
        id=hashlib.sha256(matter).hexdigest()[:20],
        time=time.time(),
        reason=reason.replace("\0", ""),
        event=_plain(adt.event) if adt else "",
        control_id=_plain(adt.control_id) if adt else "",
        fingerprint=adt.fingerprint if adt else "",
        bed=bed,
        patient_name=_plain(visit.name) if visit else "",
        record_number=_plain(number.number) if number else "",
        authority=_plain(number.authority[0]) if number and number.authority else "",
        message={"version": _STORED_VERSION, "adt": adt} if can_apply else None,
        was_applied=was_applied,
    )


def _plain(text: str) -> str:
    """A refused message can hold anything."""
    return "".join(filter(str.isprintable, text[:LONGEST_TEXT]))
