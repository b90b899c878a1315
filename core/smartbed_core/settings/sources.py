"""A bed's `source` table: where its frames come from, and in what format."""

from typing import Annotated, Literal

from pydantic import Field

from smartbed_core.settings.base import Section


class MqttSource(Section):
    """A mat that publishes to the broker."""

    type: Literal["mqtt"]
    topic: str
    format: Literal["json", "text", "binary"] = "json"


class SerialSource(Section):
    """A mat on a serial port."""

    type: Literal["serial"]
    port: str
    baud: int = 921600
    format: Literal["json", "text", "binary"] = "text"


Source = Annotated[MqttSource | SerialSource, Field(discriminator="type")]
