"""Setting up wards and beds, and each ward's rules."""

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError

from smartbed_core.errors import reason_of
from smartbed_core.settings.beds import Bed
from smartbed_service.actions import board, registry
from smartbed_service.api.audit_words import rules_in_words
from smartbed_service.api.dependencies import (
    ADMINS_ONLY,
    UNAUDITED,
    Caller,
    Changes,
    CurrentSettings,
    Db,
)
from smartbed_service.api.preconditions import check_if_match, with_etag
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.registry import (
    AddedBed,
    BedChange,
    BedIn,
    PresentRules,
    RulesIn,
    RulesVersion,
    Ward,
    WardIn,
)
from smartbed_service.care.errors import InvalidError, NotFoundError
from smartbed_service.store.clock import clock_of
from smartbed_service.store.people import present_beds
from smartbed_service.store.registry import rule_versions

router = APIRouter(tags=["wards and beds"])


@router.get("/wards", dependencies=[UNAUDITED])
def list_wards(db: Db, settings: CurrentSettings, caller: Caller) -> Listing[Ward]:
    """Every ward, in the order of the settings."""
    taken, free = (
        present_beds.beds_with_patients(db),
        {ward: list[str]() for ward in settings.wards},
    )
    for bed in settings.beds:
        free[bed.ward].extend([] if bed.id in taken else [bed.id])
    wards = [Ward(name=ward, yours=caller.sees(ward), free_beds=free[ward]) for ward in free]
    return Listing[Ward](items=wards)


@router.post("/wards", status_code=201, dependencies=[ADMINS_ONLY])
def add_ward(ward: WardIn, changes: Changes) -> WardIn:
    """Add a ward."""
    with changes.to_care() as act:
        registry.add_ward(act, ward.name)
        changes.note(detail=ward.name)
    return ward


@router.get("/wards/{ward:path}/rules", dependencies=[UNAUDITED])
def list_ward_rules(
    response: Response, ward: str, db: Db, settings: CurrentSettings
) -> Listing[RulesVersion]:
    """Every version of the ward's own rules, oldest first. With none, the settings file's hold."""
    if ward not in settings.wards:
        raise NotFoundError("there is no such ward")
    versions = rule_versions(db)[ward]
    with_etag(response, PresentRules.of(versions))
    return Listing[RulesVersion].model_validate({"items": clock_of(db).shown(versions)})


@router.put("/wards/{ward:path}/rules", dependencies=[ADMINS_ONLY])
def change_ward_rules(
    request: Request, ward: str, rules: RulesIn, changes: Changes
) -> RulesVersion:
    """Give the ward these rules from now on. No earlier hour's figures change."""
    with changes.to_care() as act:
        check_if_match(request, PresentRules.of(rule_versions(act.db)[ward]))
        version = registry.change_rules(act, ward, rules.record())
        changes.note(detail=f"{ward}: {rules_in_words(version.rules)}")
    return RulesVersion.model_validate(version)


@router.patch("/wards/{ward:path}", dependencies=[ADMINS_ONLY])
def rename_ward(ward: str, new: WardIn, changes: Changes) -> WardIn:
    """Rename a ward. Its beds, rules, staff, displays and added receivers follow."""
    with changes.to_care() as act:
        registry.rename_ward(act, ward, new.name)
        changes.note(detail=f"{ward} to {new.name}")
    return new


@router.delete("/wards/{ward:path}", status_code=204, dependencies=[ADMINS_ONLY])
def retire_ward(ward: str, changes: Changes) -> None:
    """Retire a ward that has no beds."""
    with changes.to_care() as act:
        registry.retire_ward(act, ward)


@router.post("/beds", status_code=201, dependencies=[ADMINS_ONLY])
def add_bed(bed: BedIn, changes: Changes) -> AddedBed:
    """Add a bed with no mat."""
    with changes.to_care() as act:
        added = registry.add_bed(act, bed)
        changes.note(bed=added.id, detail=f"in {added.ward}")
    return AddedBed.model_validate(added)


@router.patch("/beds/{bed}", dependencies=[ADMINS_ONLY])
def change_bed(request: Request, bed: str, change: BedChange, changes: Changes) -> AddedBed:
    """Rename a bed, or move it to another ward. Its patient and its history go with it."""
    with changes.to_care() as act:
        old = AddedBed.model_validate(board.bed_settings(act.settings, bed))
        check_if_match(request, old)
        try:
            changed = Bed(id=change.id or bed, ward=change.ward or old.ward)
        except ValidationError as error:
            raise InvalidError(reason_of(error.errors()[0])) from None
        changed = registry.change_bed(act, bed, changed)
        changes.note(detail=f"now bed {changed.id}, in {changed.ward}")
    return AddedBed.model_validate(changed)


@router.delete("/beds/{bed}", status_code=204, dependencies=[ADMINS_ONLY])
def retire_bed(bed: str, changes: Changes) -> None:
    """Retire a bed that has no patient. Its history is kept."""
    with changes.to_care() as act:
        registry.retire_bed(act, bed)
