"""A WebSocket passes the gate once and then lasts, so each is looked at again every second."""

import time

from sqlalchemy import Connection

from smartbed_service.api.live.client import Client
from smartbed_service.api.service import Service
from smartbed_service.store.people import credentials
from smartbed_service.store.people.credentials import Kind

NOTE_DISPLAY_EVERY_S = 30


def review_sockets(service: Service, db: Connection) -> list[Client]:
    """Note which displays are on, and give the clients that may listen no longer."""
    if not (clients := service.hub.clients):
        return []
    ids = {client.credential_id for client in clients}
    callers = credentials.still_good(db, ids, service.settings.server.sign_out_after)
    ended = []
    for client in clients:
        caller = callers.get(client.credential_id)
        if caller is None or (caller.kind is Kind.LOCKED and not client.view.wall):
            ended.append(client)
        elif caller.kind is Kind.DISPLAY and (
            time.time() - (caller.last_used_at or 0) > NOTE_DISPLAY_EVERY_S
        ):
            service.audit_writer.mark_used(caller.id)
    return ended
