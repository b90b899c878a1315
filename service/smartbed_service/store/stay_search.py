"""Finding stays by part of a patient's name or record number."""

import re
import unicodedata
from collections.abc import Collection
from itertools import islice

from sqlalchemy import Connection, select

from smartbed_service.care.records import Stay
from smartbed_service.store import history
from smartbed_service.store.paging import Page
from smartbed_service.store.people.present_beds import within
from smartbed_service.store.tables import stays

_NEITHER_WORD_NOR_SPACE = re.compile(r"[^\w\s]|_")


def search_stays(
    db: Connection, text: str, beds: Collection[str] | None, before: int | None, limit: int
) -> Page[Stay]:
    """Stays that have every word of the text, whatever its case, accents and punctuation."""
    words, column = _plain(text.replace(",", " ")).split(), stays.c
    query = select(column.seq, column.id, column.patient_name, column.record_number)
    query = query.where(column.patient_name.is_not(None)).order_by(column.seq.desc())
    query = query.where(within(stays, beds))
    if before is not None:
        query = query.where(column.seq < before)

    def matches(name: str, record_number: str) -> bool:
        known = _plain(f"{name} {record_number}")
        return bool(words) and all(word in known for word in words)

    # SQLite knows the letter case of ASCII alone, so the comparing is done here.
    with db.execute(query) as rows:
        found = list(islice((row for row in rows if matches(*row[2:])), limit + 1))
    by_id = history.stays_by_id(db, [row.id for row in found[:limit]])
    more = str(found[limit - 1].seq) if len(found) > limit else None
    return Page([by_id[row.id] for row in found[:limit]], more)


def _plain(text: str) -> str:
    return _NEITHER_WORD_NOR_SPACE.sub("", unicodedata.normalize("NFKD", text.casefold()))
