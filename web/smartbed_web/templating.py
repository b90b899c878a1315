"""The Jinja environment, with the filters and globals that the templates use."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, pass_context
from jinja2.runtime import Context
from typing_extensions import TypedDict

from smartbed_core.pose import JOINTS, LIMBS
from smartbed_core.regions import PART_COLOURS, REGION_COLOURS
from smartbed_web import formats
from smartbed_web.measures import MEASURES, UNAIDED, trend
from smartbed_web.timeline import Axis
from smartbed_web.words import WORDS

STATIC_DIR = Path(__file__).parent / "static"


@cache
def environment() -> Environment:
    """The one environment. Everything that a template prints is escaped."""
    jinja = Environment(
        loader=PackageLoader("smartbed_web"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    words = SimpleNamespace(**WORDS)  # Jinja finds an attribute much sooner than a key.
    jinja.globals.update(Axis=Axis, link=link, page_data=page_data, words=words, zip=zip)
    jinja.globals.update(
        part_colours=PART_COLOURS,
        measures=MEASURES,
        unaided=UNAIDED,
        trend=trend,
    )
    jinja.filters.update(formats.FILTERS)
    return jinja


def link(path: str, query: Mapping[str, object]) -> str:
    """A path with those values of a query that are set."""
    given = urlencode({name: value for name, value in query.items() if value}, doseq=True)
    return f"{path}?{given}" if given or not path else path


class PageData(TypedDict):
    """What a page's scripts need to know."""

    now: str
    time_zone: str | None
    csrf_token: str
    user: str | None
    ward: str | None
    opened_wards: list[str]
    idle_s: float
    stale_after_s: float
    pose_heartbeat_s: float
    confirm_after_s: float
    words: dict[str, dict[str, str]]
    limbs: list[list[str]]
    viridis: list[list[int]]
    region_colours: list[str]


@pass_context
def page_data(context: Context) -> PageData:
    """The data of the page that is being rendered."""
    care = context["care"]
    return {
        "now": context["now"].isoformat(),
        "time_zone": context["time_zone"],
        "csrf_token": context["csrf_token"],
        "user": context["user"] and context["user"].name,
        "ward": context.get("ward"),
        "opened_wards": list(context["opened_wards"]) if context["user"] else [],
        "idle_s": context["idle_s"],
        "stale_after_s": care.stale_after.total_seconds(),
        "pose_heartbeat_s": care.pose_heartbeat.total_seconds(),
        "confirm_after_s": care.confirm_after.total_seconds(),
        "words": WORDS,
        "limbs": [[JOINTS[start], JOINTS[end]] for start, end in LIMBS],
        "viridis": _viridis(),
        "region_colours": list(REGION_COLOURS),
    }


@cache
def _viridis() -> list[list[int]]:
    from cmap import Colormap  # Slow to import, and no page needs it before sign-in.

    colours: list[list[int]] = (Colormap("viridis").lut(256)[:, :3] * 255).astype(int).tolist()
    return colours
