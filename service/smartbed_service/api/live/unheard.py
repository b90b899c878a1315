"""Finding the wards in which an alert would reach nobody."""

import time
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
        self._used_bed_of: dict[str, str] = {}
        """For each silent ward that is in use, a bed that shows it."""
        self._read_beds_at = 0.0

    def update(
        self, db: Connection, settings: Settings, sounding: Collection[str], now: float
    ) -> None:
        """Call it every second, with the wards that have a sounding screen on any API process."""
        told = audience.read(db)
        self._silent_since = {
            ward: self._silent_since.get(ward, now)
            for ward in settings.bed_ids_by_ward
            if ward not in sounding and not told.reaches(settings, ward, time.time())
        }
        silent = [ward for ward, at in self._silent_since.items() if now - at >= UNHEARD_AFTER_S]
        if silent and now >= self._read_beds_at:
            self._read_beds_at = now + _READ_BEDS_EVERY_S
            # Reading a bed is slow, so a ward is read whole only if its likeliest bed is free.
            beds, last = settings.bed_ids_by_ward, self._used_bed_of
            likeliest = [last[w] if last.get(w) in beds[w] else beds[w][0] for w in silent]
            used = self._used_beds(db, settings, likeliest)
            rest = [bed for ward in silent if ward not in used for bed in beds[ward]]
            self._used_bed_of = used | self._used_beds(db, settings, rest)
        self.wards = [ward for ward in silent if ward in self._used_bed_of]

    def _used_beds(self, db: Connection, settings: Settings, beds: list[str]) -> dict[str, str]:
        states = self._latest.bed_states(db, settings, beds) if beds else []
        return {state.ward: state.id for state in states if state.is_in_use}
