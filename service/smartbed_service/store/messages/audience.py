"""Who is to be told of alerts, besides the receivers in the settings."""

from typing import Any

from msgspec import Struct
from pydantic import TypeAdapter
from sqlalchemy import Connection, delete, select

from smartbed_core.settings import Settings
from smartbed_core.settings.integrations import Receiver, Route
from smartbed_service.care.errors import ConflictError, NotFoundError
from smartbed_service.store.database import upsert
from smartbed_service.store.messages import outbox
from smartbed_service.store.messages.tables import added_receivers
from smartbed_service.store.people import my_patients, phones
from smartbed_service.store.people.phones import Phone

# No receiver that a person names can have a space in it.
OWN_PHONES = "own phones"
WARD_PHONES = "ward phones"

RECEIVER: TypeAdapter[Receiver] = TypeAdapter(Receiver)


class Audience(Struct, frozen=True):
    """The receivers that were added on the page, and the phones on shift."""

    added: dict[str, dict[str, Any]] = {}
    """Each has the keys of a receiver in the settings file."""
    signing_key: str | None = None
    phones: list[Phone] = []
    own_beds: dict[str, set[str]] = {}
    """The beds of each phone's nurse, by the phone's id."""

    def receivers(self, settings: Settings) -> dict[str, Receiver]:
        """Every receiver. The settings file has the last word on a name."""
        added = {name: RECEIVER.validate_python(keys) for name, keys in self.added.items()}
        return added | settings.integrations.receivers

    def reaches(self, settings: Settings, ward: str, now: float) -> bool:
        """Whether any receiver or phone gets the alerts of the whole of a ward."""
        routes = self.receivers(settings).values()
        return any(route.wards is None or ward in route.wards for route in routes) or any(
            phone.ward == ward and now < phone.expires_at for phone in self.phones
        )

    def phone_routes(self, settings: Settings, now: float) -> dict[str, Route]:
        """An alert goes to its patient's nurse at once, and to the ward if nobody answers."""
        if self.signing_key is None:
            return {}
        wards = {bed.ward for bed in settings.beds if self.phones_for(bed.id, bed.ward, now)}
        late = Route(
            unacknowledged_for=settings.integrations.push.ward_after, min_priority="medium"
        )
        routes = {OWN_PHONES: Route(), WARD_PHONES: late}
        chosen = {"wards": tuple(sorted(wards))}
        return {name: route.model_copy(update=chosen) for name, route in routes.items()}

    def phones_for(
        self, bed: str, ward: str | None, now: float, whole_ward: bool = False
    ) -> list[Phone]:
        """The phones to tell of a bed. A patient whom nobody has taken is the whole ward's."""
        on_shift = [phone for phone in self.phones if now < phone.expires_at]
        allowed = [phone for phone in on_shift if phone.wards is None or ward in phone.wards]
        own = [phone for phone in allowed if bed in self.own_beds[phone.id]]
        rest = [phone for phone in on_shift if phone.ward == ward and phone not in own]
        return own + rest if whole_ward or not own else own


def read(db: Connection) -> Audience:
    """The audience now."""
    on_shift = phones.on_shift(db)
    rows = db.execute(select(added_receivers).order_by(added_receivers.c.name))
    return Audience(
        {row.name: row.settings for row in rows},
        phones.signing_key(db),
        on_shift,
        {phone.id: my_patients.my_beds(db, phone.user_id) for phone in on_shift},
    )


def add_receiver(db: Connection, name: str, keys: dict[str, Any]) -> None:
    """Add a receiver, given by the keys that it would have in the settings file."""
    new = upsert(db, added_receivers).values(name=name, settings=keys).on_conflict_do_nothing()
    if db.scalar(new.returning(added_receivers.c.name)) is None:
        raise ConflictError(f"there is already a receiver named {name}")
    outbox.forget_receiver(db, name)


def remove_receiver(db: Connection, name: str) -> None:
    """Remove an added receiver, with all that it has yet to get."""
    if not db.execute(delete(added_receivers).where(added_receivers.c.name == name)).rowcount:
        raise NotFoundError("no receiver of that name was added here; see the settings file")
    outbox.forget_receiver(db, name)
