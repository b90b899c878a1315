"""Single sign-on: OpenID Connect's code flow, with PKCE."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from starlette.exceptions import HTTPException

from smartbed_core.settings.server import OidcSettings, Role
from smartbed_service.store.people.credentials import Wards, digest

log = logging.getLogger(__name__)

_ROUNDING_S = 2


class Identity(NamedTuple):
    """Whom the provider vouches for."""

    subject: str
    name: str
    role: Role | None
    wards: Wards
    groups_left_out: bool
    id_token: str


class Provider:
    """The state, the nonce and the PKCE verifier all come from one secret in the browser's cookie,
    so any API process can finish a sign-in that another began."""

    def __init__(self, settings: OidcSettings) -> None:
        self._settings = settings
        self._client: Any = OAuth().register(
            "provider",
            client_id=settings.client_id,
            client_secret=settings.client_secret and settings.client_secret.get_secret_value(),
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"scope": " ".join(settings.scopes), "code_challenge_method": "S256"},
        )

    async def sign_in_url(self, secret: str, callback: str) -> str:
        """Where to send the browser."""
        with _asking_provider():
            request = await self._client.create_authorization_url(
                callback,
                state=digest(f"state:{secret}"),
                nonce=digest(f"nonce:{secret}"),
                code_verifier=secret,
                # Browsers on a ward are shared, so the provider must ask who this is.
                prompt="login",
                max_age="0",
            )
        return str(request["url"])

    async def sign_out_url(self, id_token: str, callback: str, state: str) -> str | None:
        """Where the browser ends its sign-in at the provider, if that has such a place."""
        with _asking_provider():
            if "end_session_endpoint" not in await self._client.load_server_metadata():
                return None
            request = await self._client.create_logout_url(
                callback, id_token, state, client_id=self._settings.client_id
            )
        return str(request["url"])

    async def identify(
        self, secret: str, callback: str, state: str, code: str, took_s: float
    ) -> Identity:
        """Trade the code that the browser has brought back, after `took_s`, for an identity."""
        if not (secret and code and state == digest(f"state:{secret}")):
            raise HTTPException(400, "That sign-in was refused, or did not start here. Try again.")
        with _asking_provider():
            client = self._client
            token = await client.fetch_access_token(callback, code=code, code_verifier=secret)
            claims = await client.parse_id_token(token, nonce=digest(f"nonce:{secret}"))
            if claims is None:
                raise ValueError("it gave no ID token; the scopes must include openid")
            # Both times are the provider's, so its clock may differ from ours.
            if claims["iat"] - claims.get("auth_time", 0) > took_s + _ROUNDING_S:
                raise ValueError("its ID token has no auth_time that shows a new sign-in")
            # Some providers give groups only when asked.
            if self._role(claims) is None and client.server_metadata.get("userinfo_endpoint"):
                claims = {**await client.userinfo(token={**token, "userinfo": claims}), **claims}
        names = (claims.get(key) for key in ("name", "preferred_username", "email", "sub"))
        name = "".join(filter(str.isprintable, str(next(filter(None, names)))))
        subject, role = f"{claims['iss']} {claims['sub']}", self._role(claims)
        # Entra ID gives one of these in place of a list of over 200 groups.
        elsewhere = self._settings.groups_claim in (claims.get("_claim_names") or ())
        left_out = role is None and (elsewhere or bool(claims.get("hasgroups")))
        return Identity(subject, name, role, self._wards(claims), left_out, token["id_token"])

    def _role(self, claims: Mapping[str, Any]) -> Role | None:
        groups = self._groups(claims)
        roles = [role for group, role in self._settings.roles.items() if group in groups]
        return max(roles, key=lambda role: role.rank, default=None)

    def _wards(self, claims: Mapping[str, Any]) -> Wards:
        if (by_group := self._settings.wards) is None:
            return None
        groups = self._groups(claims)
        return tuple(ward for group in by_group if group in groups for ward in by_group[group])

    def _groups(self, claims: Mapping[str, Any]) -> list[Any]:
        groups = claims.get(self._settings.groups_claim)
        return groups if isinstance(groups, list) else [groups]


@contextmanager
def _asking_provider() -> Iterator[None]:
    try:
        yield
    except (httpx2.HTTPError, AuthlibBaseError, ValueError, RuntimeError) as error:
        log.error("Single sign-on failed: %r", error)
        raise HTTPException(503, "Single sign-on failed. The service's log says why.") from error
