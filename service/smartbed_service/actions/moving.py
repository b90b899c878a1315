"""What admissions, transfers, discharges and their corrections have in common."""

import re
from typing import Any

from msgspec.structs import replace

from smartbed_service.actions.move_effects import add_moves
from smartbed_service.actions.transaction import Act
from smartbed_service.care.errors import ConflictError, QuestionError
from smartbed_service.care.monitor import BedMonitor
from smartbed_service.care.records import NEVER, Move, MoveKind, Patient, Stay, new_id
from smartbed_service.store import entries, moves

_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")


def new_move(
    act: Act, stay_id: str, kind: MoveKind, bed: str | None, at: float, **more: Any
) -> Move:
    """A move that is being entered now."""
    rank = len(moves.of_stays(act.db, [stay_id])[stay_id]) + (kind is MoveKind.DISCHARGED)
    entered = {"recorded_at": act.now, "by": act.by, "rank": rank, **more}
    return Move(
        id=new_id(), stay_id=stay_id, kind=kind, bed=bed, time=at, opens=new_id(), **entered
    )


def correction_of(act: Act, old: Move, **changes: Any) -> Move:
    """The move that replaces an earlier one."""
    return replace(old, id=new_id(), recorded_at=act.now, by=act.by, corrects=old.id, **changes)


def take_onto_record(act: Act, stay: Stay) -> None:
    """An anonymous stay only fills a bed's free time, until it is named or moved."""
    if not act.standing_moves(stay.id):
        new = [new_move(act, stay.id, MoveKind.ADMITTED, stay.bed, stay.start)]
        if stay.end is not None:
            new.append(new_move(act, stay.id, MoveKind.DISCHARGED, None, stay.end))
        add_moves(act, new, stay.start, keep_opening=True)


def giving_way(act: Act, stay: Stay, at: float) -> list[Move]:
    """A stay with moves but no patient gives way to a patient, as an anonymous one does."""
    if stay.patient or stay.end is not None or not (theirs := act.standing_moves(stay.id)):
        return []
    at = max(at, theirs[-1].time)
    return [new_move(act, stay.id, MoveKind.DISCHARGED, None, at, same_body=True)]


def check_free(occupant: Stay) -> None:
    """ConflictError if the bed's occupant is a patient."""
    if occupant.patient:
        raise ConflictError(f"bed {occupant.bed} has a patient; transfer or discharge them first")


def check_identified(act: Act, bed: BedMonitor, leaver: str | None = None) -> None:
    """ConflictError if a move would take limits from a body that may be a discharged patient's.

    It is a move of that `leaver`, or else of the bed's own patient.
    """
    state = bed.folded.state
    has_gone = (
        state.mat_is_empty and (state.absent_since or NEVER) + act.limits.away_after_s < act.now
    )
    if has_gone or not (bed.transit and bed.in_doubt_since):
        return
    last = bed.transit.last.stay
    if leaver in (None, last.id) and (last.plan.fall_risk or last.plan.forbidden):
        raise ConflictError(
            f"a discharged patient may have come back to bed {bed.stay.bed}; first say who is in "
            "it, on its page"
        )


def check_not_admitted(act: Act, stay_id: str, patient: Patient, another_patient: bool) -> None:
    """ConflictError if the record number is in a bed, and a question if one much like it is."""

    def plain(number: str) -> str:
        return _LEADING_ZEROS.sub("", "".join(filter(str.isalnum, number.casefold())))

    for other in entries.admitted_stays(act.db) if patient.record_number else ():
        theirs = other.patient
        if (
            other.id == stay_id
            or not theirs
            or plain(theirs.record_number) != plain(patient.record_number)
        ):
            continue
        if patient.authority and theirs.authority not in ("", patient.authority):
            continue
        if theirs.record_number == patient.record_number:
            raise ConflictError(f"that record number is admitted to bed {other.bed} already")
        if not another_patient:
            raise QuestionError(
                f"the patient in bed {other.bed} has the same record number, but for its case, "
                "punctuation or leading zeros; is this another patient?",
                "similar_record_number",
            )
