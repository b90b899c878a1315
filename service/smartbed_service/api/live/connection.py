"""A WebSocket's life, from its greeting to its closing."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.websockets import WebSocket, WebSocketDisconnect

from smartbed_service.api import audit
from smartbed_service.api.auth.open_sockets import audit_watching
from smartbed_service.api.live import encoding
from smartbed_service.api.live.client import Client, View
from smartbed_service.api.service import Service, service_of

_CLOSE_WITHIN_S = 1.0
_SOUNDING = "sounding"


async def serve(socket: WebSocket, view: View) -> None:
    """Send the view's news until either side ends the connection."""
    service = service_of(socket)
    view = replace(view, visible_wards=socket.user.visible_wards).under(service.settings)
    client = Client(view, socket.user.id)
    # It joins before the store is read, so that nothing falls between the two.
    with service.hub.joined(client):
        _offer_latest_pictures(service, client)
        greeting = await run_in_threadpool(_greeting, service, view)
        client.offer_first([service.hub.heartbeat(view), *greeting])
        await socket.accept()
        client.audit_entry = None if view.wall else audit.entry_of(socket)
        audit_watching(service, [client])
        sending = asyncio.create_task(client.send_forever(socket))
        leaving = asyncio.create_task(_listen_until_gone(socket, client))
        try:
            ends: list[asyncio.Future[Any]] = [sending, leaving, client.ended]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        finally:
            sending.cancel()
            leaving.cancel()
    with suppress(WebSocketDisconnect, TimeoutError):
        if sending.done():
            sending.result()
        if not leaving.done():
            await asyncio.wait_for(socket.close(client.ended.result()), _CLOSE_WITHIN_S)


def _greeting(service: Service, view: View) -> list[str]:
    """How things stand: the open alerts, and the beds' states if they are wanted."""
    settings = service.settings
    beds = view.beds_shown(settings)
    with service.store.reading_if_able() as db:
        states = service.latest.bed_states(db, settings, beds) if view.states else []
        still_open = [a for a in service.latest.open_alerts(db) if view.shows(settings, a.bed)]
    return [
        *(encoding.bed_message(s, settings, view.wall) for s in states),
        *(encoding.alert_message(alert, "open", view.wall) for alert in still_open),
    ]


def _offer_latest_pictures(service: Service, client: Client) -> None:
    settings, view, now = service.settings, client.view, time.monotonic()
    for bed in view.beds_shown(settings) if view.pictures and view.poses else ():
        if snapshot := service.latest.fresh(settings, bed):
            pose = service.hub.poses.with_sites(snapshot, settings)
            client.offer_pose(bed, pose, encoding.picture_record(snapshot), now)


async def _listen_until_gone(socket: WebSocket, client: Client) -> None:
    while (message := await socket.receive())["type"] != "websocket.disconnect":
        if client.view.screen and message.get("text") == _SOUNDING:
            client.note_sounding()
