"""The `[mqtt]` and `[ingest]` tables."""

from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from smartbed_core.settings.base import LocalPath, Section

_PORTS = {"mqtt": 1883, "mqtts": 8883}


class MqttSettings(Section):
    """The broker that mats publish to."""

    url: str = Field(default="mqtt://127.0.0.1:1883", repr=False)
    """`mqtts://` turns on TLS, and checks the broker's certificate and name."""
    username: str | None = None
    """The service's account on the broker. It may also stand in the URL."""
    password: SecretStr | None = None
    """That account's password."""
    ca_file: LocalPath | None = None
    """The authority that signed the broker's certificate, if the system does not trust it."""
    cert_file: LocalPath | None = None
    """A client certificate."""
    key_file: LocalPath | None = None
    """That certificate's key."""
    key_password: SecretStr | None = None
    """That key's password."""
    protocol: Literal["5", "3.1.1"] = "5"
    """The version that the service speaks to the broker. Mats may use either."""
    dynamic_security: bool = False
    """Lets the Mats page make mats' accounts, through Mosquitto's plugin of that name."""

    @property
    def host(self) -> str:
        """The broker's name or address."""
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        """The broker's port."""
        parts = urlsplit(self.url)
        return parts.port or _PORTS[parts.scheme]

    @property
    def uses_tls(self) -> bool:
        """Whether the connection is encrypted."""
        return urlsplit(self.url).scheme == "mqtts"

    @property
    def address(self) -> str:
        """The broker as messages name it, without the password that the URL may hold."""
        return f"{self.host}:{self.port}"

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        try:
            parts = urlsplit(url)
            if parts.scheme in _PORTS and parts.hostname and parts.port != 0:
                return url
        except ValueError:
            pass  # Its message could quote a password.
        raise ValueError("it must be like mqtt://broker:1883, or mqtts://broker:8883 for TLS")

    @model_validator(mode="after")
    def _check_secrets(self) -> Self:
        if not self.uses_tls and (self.ca_file or self.cert_file or self.key_file):
            raise ValueError("certificates are set, but url does not start with mqtts://")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.password and not (self.username or urlsplit(self.url).username):
            raise ValueError("password needs username")
        return self


class IngestSettings(Section):
    """Limits on what mats send."""

    max_rate_hz: float = Field(default=10, ge=0.2, le=100)
    """Frames that come faster than this are thinned evenly. Bursts of 30 pass."""
