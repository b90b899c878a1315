"""The `[server]` table."""

from datetime import timedelta
from enum import StrEnum
from ipaddress import ip_address, ip_network

from pydantic import Field, HttpUrl, IPvAnyNetwork, SecretStr, field_validator

from smartbed_core.settings.base import LongDuration, Section

_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")


class Role(StrEnum):
    """What somebody may do. Each role may do all that the ones before it may."""

    VIEWER = "viewer"
    NURSE = "nurse"
    ADMIN = "admin"

    @property
    def rank(self) -> int:
        """A number that is higher for a role that may do more."""
        return list(Role).index(self)


class OidcSettings(Section):
    """Single sign-on through the hospital's OpenID Connect provider."""

    issuer: str
    client_id: str
    client_secret: SecretStr | None = None
    roles: dict[str, Role] = Field(min_length=1)
    """The role of each of the provider's groups. Somebody in none of them cannot sign in."""
    wards: dict[str, tuple[str, ...]] | None = None
    """The wards of each group. Without it, an admin chooses each person's wards."""
    groups_claim: str = "groups"
    scopes: tuple[str, ...] = ("openid", "profile", "email")
    label: str = "Sign in with your hospital account"

    @field_validator("issuer")
    @classmethod
    def _check_issuer(cls, issuer: str) -> str:
        url = HttpUrl(issuer)
        if url.scheme != "https" and url.host not in _LOOPBACK_HOSTS:
            raise ValueError("it must start with https://, or anyone on the way could sign in")
        return issuer


class ServerSettings(Section):
    """Where the API and the pages are served, and how people sign in."""

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=1, le=65535)
    public_url: HttpUrl | None = None
    """The address that browsers use, where a proxy stands in front."""
    trusted_proxies: tuple[IPvAnyNetwork, ...] = (ip_network("127.0.0.1"), ip_network("::1"))
    """Who is believed when it sends X-Forwarded-For and X-Forwarded-Proto."""
    sign_out_after: LongDuration = timedelta(minutes=30)
    longest_session: LongDuration = timedelta(hours=16)
    oidc: OidcSettings | None = None

    @field_validator("public_url")
    @classmethod
    def _check_public_url(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and (url.path != "/" or url.query or url.fragment or url.username):
            raise ValueError("give only a scheme, a host and a port, as in https://beds.example")
        return url

    @property
    def url(self) -> str:
        """Where a browser finds the service, with no slash at the end."""
        if self.public_url:
            return str(self.public_url).rstrip("/")
        try:
            address = ip_address(self.host)
        except ValueError:
            return f"http://{self.host}:{self.port}"
        if address.is_unspecified:
            return f"http://localhost:{self.port}"
        return f"http://{f'[{address}]' if address.version == 6 else address}:{self.port}"
