"""Finding the wards in which an alert would reach nobody."""

import time
from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import Connection

from smartbed_core.settings import Settings
from smartbed_service.api.live.latest import Latest
from smartbed_service.store.messages import audience

UNHEARD_AFTER_S = 60.0
"""Longer than a screen takes to open another page, or to come back after a restart."""
_READ_BEDS_EVERY_S = 10.0


class UnheardWards:
    """Wards with patients that have had neither a sounding screen nor a receiver for a while."""

    def __init__(self, latest: Latest) -> None:
        self.wards: list[str] = []
        self._latest = latest
        self._silent_since: dict[str, float] = {}
        self._in_use: set[str] = set()
        self._read_beds_at = 0.0

    def update(
        self, db: Connection, settings: Settings, sounding: Collection[str], now: float
    ) -> None:
        """Call it every second, with the wards that have a sounding screen on any API process."""
        told, beds_by_ward = audience.read(db), defaultdict(list)
        for bed in settings.beds:
            beds_by_ward[bed.ward].append(bed.id)
        self._silent_since = {
            ward: self._silent_since.get(ward, now)
            for ward in beds_by_ward
            if ward not in sounding and not told.reaches(settings, ward, time.time())
        }
        silent = [ward for ward, at in self._silent_since.items() if now - at >= UNHEARD_AFTER_S]
        if silent and now >= self._read_beds_at:
            self._read_beds_at = now + _READ_BEDS_EVERY_S
            beds = [bed for ward in silent for bed in beds_by_ward[ward]]
            states = self._latest.bed_states(db, settings, beds)
            self._in_use = {state.ward for state in states if state.occupied or state.stay.patient}
        self.wards = [ward for ward in silent if ward in self._in_use]
