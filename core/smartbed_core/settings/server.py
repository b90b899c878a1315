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
    """The provider's address. It must be `https`, unless it is on this machine."""
    client_id: str
    """smartbed's name at the provider."""
    client_secret: SecretStr | None = None
    """Leave it out for a public client."""
    roles: dict[str, Role] = Field(min_length=1)
    """The role of each of the provider's groups. Somebody in none of them cannot sign in."""
    wards: dict[str, tuple[str, ...]] | None = None
    """The wards of each group, as in `{ icu-staff = ["ICU"] }`. Somebody in none of these groups
    has no ward. Without it, a new person has every ward until an admin chooses.
    """
    groups_claim: str = "groups"
    """The claim that lists a person's groups."""
    scopes: tuple[str, ...] = ("openid", "profile", "email")
    """Add `groups` if the provider wants to be asked for them."""
    label: str = "Sign in with your hospital account"
    """The words on the button."""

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
    """The address to listen on."""
    port: int = Field(default=8000, ge=1, le=65535)
    """The port to listen on."""
    public_url: HttpUrl | None = None
    """The address that browsers use, where a proxy stands in front."""
    trusted_proxies: tuple[IPvAnyNetwork, ...] = (ip_network("127.0.0.1"), ip_network("::1"))
    """Who is believed when it sends X-Forwarded-For and X-Forwarded-Proto."""
    sign_out_after: LongDuration = timedelta(minutes=30)
    """The idle time that locks a session."""
    longest_session: LongDuration = timedelta(hours=16)
    """A session locks after this, even if it is in use."""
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
