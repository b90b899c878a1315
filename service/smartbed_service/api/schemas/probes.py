"""Looking for a mat, and at what it sends."""

import tomllib
from typing import Any, Literal, Self

from msgspec.structs import asdict
from pydantic import Field, JsonValue, PositiveFloat, model_validator

from smartbed_core.mat import STANDARD_GRIDS
from smartbed_core.probes import Report, Sign
from smartbed_core.settings.beds import BedSettings, MatSettings
from smartbed_service.api.schemas.base import Input, Line, Output
from smartbed_service.api.schemas.registry import AddedSource


class Sender(Output):
    """A topic that is sending, or a serial port, that no mat has."""

    type: Literal["mqtt", "serial"]
    place: str = Field(description="The topic or the port.")
    about: str


class Senders(Output):
    """Where a new mat may be."""

    items: list[Sender]
    problems: list[str] = Field(description="Why some could not be looked for.")


class MatCheck(Input):
    """What is to show which way a mat lies."""

    sign: Sign | None = Field(
        default=None,
        description="`press` is a hand at the left shoulder of an empty bed. `left` and `right` "
        "are the side that the patient lies on. With null, the mat is only watched.",
    )


class NewMatProbe(MatCheck):
    """A mat that has not been added. What is left out is recognised from its frames."""

    source: AddedSource
    size: Line | None = None
    pitch_mm: PositiveFloat | tuple[PositiveFloat, PositiveFloat] | None = None

    @model_validator(mode="before")
    @classmethod
    def _read_more_keys(cls, given: Any) -> Any:
        """A form has no field for most keys of a source, so `more` has them as the file would."""
        source = given.get("source") if isinstance(given, dict) else None
        if not isinstance(source, dict) or "more" not in source:
            return given
        try:
            more = tomllib.loads(f"more = {{ {source['more']} }}")["more"]
        except (tomllib.TOMLDecodeError, RecursionError):
            raise ValueError('write the other keys like cell = "u8", header = "AA 55"') from None
        return given | {"source": {k: v for k, v in (source | more).items() if k != "more"}}

    @model_validator(mode="after")
    def _check_guesses(self) -> Self:
        if self.source.type == "mqtt" and "+" in self.source.topic:
            raise ValueError("write the topic in full, with no +")
        self.guesses("")
        return self

    def guesses(self, id_: str) -> tuple[dict[str, Any], ...]:
        """A `[[beds]]` block for each size that the mat may have."""
        found, pitch = [], {"pitch_mm": self.pitch_mm} if self.pitch_mm else {}
        for size in [self.size] if self.size else STANDARD_GRIDS:
            mat = MatSettings.model_validate({"size": size, "seen_from": "above"} | pitch)
            block = BedSettings(id=f"probe{id_}", mat=mat, source=self.source)
            found.append(block.model_dump(mode="json", exclude_unset=True))
        return tuple(found)


class RawPicture(Output):
    """A live frame as the mat sent it, whichever way up that is."""

    columns: int
    rows: int
    levels: list[int] = Field(description="0 to 255 for each cell, row by row.")
    lowest: float = Field(description="In the mat's own unit.")
    highest: float


class Probe(Output):
    """How a probe stands. It ends when nobody has read it for 10 s."""

    id: str
    state: Literal["waiting", "sending", "found", "failed"]
    advice: str = Field(description="What is happening, or what to do now.")
    passed: bool | None = Field(description="Whether a checked mat lies as its settings say.")
    picture: RawPicture | None
    mat: dict[str, JsonValue] | None = Field(
        description="Its keys for `POST /mats` or `PUT /mats/{id}`. They are a guess until a "
        "frame has come, and lack `seen_from` and `head` until `found`. Only admins get `source`."
    )

    @classmethod
    def of(cls, id_: str, report: Report, is_admin: bool) -> Self:
        """From ingest's report."""
        mat, picture, state = None, None, "failed" if report.has_failed else "waiting"
        if block := report.block:
            unknown = () if report.is_found else ("seen_from", "head")
            mat = {key: value for key, value in block["mat"].items() if key not in unknown}
            mat |= {"source": block["source"]} if is_admin else {}
        if raw := report.picture:
            state, picture = "sending", asdict(raw) | {"levels": list(raw.levels)}
        state = "found" if report.is_found else state
        told = {"state": state, "advice": report.advice, "passed": report.is_right}
        return cls.model_validate({"id": id_, "picture": picture, "mat": mat} | told)
