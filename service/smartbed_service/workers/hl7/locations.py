"""Which of our beds an HL7 location means."""

import re

from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_service.store.messages import questions
from smartbed_service.workers.hl7.faults import AdtError, Fault
from smartbed_service.workers.hl7.identity import share_a_name
from smartbed_service.workers.hl7.message import Adt, Place

_LONGEST_NAME = 200
_MOST_NAMES_SHOWN = 5
# Every ward has a bed "1", "2B" or "A3", and a feed covers the whole hospital.
_COULD_BE_ANYWHERE = re.compile(r"(bed\W?)?[a-z]?\d*[a-z]?")


def bed_at(location: str, settings: Settings) -> str | None:
    """The bed at `point of care^room^bed`, or None if it is not one that we monitor."""
    if named := settings.integrations.hl7.locations:
        bed = named.get(location)
        return bed if bed in settings.beds_by_id else None
    parts = location.casefold().split("^")
    ward, label = parts[0], parts[-1]
    joined = "-".join(filter(None, parts))
    beds = {bed.id.casefold(): bed for bed in settings.beds}
    if joined in beds and not _COULD_BE_ANYWHERE.fullmatch(joined):
        return beds[joined].id
    if len(parts) == 3 and (found := beds.get(label)):
        in_our_ward = found.ward.casefold() == ward
        if in_our_ward or not _COULD_BE_ANYWHERE.fullmatch(label):
            return found.id
    return None


class Hospital:
    """Our beds, where another hospital on the same feed may have wards of the same names."""

    def __init__(self, db: Connection, settings: Settings) -> None:
        self._db = db
        self._settings = settings
        self._is_named = bool(settings.integrations.hl7.facility)
        self.names = list(settings.integrations.hl7.facility) or questions.facilities(db)
        """Those in the settings, or else every one that has been seen."""

    def note(self, adt: Adt) -> None:
        """Remember in which facilities a message puts beds of ours."""
        for place in () if self._is_named else (visit.place for visit in adt.visits):
            is_new = place.facility and not share_a_name(self.names, place.facility)
            if is_new and bed_at(place.location, self._settings):
                self.names.append(place.facility[0].replace("\0", "")[:_LONGEST_NAME])
                questions.add_facility(self._db, self.names[-1])

    def bed(self, place: Place) -> str | None:
        """The bed at a place, or None if it is not one that we monitor."""
        if place.facility and self._is_named and not share_a_name(self.names, place.facility):
            return None
        return bed_at(place.location, self._settings)

    def check(self, place: Place) -> None:
        """Refuse a place that is ours or another hospital's, when nothing says which."""
        if not self._is_named and len(self.names) > 1 and place.facility and self.bed(place):
            raise AdtError(
                Fault.CONFLICT,
                "integrations.hl7.facility is not set, and more than one facility has such a bed: "
                f"{', '.join(sorted(self.names)[:_MOST_NAMES_SHOWN])}",
            )
