"""Who is to be told of alerts, besides the receivers in the settings."""

import json
from typing import Any

from msgspec import Struct
from pydantic import TypeAdapter
from sqlalchemy import Connection, delete, select

from smartbed_core.settings import Settings
from smartbed_core.settings.integrations import Receiver, Route
from smartbed_service.care.errors import ConflictError, NotFoundError
from smartbed_service.store.files.stored_secrets import decrypt, encrypt
from smartbed_service.store.messages import outbox
from smartbed_service.store.messages.tables import added_receivers
from smartbed_service.store.people import my_patients, phones
from smartbed_service.store.people.phones import Phone
from smartbed_service.store.rows import upsert

# No receiver that a person names can have a space in it.
OWN_PHONES = "own phones"
WARD_PHONES = "ward phones"

RECEIVER: TypeAdapter[Receiver] = TypeAdapter(Receiver)


_SECRET_KEYS = ("url", "secret")
_ENCRYPTED = "encrypted"


class Unreadable(Route):
    """An added receiver whose address was stored with a key that this machine does not have."""

    type: str


OTHER_KEY = (
    "its secret was stored with a key that this machine lacks; put back secret.key or secret_key, "
    "or set it up again"
)


class Audience(Struct, frozen=True):
    """The receivers that were added on the page, and the phones on shift."""

    added: dict[str, dict[str, Any]] = {}
    """Each has the keys of a receiver in the settings file, with its secrets encrypted."""
    signing_key: str | None = None
    """It is encrypted too."""
    phones: list[Phone] = []
    own_beds: dict[str, set[str]] = {}
    """The beds of each phone's nurse, by the phone's id."""

    def receivers(self, settings: Settings) -> dict[str, Receiver | Unreadable]:
        """Every receiver. The settings file has the last word on a name."""
        added = {name: _receiver(settings, keys) for name, keys in self.added.items()}
        return added | settings.integrations.receivers

    def unreadable(self, settings: Settings) -> list[str]:
        """The receivers that can be sent nothing for want of the key."""
        names = [
            name for name, each in self.receivers(settings).items() if type(each) is Unreadable
        ]
        if self.phones and self.signing_key and not decrypt(settings, self.signing_key):
            names += [OWN_PHONES, WARD_PHONES]
        return names

    def reaches(self, settings: Settings, ward: str, now: float) -> bool:
        """Whether any receiver or phone hears of the whole ward's overdue turns."""
        routes = [
            route
            for route in self.receivers(settings).values()
            if route.min_priority != "high" and type(route) is not Unreadable
        ]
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


def _receiver(settings: Settings, stored: dict[str, Any]) -> Receiver | Unreadable:
    keys = dict(stored)
    if (hidden := keys.pop(_ENCRYPTED, None)) is None:
        return RECEIVER.validate_python(keys)
    if (text := decrypt(settings, hidden)) is None:
        return Unreadable.model_validate(keys)
    return RECEIVER.validate_python(keys | json.loads(text))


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


def add_receiver(db: Connection, settings: Settings, name: str, keys: dict[str, Any]) -> None:
    """Add a receiver, given by the keys that it would have in the settings file."""
    stored = dict(keys)
    if hidden := {key: stored.pop(key) for key in _SECRET_KEYS if key in stored}:
        stored[_ENCRYPTED] = encrypt(settings, json.dumps(hidden))
    new = upsert(db, added_receivers).values(name=name, settings=stored).on_conflict_do_nothing()
    if db.scalar(new.returning(added_receivers.c.name)) is None:
        raise ConflictError(f"there is already a receiver named {name}")
    outbox.forget_receiver(db, name)


def remove_receiver(db: Connection, name: str) -> None:
    """Remove an added receiver, with all that it has yet to get."""
    if not db.execute(delete(added_receivers).where(added_receivers.c.name == name)).rowcount:
        raise NotFoundError("no receiver of that name was added here; see the settings file")
    outbox.forget_receiver(db, name)
