"""Links that prove access to the machine, since only its log or its terminal shows them."""

from contextlib import closing
from datetime import timedelta

from smartbed_core.settings import Settings
from smartbed_core.settings.server import Role
from smartbed_service.store import Store, open_store
from smartbed_service.store.people import credentials, users
from smartbed_service.store.people.credentials import Kind

LINK_LIFETIME = timedelta(days=1)


def sign_in_link(settings: Settings, name: str, role: Role | str) -> str:
    """A URL that signs a browser in for a day, as a user who is made if need be. For the demo."""
    with closing(open_store(settings)) as store, store.writing() as db:
        user = users.named(db, name) or users.add(db, name, Role(role))
        _, code = credentials.issue(
            db, Kind.LINK, user.name, user.role, user_id=user.id, lifetime=LINK_LIFETIME
        )
    return f"{settings.server.url}/sign-in/link?code={code}"


def setup_link(store: Store, settings: Settings) -> str | None:
    """A URL at which the first admin can be made, once, or None if there is an admin."""
    with store.reading() as db:
        if users.admins(db):
            return None
    with store.writing() as db:
        _, code = credentials.issue(db, Kind.SETUP, "set-up", Role.ADMIN, lifetime=LINK_LIFETIME)
    return f"{settings.server.url}/sign-in/setup?code={code}"
