"""What every schema is made of."""

import hashlib
import re
from datetime import datetime, time
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import (
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    WithJsonSchema,
    computed_field,
)

_Item = TypeVar("_Item")

_LATEST_S = 1e10
_UNESCAPED_PLUS = re.compile(r"(T[\d:.]+) (\d\d(:?\d\d)?)$")


class Output(BaseModel):
    """Something that the API gives. It is read from a record's attributes."""

    # An error's text goes to the log, and its input could hold a patient's name.
    model_config = ConfigDict(from_attributes=True, hide_input_in_errors=True)


class Versioned(Output):
    """Something that two people may edit at once."""

    editable: ClassVar[set[str]]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def etag(self) -> str:
        """Send it as `If-Match`, and a change gets 412 if somebody else's has come between."""
        content = self.model_dump_json(include={"id", *self.editable})
        return f'"{hashlib.sha256(content.encode()).hexdigest()[:20]}"'


class Input(BaseModel):
    """Something that the API takes. It refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


class Listing(Output, Generic[_Item]):
    """One page of a list."""

    items: list[_Item]
    next: str | None = Field(default=None, description="Pass it as `cursor` for the next page.")


class FieldProblem(Output):
    """What is wrong with one value."""

    field: str
    message: str


class Refusal(Output):
    """Why a request was refused, in a sentence for a person."""

    detail: str
    errors: list[FieldProblem] = []
    code: str | None = Field(default=None, description="Set where the refusal is a question.")
    current: dict[str, Any] | None = Field(None, description="With a 412: how it stands now.")


def _seconds_since_epoch(text: object) -> float:
    try:
        # A "+" that was not escaped in a query arrives as a space.
        moment = datetime.fromisoformat(_UNESCAPED_PLUS.sub(r"\1+\2", text))  # type: ignore[call-overload]
    except (TypeError, ValueError):
        raise ValueError("write a time in ISO 8601, like 2030-01-31T08:00:00Z") from None
    if moment.tzinfo is None:
        raise ValueError("a time needs an offset, such as Z or +01:00")
    return min(max(moment.timestamp(), 0.0), _LATEST_S)


Time = AwareDatetime
"""A time going out. Pydantic makes one, in UTC, of a record's seconds since the epoch."""

TimeOfDay = Annotated[time, WithJsonSchema({"type": "string", "examples": ["22:00:00"]})]
"""A reading of a ward's clock. JSON Schema's own `time` would need an offset."""

TimeIn = Annotated[
    float,
    BeforeValidator(_seconds_since_epoch),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
"""A time coming in as ISO 8601, read as seconds since the epoch."""

Line = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")
]
Note = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=2000, pattern=r"^[^\x00]*$")
]
