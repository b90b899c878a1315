"""The Idempotency-Key header: a repeated POST gets the first answer and changes nothing.

The key is stored in the transaction of the change, so of two requests that race only one commits.
An answer may hold a new token, and a request a password. So both are stored under a key that comes
from the caller's own secret, which the database does not have.
"""

import asyncio
import base64
import hmac
import time
from contextlib import suppress
from dataclasses import dataclass

from cryptography.fernet import Fernet
from msgspec import msgpack
from sqlalchemy import Connection
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from smartbed_core.errors import StoreError
from smartbed_service.api import audit
from smartbed_service.api.service import service_of
from smartbed_service.store import Store
from smartbed_service.store.people import requests
from smartbed_service.store.people.credentials import digest
from smartbed_service.store.people.requests import StoredRequest

HEADER = "Idempotency-Key"
LONGEST_KEY = 255

_IN_SCOPE = "smartbed.keyed_request"
_WAIT_FOR_ANSWER_S = 5.0
_LOOK_EVERY_S = 0.05


@dataclass
class _KeyedRequest:
    store: Store
    key_digest: str
    own: StoredRequest
    cipher: Fernet
    has_key: bool = False

    def first(self) -> StoredRequest | None:
        with self.store.reading() as db:
            return requests.find(db, self.key_digest)

    def keep(self, answer: list[Message]) -> None:
        # The change is made, and its caller must hear so even if a repeat cannot.
        with suppress(StoreError), self.store.writing() as db:
            requests.set_answer(db, self.key_digest, self.cipher.encrypt(msgpack.encode(answer)))


class Idempotency:
    """Answers a repeated POST. The route's transaction must call `take_key`."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app = app
        self._prefix = prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_post = scope.get("method") == "POST" and scope["path"].startswith(self._prefix)
        if not (is_post and HEADER in (request := Request(scope, receive)).headers):
            await self._app(scope, receive, send)
            return
        keyed = scope[_IN_SCOPE] = _keyed(request, await request.body())
        answer = await _first_answer(request, keyed)
        if answer is None:
            answer = await self._route_answer(request)
            if keyed.has_key and answer[0]["status"] < 300:
                await run_in_threadpool(keyed.keep, answer)
            else:
                # It may have been refused only because its twin got there first.
                answer = await _first_answer(request, keyed) or answer
        for message in answer:
            await send(message)

    async def _route_answer(self, request: Request) -> list[Message]:
        unread: list[Message] = [{"type": "http.request", "body": await request.body()}]
        answer: list[Message] = []

        async def receive() -> Message:
            return unread.pop() if unread else await request.receive()

        async def send(message: Message) -> None:
            answer.append(message)

        await self._app(request.scope, receive, send)
        return answer


def take_key(connection: HTTPConnection, db: Connection) -> None:
    """Store the request's key, if it has one, in the transaction of its change."""
    keyed: _KeyedRequest | None = connection.scope.get(_IN_SCOPE)
    if keyed and not keyed.has_key:
        keyed.has_key = requests.add(db, keyed.key_digest, keyed.own)
        if not keyed.has_key:
            raise _saved_already()


def _keyed(request: Request, body: bytes) -> _KeyedRequest:
    key, caller = request.headers[HEADER], request.user
    if not 0 < len(key) <= LONGEST_KEY:
        raise HTTPException(400, f"an {HEADER} needs 1 to {LONGEST_KEY} characters")

    def signed(*parts: object) -> bytes:
        return hmac.digest(request.auth.encode(), msgpack.encode(parts), "sha256")

    fingerprint = signed("request", request.scope["path"], request.scope["query_string"], body)
    return _KeyedRequest(
        service_of(request).store,
        digest(f"{caller.user_id or caller.id} {key}"),
        StoredRequest(caller.id, fingerprint.hex(), None),
        Fernet(base64.urlsafe_b64encode(signed("answer", key))),
    )


async def _first_answer(request: Request, keyed: _KeyedRequest) -> list[Message] | None:
    """The answer to the request that has used this key, or None if none has."""
    deadline = time.monotonic() + _WAIT_FOR_ANSWER_S
    while first := await run_in_threadpool(keyed.first):
        if first.credential_id != keyed.own.credential_id:
            raise _saved_already()
        if first.fingerprint != keyed.own.fingerprint:
            raise HTTPException(
                422,
                f"this {HEADER} came with another request, which was saved; "
                "look at what was saved before you send this one with a new key",
            )
        if first.encrypted_answer:
            audit.skip(request)
            return msgpack.decode(keyed.cipher.decrypt(first.encrypted_answer), type=list[Message])
        if time.monotonic() > deadline:
            raise _saved_already()
        await asyncio.sleep(_LOOK_EVERY_S)
    return None


def _saved_already() -> HTTPException:
    return HTTPException(409, "this was saved the first time that it was sent")
