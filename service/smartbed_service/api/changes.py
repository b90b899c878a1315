"""The transactions in which routes make changes, with all that every change needs."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection
from starlette.requests import HTTPConnection

from smartbed_service.actions.transaction import Act, staff_transaction
from smartbed_service.api import audit
from smartbed_service.api.audit_words import changes_in_words
from smartbed_service.api.idempotency import take_key
from smartbed_service.api.preconditions import check_if_match
from smartbed_service.api.schemas.care import Stay
from smartbed_service.api.schemas.people import User
from smartbed_service.api.service import service_of
from smartbed_service.store.people import users


class Transactions:
    """Each takes the request's Idempotency-Key, and ends with its audit entry.

    If-Match is checked against the stay or the user that the route's path names.
    """

    def __init__(self, connection: HTTPConnection) -> None:
        self._connection = connection
        self._service = service_of(connection)

    def note(self, **fields: str | None) -> None:
        """Add `bed`, `stay_id` or `detail` to the audit entry."""
        audit.note(self._connection, **fields)

    @contextmanager
    def to_people(self) -> Iterator[Connection]:
        """A change to users or their credentials."""
        connection = self._connection
        with self._service.store.writing() as db:
            take_key(connection, db)
            if user_id := connection.path_params.get("user_id"):
                users.lock_people(db)
                check_if_match(connection, User.model_validate(users.user(db, user_id)))
            yield db
            audit.write_with_change(connection, db)
        self._service.remembered.refresh()

    @contextmanager
    def to_care(self) -> Iterator[Act]:
        """A staff action in the caller's name."""
        service, connection = self._service, self._connection
        by = connection.user.author
        with staff_transaction(service.store, service.settings, service.stage.bus, by=by) as act:
            take_key(connection, act.db)
            stay_id = connection.path_params.get("stay")
            if before := stay_id and act.stay(stay_id):
                check_if_match(connection, Stay.model_validate(before))
            yield act
            if before and (changes := changes_in_words(before, act.stay(before.id))):
                self.note(detail="; ".join(changes))
            # A swap, or a correction of one, changes another patient too.
            audit.note_seen(connection, act.stay_ids)
            audit.write_with_change(connection, act.db)
        if act.settings.registry.version > service.settings.registry.version:
            service.stage.file.register(act.settings.registry)  # The next request must find it.
