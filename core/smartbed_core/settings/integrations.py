"""The `[integrations]` table."""

from smartbed_core.settings.base import Section


class IntegrationSettings(Section):
    """Other systems that smartbed talks to. All are off by default."""
