"""Following who is to be told. A copy on this machine holds while the database is away."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from smartbed_service.care.errors import NotFoundError
from smartbed_service.store import Store
from smartbed_service.store.files.spool import Spool
from smartbed_service.store.messages import audience
from smartbed_service.store.messages.audience import Audience
from smartbed_service.store.people import credentials
from smartbed_service.store.people.phones import Phone

_KEY = "audience"


class AudienceWatch:
    """Any thread may read `audience`, and drop a phone."""

    def __init__(self, store: Store, spool: Path) -> None:
        self._store = store
        self._spool = Spool(spool, Audience)
        self._dropped: set[str] = set()
        self.audience = self._spooled = self._spool.load().get(_KEY, Audience())

    def refresh(self) -> None:
        """Read it from the database, or raise StoreError."""
        for phone_id in list(self._dropped):
            with suppress(NotFoundError), self._store.writing() as db:
                credentials.revoke(db, credentials.Kind.PHONE, phone_id)
            self._dropped.discard(phone_id)
        with self._store.reading() as db:
            self.audience = current = audience.read(db)
        if current != self._spooled and self._spool.save({_KEY: current}):
            self._spooled = current

    def drop_phone(self, phone: Phone) -> None:
        """End a phone's shift, so that its nurse's patients fall to the ward."""
        self._dropped.add(phone.id)
        others = [other for other in self.audience.phones if other.id != phone.id]
        self.audience = replace(self.audience, phones=others)

    def close(self) -> None:
        """Let go of the file."""
        self._spool.close()
