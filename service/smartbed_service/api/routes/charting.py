"""Charting and pauses."""

from fastapi import APIRouter

from smartbed_service.actions import charting, pausing
from smartbed_service.api.audit_words import entry_in_words
from smartbed_service.api.dependencies import NURSES_ONLY, Changes
from smartbed_service.api.schemas.actions import (
    Charting,
    Correction,
    Dated,
    PauseCorrection,
    PauseIn,
)
from smartbed_service.api.schemas.care import ChartedEvent, Pause

router = APIRouter(tags=["charting"], dependencies=[NURSES_ONLY])


@router.post("/stays/{stay}/charted", status_code=201)
def chart(stay: str, entry: Charting, changes: Changes) -> ChartedEvent:
    """Record something that staff did or found, such as a turn or a skin check."""
    with changes.to_care() as act:
        event = charting.chart(act, stay, **entry.given())
        changes.note(bed=event.bed, stay_id=event.stay_id, detail=entry_in_words(event))
    return ChartedEvent.model_validate(event)


@router.post("/charted/{entry}/correct", status_code=201)
def correct_charting(entry: str, correction: Correction, changes: Changes) -> ChartedEvent:
    """Append a correction. The first entry stays, marked as corrected."""
    with changes.to_care() as act:
        event = charting.correct(act, entry, **correction.given())
        changes.note(bed=event.bed, stay_id=event.stay_id, detail=entry_in_words(event))
    return ChartedEvent.model_validate(event)


@router.post("/stays/{stay}/pause", status_code=201)
def pause(stay: str, wanted: PauseIn, changes: Changes) -> Pause:
    """Silence the patient's alerts for a time. The clocks go on."""
    with changes.to_care() as act:
        started = pausing.pause(act, stay, **wanted.model_dump())
        changes.note(bed=act.stay(stay).bed, stay_id=started.stay_id, detail=wanted.reason)
    return Pause.model_validate(started)


@router.post("/pauses/{pause}/correct", status_code=201)
def correct_pause(pause: str, correction: PauseCorrection, changes: Changes) -> Pause:
    """Append a correction. The first pause stays, marked as corrected."""
    with changes.to_care() as act:
        new = pausing.correct_pause(act, pause, **correction.model_dump(exclude_unset=True))
        changes.note(bed=act.stay(new.stay_id).bed, stay_id=new.stay_id)
    return Pause.model_validate(new)


@router.post("/stays/{stay}/resume")
def resume(stay: str, changes: Changes, when: Dated | None = None) -> Pause:
    """End a pause early."""
    with changes.to_care() as act:
        ended = pausing.resume(act, stay, when.time if when else None)
        changes.note(bed=act.stay(stay).bed, stay_id=ended.stay_id)
    return Pause.model_validate(ended)
