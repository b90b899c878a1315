"""How the service itself is doing."""

from pydantic import Field

from smartbed_service.api.schemas.base import Output, Time


class Problem(Output):
    """Something wrong with the service, in words for the ward."""

    code: str
    message: str


class Status(Output):
    """The service's state now."""

    time: Time
    ok: bool
    simulated: bool
    provider: str | None = Field(description="What runs the model.")
    overloaded: bool
    failed_deliveries: int
    problems: list[Problem]
    sounding_wards: list[str] = Field(description="Those with a screen that can sound an alarm.")
    bed_problems: dict[str, str] = Field(description="Why a bed gives no usable frames.")


class Readiness(Output):
    """Whether the service can take frames."""

    ready: bool
    missing: list[str]
