"""Wall displays. One belongs to its ward, and outlasts whoever set it up."""

from msgspec import Struct
from sqlalchemy import Connection, insert, select, update

from smartbed_core.settings.server import Role
from smartbed_service.care.errors import NotFoundError
from smartbed_service.store.people import credentials, tables
from smartbed_service.store.people.credentials import Credential, Kind, Wards
from smartbed_service.store.people.tables import displays
from smartbed_service.store.rows import fetch


class Display(Struct, frozen=True):
    """A browser that may show the wall."""

    id: str
    name: str
    """Who set it up."""
    role: Role
    place: str
    ward: str | None
    address: str
    created_at: float
    last_used_at: float | None
    """When it was last connected."""
    expires_at: float | None
    wards: Wards


def add(db: Connection, by: Credential, ward: str | None, address: str) -> str:
    """The secret of a new display, which may show the wards of whoever sets it up."""
    credential, secret = credentials.issue(db, Kind.DISPLAY, by.name, Role.VIEWER, wards=by.wards)
    db.execute(insert(displays).values(id=credential.id, place="", ward=ward, address=address))
    return secret


def widen(db: Connection, display: Credential, by: Credential) -> None:
    """Let a display show this person's wards as well."""
    has_all = display.wards is None or by.wards is None
    both = None if has_all else sorted({*(display.wards or ()), *(by.wards or ())})
    its = tables.credentials.c.id == display.id
    db.execute(update(tables.credentials).where(its).values(wards=both))


def all_displays(db: Connection) -> list[Display]:
    """Every display, oldest first."""
    query = select(tables.credentials, *displays.c["place", "ward", "address"]).join(displays)
    return fetch(db, query.order_by(tables.credentials.c.created_at), Display)


def change(db: Connection, display_id: str, **values: str | None) -> Display:
    """Set a display's `place`, `ward` or `address`."""
    db.execute(update(displays).where(displays.c.id == display_id).values(values))
    for display in all_displays(db):
        if display.id == display_id:
            return display
    raise NotFoundError("there is no such display")
