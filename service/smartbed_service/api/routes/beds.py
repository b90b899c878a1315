"""Beds as they are now."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from sqlalchemy import Connection

from smartbed_service.api import audit
from smartbed_service.api.dependencies import Caller, CurrentService, Db, DbIfAble
from smartbed_service.api.queries import ChosenBeds, audit_bed, number_in
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.beds import Bed
from smartbed_service.api.schemas.poses import BodyMap, pose_json
from smartbed_service.api.service import Service
from smartbed_service.store.beds import stays_and_mats
from smartbed_service.store.connecting.transactions import DatabaseAwayError
from smartbed_service.store.people.credentials import Credential
from smartbed_service.store.people.my_patients import my_beds

router = APIRouter(prefix="/beds", tags=["beds"])


@router.get("")
def list_beds(
    request: Request,
    db: DbIfAble,
    service: CurrentService,
    caller: Caller,
    beds: ChosenBeds,
    cursor: str | None = None,
    limit: Annotated[int | None, Query(ge=1, description="With none, all in one page.")] = None,
) -> Listing[Bed]:
    """Beds, in the order of the settings."""
    first = number_in(cursor or None) or 0
    end = first + (limit or len(beds))
    items = _described(request, db, service, caller, beds[first:end])
    return Listing[Bed](items=items, next=str(end) if end < len(beds) else None)


@router.get("/{bed}", dependencies=[Depends(audit_bed)])
def read_bed(
    request: Request, bed: str, db: DbIfAble, service: CurrentService, caller: Caller
) -> Bed:
    """One bed."""
    return _described(request, db, service, caller, [bed])[0]


@router.get("/{bed}/body-map", dependencies=[Depends(audit_bed)])
def read_body_map(bed: str, db: Db, service: CurrentService) -> BodyMap | None:
    """The model's estimates of the body now. It is null with no live, readable body."""
    snapshot = service.latest.mapped(service.settings, bed)
    if not snapshot or stays_and_mats(db, [bed]).get(bed) != (snapshot.stay_id, snapshot.mat):
        return None
    block = service.settings.mats_by_id.get(snapshot.mat)
    return BodyMap.of(snapshot, block.mat.grid) if block else None


def _described(
    request: Request,
    db: Connection | None,
    service: Service,
    caller: Credential,
    beds: Sequence[str],
) -> list[Bed]:
    settings = service.settings
    mine = my_beds(db, caller.user_id) if db else set()
    described = []
    for state in service.latest.bed_states(db, settings, beds):
        snapshot = service.latest.of_stay(db, state.id, state.stay.id)
        pose = snapshot and pose_json(snapshot)
        described.append(Bed.of(state, settings, pose=pose, mine=state.id in mine))
    if len(described) < len(beds):
        raise DatabaseAwayError("the database is away, and care has not told of every bed")
    discharged = [bed.last_discharge.stay_id for bed in described if bed.last_discharge]
    stays = (stay for bed in described for stay in (bed.stay, bed.not_moved) if stay)
    audit.note_seen(request, [*(stay.id for stay in stays), *discharged])
    return described
