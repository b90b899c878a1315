"""HL7 messages that were refused or left in doubt, until somebody settles them."""

from collections.abc import Collection
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, delete, func, select

from smartbed_service.store.messages.tables import hl7_facilities, hl7_questions
from smartbed_service.store.rows import as_rows, fetch, fetch_one, upsert

_row = hl7_questions.c


class Question(Struct, frozen=True, kw_only=True):
    """The latest message that raised one matter. One about no bed of ours names no patient."""

    id: str
    time: float
    reason: str
    event: str = ""
    control_id: str = ""
    bed: str | None = None
    patient_name: str = ""
    record_number: str = ""
    authority: str = ""
    fingerprint: str = ""
    message: dict[str, Any] | None = None
    """What was read of it, if staff can have it applied."""
    messages: int = 1
    was_applied: bool = False
    """The message stands, and only somebody who looks at the bed can answer for it."""

    @property
    def can_apply(self) -> bool:
        """Whether staff can say that the message is right."""
        return self.message is not None


def ask(db: Connection, question: Question) -> None:
    """Add a question, or bring up to date the one with its id."""
    [row] = as_rows([question], hl7_questions)
    again = row | {"messages": _row.messages + 1}
    new = upsert(db, hl7_questions).values(row)
    db.execute(new.on_conflict_do_update(index_elements=["id"], set_=again))


def open_questions(db: Connection) -> list[Question]:
    """Oldest first."""
    return fetch(db, select(hl7_questions).order_by(_row.time), Question)


def settle(db: Connection, question_id: str) -> Question:
    """Take a question away, or raise NotFoundError."""
    question = fetch_one(
        db, select(hl7_questions).where(_row.id == question_id), Question, "message to settle"
    )
    db.execute(delete(hl7_questions).where(_row.id == question_id))
    return question


def withdraw_of_message(db: Connection, fingerprint: str) -> None:
    """A message that was refused has come again."""
    db.execute(delete(hl7_questions).where(_row.fingerprint == fingerprint))


def withdraw_of_patient(db: Connection, record_number: str, authorities: Collection[str]) -> None:
    """A later message has said where the patient is."""
    names = ["", *(each.lower() for each in authorities)]
    theirs = _row.record_number == record_number, func.lower(_row.authority).in_(names)
    db.execute(delete(hl7_questions).where(*theirs, ~_row.was_applied))


def facilities(db: Connection) -> list[str]:
    """Each facility that a message has put one of our beds in."""
    return list(db.scalars(select(hl7_facilities.c.name).order_by("name")))


def add_facility(db: Connection, name: str) -> None:
    """Note one more."""
    db.execute(upsert(db, hl7_facilities).values(name=name).on_conflict_do_nothing())
