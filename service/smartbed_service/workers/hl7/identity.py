"""Whether a message is about the patient of a stay, and about the visit of that stay."""

import re
from collections.abc import Collection, Iterable
from enum import Enum, auto

from smartbed_service.care.records import Patient
from smartbed_service.workers.hl7.message import RecordNumber, Visit

# Of HL7 table 0004: outpatient, recurring, preadmit, and the two that are no visit at all.
_CLASSES_WITHOUT_A_BED = ("O", "R", "P", "C", "N")
_ENDS_A_VISIT = ("A03", "A11")


class Match(Enum):
    """Only a person can settle `UNSURE`."""

    YES = auto()
    NO = auto()
    UNSURE = auto()


def share_a_name(some: Iterable[str], others: Iterable[str]) -> bool:
    """Whether two authorities or facilities are one."""
    return not {name.casefold() for name in some if name}.isdisjoint(map(str.casefold, others))


def has_no_bed(visit: Visit) -> bool:
    """Whether the patient only comes and goes on this visit."""
    return visit.patient_class in _CLASSES_WITHOUT_A_BED


def same_patient(
    patient: Patient,
    number: RecordNumber,
    visit: Visit,
    *,
    names_their_bed: bool,
    sender: str,
    our_hospital: Collection[str],
) -> Match:
    """The record number is theirs, but another hospital may have given it to somebody else."""
    same_name = _is_same_name(patient.name, visit.name)
    if patient.authority and number.authority:
        if share_a_name([patient.authority], number.authority):
            return Match.YES
        return Match.UNSURE if names_their_bed and same_name else Match.NO
    if names_their_bed or same_name:
        return Match.YES
    if patient.authority:
        is_ours = share_a_name([patient.authority], [sender, *visit.place.facility])
    elif number.authority:
        is_ours = share_a_name(number.authority, our_hospital)
    else:
        is_ours = not visit.place.facility or share_a_name(visit.place.facility, our_hospital)
    return Match.YES if is_ours else Match.UNSURE


def same_visit(patient: Patient, visit: Visit, event: str, *, names_their_bed: bool) -> Match:
    """An inpatient can have other visits meanwhile, such as one to X-ray."""
    # A07 gives the class that the patient has after it.
    is_elsewhere = has_no_bed(visit) and not names_their_bed and event != "A07"
    if patient.visit_number and visit.number:
        if patient.visit_number not in (visit.number, visit.prior_number):
            return Match.NO if is_elsewhere else Match.UNSURE
        return Match.UNSURE if is_elsewhere and event in _ENDS_A_VISIT else Match.YES
    if is_elsewhere:
        return Match.NO
    left = visit.place if event in _ENDS_A_VISIT else visit.prior_place
    return Match.UNSURE if left.location and not names_their_bed else Match.YES


def _is_same_name(one: str, other: str) -> bool:
    """In any order and case, and with or without a middle name."""
    shorter, longer = sorted((set(re.findall(r"\w+", n.casefold())) for n in (one, other)), key=len)
    return len(shorter) >= min(2, len(longer)) > 0 and shorter <= longer
