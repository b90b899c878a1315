"""Asking ingest, over the bus, what is sending and what a mat shows. It alone reads the mats."""

import secrets
import time
from contextlib import closing
from typing import Any, Literal

from msgspec import Struct

from smartbed_core.bus import Bus
from smartbed_core.messages import decode, encode

QUESTIONS, ANSWERS = "probe-questions", "probe-answers"
UNWATCHED_S = 10.0
"""A probe ends when nobody has looked at it for this long."""

Sign = Literal["press", "left", "right"]
"""What shows how a mat lies: a hand at the left shoulder, or the side that its patient lies on."""

_PATIENCE_S = 3.0


class Search(Struct, tag=True):
    """List the serial ports, and the topics that are heard in this time."""

    listen_s: float


class Start(Struct, tag=True):
    """Start a probe of a mat that is being read, or else of a new one."""

    probe: str
    sign: Sign | None
    mat: str | None = None
    guesses: tuple[dict[str, Any], ...] = ()
    """A new mat's `[[beds]]` block, for each size that it may have."""


class Look(Struct, tag=True):
    """Say how a probe stands."""

    probe: str


class Question(Struct):
    """Every ingest worker answers it."""

    id: str
    wanted: Search | Start | Look


class Sender(Struct):
    """A topic or a port that no mat has."""

    type: Literal["mqtt", "serial"]
    place: str
    about: str


class RawPicture(Struct):
    """A frame as the mat sent it, with one byte a cell."""

    columns: int
    rows: int
    levels: bytes
    lowest: float
    highest: float


class Report(Struct):
    """How a probe stands."""

    mat: str | None
    advice: str
    picture: RawPicture | None = None
    """None unless it is live."""
    block: dict[str, Any] | None = None
    """The `[[beds]]` block that reads the mat. Its orientation holds only if `is_found`."""
    is_found: bool = False
    is_right: bool | None = None
    """Whether a mat that is being read was found to lie as its settings say."""
    has_failed: bool = False


class Answer(Struct):
    """One worker's. It has no report of a probe that it does not run."""

    id: str
    report: Report | None = None
    senders: list[Sender] = []
    problems: list[str] = []


def ask(bus: Bus, wanted: Search | Start | Look, workers: int) -> list[Answer]:
    """The answers of that many workers, or of those that are in time. It may raise BusError."""
    question, answers = Question(secrets.token_hex(8), wanted), list[Answer]()
    listen_s = wanted.listen_s if isinstance(wanted, Search) else 0
    deadline = time.monotonic() + listen_s + _PATIENCE_S
    with closing(bus.listener(ANSWERS)) as listener:
        bus.broadcast(QUESTIONS, encode(question))
        while len(answers) < workers and (left_s := deadline - time.monotonic()) > 0:
            heard = (decode(data, Answer) for data in listener.receive(left_s))
            answers += [answer for answer in heard if answer.id == question.id]
    return answers
