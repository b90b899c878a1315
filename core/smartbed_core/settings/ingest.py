"""The `[mqtt]` and `[ingest]` tables."""

from pydantic import Field

from smartbed_core.settings.base import Section


class MqttSettings(Section):
    """The broker that mats publish to."""

    url: str = "mqtt://127.0.0.1:1883"


class IngestSettings(Section):
    """Limits on what mats send."""

    max_rate_hz: float = Field(default=10, gt=0)
