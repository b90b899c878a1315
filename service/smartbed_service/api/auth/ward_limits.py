"""Keeping staff to their wards. Every route passes `check_wards`, which refuses by default.

A patient belongs to the ward of the bed that she is in, or was last in. A route whose path names a
bed, a stay or a part of a stay is checked here. Any other must be in one of the two lists below.
"""

import re

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from smartbed_service.api.service import service_of
from smartbed_service.store.people import present_beds
from smartbed_service.store.people.credentials import Credential

KEEP_TO_VISIBLE_BEDS = frozenset(
    {
        "change_mat_orientation",
        "check_mat",
        "download_ward_report",
        "export_ward",
        "list_alerts",
        "list_beds",
        "list_handovers",
        "list_hl7_questions",
        "list_mat_faults",
        "list_mats",
        "list_own_beds",
        "list_stays",
        "list_wall_beds",
        "open_beds",
        "open_handover",
        "open_mat_check",
        "open_mats",
        "open_shift",
        "open_ward_report",
        "read_fhir",
        "read_mat_cards",
        "read_status",
        "read_ward_report",
        "search_fhir",
        "search_stays",
        "watch_live",
        "watch_mat",
        "watch_wall_display",
    }
)
"""The routes that keep to `visible_beds`, or call `check_bed`, by themselves."""

HAVE_NO_PATIENTS = frozenset(
    {
        "change_own_password",
        "end_emergency_access",
        "end_shift",
        "fhir_capabilities",
        "list_ward_rules",
        "list_wards",
        "note_activity",
        "open_account",
        "open_board",
        "open_docs",
        "open_search",
        "open_wall_display",
        "open_ward_in_emergency",
        "read_docs_script",
        "read_me",
        "read_push_key",
        "read_session",
        "send_test_to_phone",
        "start_shift",
    }
)

SUBJECTS = ("bed", *present_beds.KINDS)
"""The parameters that say whom a request is about."""

_ELSEWHERE = "a bed of another ward"


class OtherWardError(HTTPException):
    """The request is about a ward that is not the caller's."""

    def __init__(self, ward: str | None) -> None:
        super().__init__(403, "this is in a ward that is not one of yours")
        self.ward = ward


async def check_wards(connection: HTTPConnection) -> None:
    """The app's dependency. It costs a caller who has every ward nothing."""
    caller: Credential | None = connection.scope["user"]
    if caller is None or caller.wards is None:
        return
    is_listed = connection.scope["route"].name in KEEP_TO_VISIBLE_BEDS | HAVE_NO_PATIENTS
    if not is_listed and connection.path_params.keys().isdisjoint(SUBJECTS):
        raise HTTPException(403, "this covers every ward, and you have only some")
    for kind, value in (*connection.path_params.items(), *connection.query_params.multi_items()):
        if kind == "bed":
            check_bed(connection, value)
        elif kind in present_beds.KINDS and value:
            await run_in_threadpool(_check_on_record, connection, kind, value)


def check_bed(connection: HTTPConnection, bed: str) -> None:
    """Refuse a bed of another ward."""
    if known := service_of(connection).settings.beds_by_id.get(bed):
        check_ward(connection, known.ward)


def check_ward(connection: HTTPConnection, ward: str | None) -> None:
    """Refuse a ward, if one is given, that is not the caller's."""
    if ward and not connection.user.sees(ward):
        raise OtherWardError(ward)


def visible_beds(connection: HTTPConnection) -> set[str] | None:
    """The beds whose patients the caller may see. None is all, even those that are gone."""
    caller: Credential = connection.user
    if caller.wards is None:
        return None
    return {bed.id for bed in service_of(connection).settings.beds if caller.sees(bed.ward)}


def visible_wards(connection: HTTPConnection) -> list[str]:
    """The wards with beds that the caller may see, in the order of the settings."""
    return list(filter(connection.user.sees, service_of(connection).settings.bed_ids_by_ward))


def without_other_beds(connection: HTTPConnection, message: str) -> str:
    """A refusal may say that a patient is in the way, but not where on another ward."""
    if (caller := connection.scope["user"]) is None or caller.wards is None:
        return message
    for bed in service_of(connection).settings.beds:
        if not caller.sees(bed.ward):
            message = re.sub(rf"\bbed {re.escape(bed.id)}(?![\w-])", _ELSEWHERE, message)
    return message


def _check_on_record(connection: HTTPConnection, kind: str, id_: str) -> None:
    service = service_of(connection)
    with service.store.reading() as db:
        bed = present_beds.bed_of(db, kind, id_)
    if bed and bed not in service.settings.beds_by_id:
        raise OtherWardError(None)
    if bed:
        check_bed(connection, bed)
