"""Wall displays. One belongs to its ward, and outlasts whoever set it up."""

from msgspec import Struct
from sqlalchemy import Connection, insert, select, update

from smartbed_core.settings.server import Role
from smartbed_service.care.errors import NotFoundError
from smartbed_service.store.people import credentials, tables
from smartbed_service.store.people.credentials import Credential, Kind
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


def add(db: Connection, by: Credential, ward: str | None, address: str) -> str:
    """A new display's secret."""
    credential, secret = credentials.issue(db, Kind.DISPLAY, by.name, Role.VIEWER)
    db.execute(insert(displays).values(id=credential.id, place="", ward=ward, address=address))
    return secret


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
