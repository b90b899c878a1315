"""The page of wards, beds and mats."""

from fastapi import APIRouter, Request, Response

from smartbed_service.api.dependencies import ACTIVITY, UNAUDITED, Caller, CurrentService, Db
from smartbed_service.api.pages.rendering import render
from smartbed_service.api.routes.mats import list_mats
from smartbed_service.api.schemas.registry import Rules
from smartbed_service.store.registry import rule_versions

router = APIRouter()


@router.get("/beds", dependencies=[ACTIVITY, UNAUDITED])
def open_beds_and_mats(
    request: Request, db: Db, service: CurrentService, caller: Caller
) -> Response:
    """The caller's wards with their rules, beds and mats. It names no patient."""
    settings = service.settings
    versions = rule_versions(db)
    rules = {
        ward: Rules.model_validate(versions[ward][-1].rules)
        if versions[ward]
        else Rules(night=None)
        for ward in settings.wards
        if caller.sees(ward)
    }
    return render(
        request,
        "beds.html",
        rules=rules,
        refused_edit=service.stage.file.problem,
        beds=[bed for bed in settings.beds if bed.ward in rules],
        in_file={block.id for block in settings.blocks},
        mats=list_mats(db, settings, caller, request).items,
    )
