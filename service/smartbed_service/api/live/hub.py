"""Handing news to the clients that watch its bed. Each message is encoded once, if at all."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial

from smartbed_core.settings import Settings
from smartbed_core.stage import Stage
from smartbed_service.api.health import Health
from smartbed_service.api.live import encoding
from smartbed_service.api.live.client import (
    ENDED_AS_TOO_SLOW,
    ENDED_TO_START_AFRESH,
    Client,
    View,
)
from smartbed_service.api.schemas.status import Problem
from smartbed_service.care.poses.pictures import Snapshot
from smartbed_service.care.records import AlertEvent, BedState

HEARTBEAT_S = 1.0


class Hub:
    """Use it from the event loop only, but for reading `clients`."""

    def __init__(self, stage: Stage, health: Health) -> None:
        self.clients: tuple[Client, ...] = ()
        self.poses = encoding.PoseMessages()
        self._stage = stage
        self._health = health
        self._settings = stage.settings
        self._watchers: dict[str, list[Client]] = {}

    @contextmanager
    def joined(self, client: Client) -> Iterator[None]:
        """Offer the client all news until the block ends."""
        self.clients += (client,)
        self._watchers.clear()
        try:
            yield
        finally:
            self.clients = tuple(other for other in self.clients if other is not client)
            self._watchers.clear()

    def send_poses(self, snapshots: Sequence[Snapshot]) -> None:
        """Offer poses. This is the hot path."""
        now, settings = time.monotonic(), self._stage.settings
        for snapshot in snapshots:
            bed = snapshot.bed
            plain = detailed = ""
            picture = b""
            for client in self._watching(bed):
                if not client.takes_pose(bed, now):
                    continue
                if client.view.pictures:
                    detailed = detailed or self.poses.with_sites(snapshot, settings)
                    picture = picture or encoding.picture_record(snapshot)
                    client.offer_pose(bed, detailed, picture, now)
                else:
                    plain = plain or self.poses.plain(snapshot)
                    client.offer_pose(bed, plain, b"", now)

    def send_alert(self, event: AlertEvent) -> None:
        """Offer a change to an alert."""
        message = cache(partial(encoding.alert_message, event.alert, event.change))
        for client in self._watching(event.alert.bed):
            client.offer_alert(message(client.view.wall))

    def send_state(self, state: BedState) -> None:
        """Offer a bed's state."""
        if state.id not in (settings := self._stage.settings).beds_by_id:
            return
        message = cache(partial(encoding.bed_message, state, settings))
        for client in self._watching(state.id):
            if client.view.states:
                client.offer_latest(("bed", state.id), message(client.view.wall))

    def heartbeat(self, view: View) -> str:
        """The service's status, as this view shows it."""
        status = self._health.status(partial(view.shows, self._stage.settings))
        if problem := _missing_ward(view, self._stage.settings):
            status.problems.append(problem)
        return encoding.status_message(status)

    async def beat_forever(self) -> None:
        """Once a second: send the heartbeat, and cut off clients that are past their deadline."""
        while True:
            await asyncio.sleep(HEARTBEAT_S)
            self._follow_settings()
            self._stage.status.sounding_wards = self._sounding_wards()
            heartbeat, now = cache(self.heartbeat), time.monotonic()
            for client in self.clients:
                if client.is_stalled(now):
                    self._stage.count("websockets_cut_off")
                    client.end(ENDED_AS_TOO_SLOW)
                else:
                    client.offer_latest(("status",), heartbeat(client.view))

    def _watching(self, bed: str) -> list[Client]:
        self._follow_settings()
        if (watchers := self._watchers.get(bed)) is None:
            settings = self._stage.settings
            watchers = [client for client in self.clients if client.view.shows(settings, bed)]
            self._watchers[bed] = watchers
        return watchers

    def _sounding_wards(self) -> frozenset[str]:
        """A screen that has chosen single beds sounds for no whole ward."""
        views = {c.view for c in self.clients if c.sounding and c.view.beds is None}
        wards = self._settings.bed_ids_by_ward
        return frozenset(ward for ward in wards if any(view.has_ward(ward) for view in views))

    def _follow_settings(self) -> None:
        old, new = self._settings, self._stage.settings
        if new is old:
            return
        self._settings = new
        self._watchers.clear()
        for client in self.clients:
            if client.view.under(new) != client.view:
                client.end(ENDED_TO_START_AFRESH)
            for bed in old.beds_by_id if client.view.states else ():
                stays = bed in new.beds_by_id and client.view.shows(new, bed)
                if client.view.shows(old, bed) and not stays:
                    client.offer_latest(("bed", bed), encoding.bed_removed_message(bed))


def _missing_ward(view: View, settings: Settings) -> Problem | None:
    if view.visible_wards is None:
        gone = f"There is no ward {view.lost_ward} any more, so this screen has every ward."
    elif any(view.may_see(bed.ward) for bed in settings.beds):
        gone = f"{view.lost_ward} is not open to this screen, so it has its own wards."
    else:
        message = "This screen has no ward that exists, so no alert can reach it. Ask an admin."
        return Problem(code="no_wards", message=message)
    return Problem(code="ward_gone", message=gone) if view.lost_ward else None
