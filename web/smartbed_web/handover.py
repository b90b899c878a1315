"""The handover report as one HTML file that needs no server."""

from datetime import tzinfo

from markupsafe import Markup

from smartbed_web.templating import STATIC_DIR, environment

_SHEETS = ("public/tokens.css", "public/base.css", "css/history.css", "css/reports.css")


def standalone_handover(
    handover: object, *, title: str, zone: tzinfo | None = None, note: str | None = None
) -> str:
    """Render one of care's `Handover` records, with times in `zone` (by default this machine's).

    `title` heads the report in place of the bed, and `note` stands under it.
    """
    styles = Markup("".join((STATIC_DIR / sheet).read_text("utf-8") for sheet in _SHEETS))
    template = environment().get_template("handover_file.html")
    return template.render(handover=handover, title=title, zone=zone, note=note, styles=styles)
