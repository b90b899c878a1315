"""The `[server]` table."""

from pydantic import Field

from smartbed_core.settings.base import Section


class ServerSettings(Section):
    """Where the API and the pages are served."""

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=1, le=65535)
