"""Bearer tokens and wall displays."""

from datetime import timedelta

from fastapi import APIRouter
from msgspec import structs

from smartbed_service.api.dependencies import ADMINS_ONLY, Changes, CurrentSettings, Db
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.people import (
    Credential,
    Display,
    DisplayChange,
    IssuedToken,
    NewToken,
)
from smartbed_service.store.people import credentials, displays
from smartbed_service.store.people.credentials import Kind, existing_wards, wards_in_words

router = APIRouter(tags=["people"], dependencies=[ADMINS_ONLY])


@router.get("/tokens")
def list_tokens(db: Db) -> Listing[Credential]:
    """The tokens, without their secrets."""
    return Listing[Credential].model_validate({"items": credentials.of_kind(db, Kind.TOKEN)})


@router.post("/tokens", status_code=201)
def create_token(new: NewToken, settings: CurrentSettings, changes: Changes) -> IssuedToken:
    """Make a token."""
    wards = existing_wards(settings, new.wards)
    lifetime = timedelta(days=new.expires_in_days) if new.expires_in_days else None
    with changes.to_people() as db:
        token, secret = credentials.issue(
            db, Kind.TOKEN, new.name, new.role, wards=wards, lifetime=lifetime
        )
        changes.note(detail=f"{token.name}, {token.role}, wards: {wards_in_words(wards)}")
    return IssuedToken.model_validate({**structs.asdict(token), "token": secret})


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(token_id: str, changes: Changes) -> None:
    """End a token, with its open WebSockets."""
    with changes.to_people() as db:
        changes.note(detail=credentials.revoke(db, Kind.TOKEN, token_id).name)


@router.get("/displays")
def list_displays(db: Db) -> Listing[Display]:
    """The browsers that may show the wall display."""
    return Listing[Display].model_validate({"items": displays.all_displays(db)})


@router.patch("/displays/{display_id}")
def name_display(display_id: str, change: DisplayChange, changes: Changes) -> Display:
    """Say where a display hangs."""
    with changes.to_people() as db:
        changes.note(detail=change.place)
        return Display.model_validate(displays.change(db, display_id, place=change.place))


@router.delete("/displays/{display_id}", status_code=204)
def revoke_display(display_id: str, changes: Changes) -> None:
    """Sign a wall display out."""
    with changes.to_people() as db:
        changes.note(detail=f"set up by {credentials.revoke(db, Kind.DISPLAY, display_id).name}")
