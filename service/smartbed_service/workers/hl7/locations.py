"""Which of our beds an HL7 location means."""

import re

from smartbed_core.settings import Settings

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
