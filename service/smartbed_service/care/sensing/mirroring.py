"""Putting right what a mat sensed while it was taken to lie the other way up."""

from msgspec.structs import replace

from smartbed_core.sites import mirrored_mask
from smartbed_service.care.records import AnyStretch
from smartbed_service.care.sensing.sensor import MatRecord


def mirrored_from(record: MatRecord, since: float) -> MatRecord:
    """The record's stretches that last beyond that time, with left and right swapped."""
    stretches = [
        replace(_rolled_back(each), posture=each.posture.mirrored)
        for each in record.stretches
        if each.end > since
    ]
    sites = [
        replace(
            _rolled_back(each), loaded=mirrored_mask(each.loaded), unseen=mirrored_mask(each.unseen)
        )
        for each in record.sites
        if each.end > since
    ]
    return MatRecord(record.state, stretches, sites)


def _rolled_back(stretch: AnyStretch) -> AnyStretch:
    return replace(stretch, roll_deg=stretch.roll_deg and -stretch.roll_deg)
