"""A WebSocket passes the gate once and then lasts, so each is looked at again every second."""

import time
from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace
from sqlalchemy import Connection

from smartbed_service.api.live.client import Client, View
from smartbed_service.api.service import Service
from smartbed_service.store.people import credentials
from smartbed_service.store.people.credentials import Credential, Kind

NOTE_DISPLAY_EVERY_S = 30


def review_sockets(service: Service, db: Connection) -> list[Client]:
    """Note which displays are on and who sees whom. It gives the clients that must be ended."""
    if not (clients := service.hub.clients):
        return []
    ids = {client.credential_id for client in clients}
    callers = credentials.still_good(db, ids, service.settings.server.sign_out_after)
    ended = []
    for client in clients:
        caller = callers.get(client.credential_id)
        if caller is None or not _may_watch(caller, client.view):
            ended.append(client)
        elif caller.kind is Kind.DISPLAY and (
            time.time() - (caller.last_used_at or 0) > NOTE_DISPLAY_EVERY_S
        ):
            service.audit_writer.mark_used(caller.id)
    audit_watching(service, [client for client in clients if client not in ended])
    return ended


def audit_watching(service: Service, clients: Sequence[Client]) -> None:
    """A page that is left open shows each patient who comes to its beds."""
    settings, stays, now = service.settings, service.stays_by_bed, time.time()

    @cache
    def stays_in(view: View) -> frozenset[str]:
        return frozenset(stay for bed in view.beds_shown(settings) for stay in stays.get(bed, ()))

    for client in clients:
        if entry := client.audit_entry:
            shown = stays_in(client.view)
            service.audit_writer.add_once(replace(entry, time=now, seen_stays=shown), lasting=True)


def _may_watch(caller: Credential, view: View) -> bool:
    if caller.kind is Kind.LOCKED and not view.wall:
        return False
    return all(map(caller.sees, [view.ward] if view.ward else view.visible_wards or ()))
