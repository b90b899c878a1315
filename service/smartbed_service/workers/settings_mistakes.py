"""Settings that name a ward or a bed that is not there.

They are reported and not refused: beds come and go while the service runs, and a stale name must
not keep it from starting again.
"""

from collections.abc import Iterator

from smartbed_core.settings import Settings


def mistakes_in(settings: Settings) -> Iterator[str]:
    """A sentence for each such name."""
    wards = {bed.ward for bed in settings.beds}
    for name, route in settings.integrations.receivers.items():
        for ward in route.wards or ():
            if ward not in wards:
                yield f"integrations.receivers.{name}.wards: no bed is in the ward {ward!r}"
    for location, bed in settings.integrations.hl7.locations.items():
        if bed not in settings.beds_by_id:
            yield f"integrations.hl7.locations: {location!r} names {bed!r}, which is no bed"
