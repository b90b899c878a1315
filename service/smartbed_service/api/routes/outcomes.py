"""A stay's turns, shear, wounds, risk scores and unaided movement."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from smartbed_service.actions.reporting import outcomes
from smartbed_service.actions.reporting.dates import ward_zone
from smartbed_service.api.dependencies import CurrentSettings, Db
from smartbed_service.api.queries import Span, known_stay
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.outcomes import (
    RiskScore,
    ShearPeriod,
    TurnOutcome,
    UnaidedDay,
    Wound,
)

router = APIRouter(prefix="/stays/{stay}", tags=["history"], dependencies=[Depends(known_stay)])


@router.get("/turns")
def list_turns(stay: str, db: Db, settings: CurrentSettings, span: Span) -> Listing[TurnOutcome]:
    """The sensed turns, oldest first, each with whether it worked."""
    found = outcomes.turns(db, settings, stay, **span)
    return Listing[TurnOutcome].model_validate({"items": found})


@router.get("/shear")
def list_shear(stay: str, db: Db, settings: CurrentSettings, span: Span) -> Listing[ShearPeriod]:
    """The bed head's angles, lasting time outside the plan's limits, and slides, oldest first."""
    found = outcomes.shear(db, settings, stay, **span)
    return Listing[ShearPeriod].model_validate({"items": found})


@router.get("/wounds")
def list_wounds(stay: str, db: Db) -> Listing[Wound]:
    """Wounds in the order of finding, healed ones too."""
    return Listing[Wound].model_validate({"items": outcomes.assessments(db, stay)[0]})


@router.get("/risk-scores")
def list_risk_scores(stay: str, db: Db) -> Listing[RiskScore]:
    """Risk scores, oldest first."""
    return Listing[RiskScore].model_validate({"items": outcomes.assessments(db, stay)[1]})


@router.get("/unaided")
def list_unaided_days(
    stay: str, db: Db, settings: CurrentSettings, days: Annotated[int, Query(ge=1, le=92)] = 7
) -> Listing[UnaidedDay]:
    """How much the patient moved unaided on each of the stay's last days."""
    found = outcomes.unaided(db, settings, stay, ward_zone(settings), days)
    return Listing[UnaidedDay].model_validate({"items": found})
