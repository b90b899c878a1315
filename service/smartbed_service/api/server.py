"""The `serve` stage."""

import asyncio
import logging
import os
import socket
import threading
import warnings
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress

import uvicorn
from pydantic.warnings import UnsupportedFieldAttributeWarning

from smartbed_core.errors import SmartbedError, StoreError
from smartbed_core.settings.server import ServerSettings
from smartbed_core.stage import Stage
from smartbed_service.api.app import create_app
from smartbed_service.api.auth.links import setup_link
from smartbed_service.api.live.client import DEADLINE_S
from smartbed_service.api.live.listening import NewsListener
from smartbed_service.api.live.protocol import JoiningProtocol
from smartbed_service.api.service import Service
from smartbed_service.store.connecting.database import lazy_store

log = logging.getLogger(__name__)

_LOOK_EVERY_S = 0.5
_FIRST_ADMIN_WAIT_S = 2.0
_BACKLOG = 2048
_TCP_OPTIONS = {
    # Else the kernel would queue megabytes of old poses for a client, and hide that it is slow.
    "TCP_NOTSENT_LOWAT": 64 * 1024,
    # Closing a socket waits for its unsent data, which a stalled client would never take.
    "TCP_USER_TIMEOUT": int(2 * DEADLINE_S * 1000),
}

# FastAPI causes this warning as it builds a route on first use, and hides it with catch_warnings,
# which another thread can undo.
warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)


def run(stage: Stage) -> None:
    """Serve until the stage stops. It blocks, and need not be on the main thread."""
    settings = stage.settings
    with closing(_bind(settings.server)) as listener, closing(lazy_store(settings)) as store:
        # A database that is away must not keep screens from sounding. A wrong one is refused.
        with store.reading_if_able() as db:
            if db is None:
                log.error("The database does not answer. Until it does, staff can only watch")
        service = Service(stage, store)
        server = uvicorn.Server(_config(service))
        log.info("Serving on %s", settings.server.url)
        runner = asyncio.Runner(loop_factory=server.config.get_loop_factory())
        with closing(service.remembered), runner:
            _run_threads(service, server, listener, runner.get_loop())


def _run_threads(
    service: Service,
    server: uvicorn.Server,
    listener: socket.socket,
    loop: asyncio.AbstractEventLoop,
) -> None:
    """Each part that can block has a thread. If one fails they all end, and its error is raised."""
    stage, news = service.stage, NewsListener(service, loop)
    ending, served = threading.Event(), threading.Event()
    with ThreadPoolExecutor(6, "api") as pool:
        wait([pool.submit(_offer_first_admin, service, ending)], _FIRST_ADMIN_WAIT_S)
        serving = pool.submit(loop.run_until_complete, _serve(service, server, listener))
        parts = [serving, pool.submit(news.listen, ending), pool.submit(news.poll, ending)]
        parts.append(pool.submit(service.remembered.run, ending))
        # The audit writer outlasts the last request.
        parts.append(pool.submit(service.audit_writer.run, served))
        try:
            while stage.running() and not any(part.done() for part in parts):
                service.health.read_roster()
                stage.stop.wait(_LOOK_EVERY_S)
                # If the event loop hangs, this loop must too, so that the stage is replaced.
                answer: Future[None] = Future()
                loop.call_soon_threadsafe(answer.set_result, None)
                wait([answer, serving], return_when=FIRST_COMPLETED)
        finally:
            server.should_exit = True
            ending.set()
            wait([serving])
            served.set()
    for part in parts:
        part.result()


def _offer_first_admin(service: Service, stop: threading.Event) -> None:
    """Log the link, if one is needed, once the database answers."""
    while not stop.is_set():
        with suppress(StoreError):
            if link := setup_link(service.store, service.settings):
                log.warning("There is no admin yet. To make one, open %s", link)
            return
        stop.wait(_LOOK_EVERY_S)


async def _serve(service: Service, server: uvicorn.Server, listener: socket.socket) -> None:
    async with asyncio.TaskGroup() as tasks:
        heartbeat = tasks.create_task(service.hub.beat_forever())
        await server.serve([listener])
        heartbeat.cancel()


def _bind(settings: ServerSettings) -> socket.socket:
    host, port = settings.host, settings.port
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise SmartbedError(
            f"cannot listen on {host}:{port}: {reason.lower()}; change server.host or server.port"
        ) from error
    for name, value in _TCP_OPTIONS.items():
        if hasattr(socket, name):
            listener.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return listener


def _config(service: Service) -> uvicorn.Config:
    return uvicorn.Config(
        create_app(service),
        lifespan="off",
        log_config=None,
        # Below this level uvicorn logs URLs, which hold sign-in codes and FHIR searches.
        log_level="warning",
        access_log=False,
        server_header=False,
        forwarded_allow_ips=[str(network) for network in service.settings.server.trusted_proxies],
        ws=JoiningProtocol,
        ws_per_message_deflate=False,
        ws_max_size=4096,
        timeout_graceful_shutdown=2,
    )
