"""Users."""

from fastapi import APIRouter, Response
from msgspec import UNSET, UnsetType

from smartbed_core.settings import Settings
from smartbed_service.api.dependencies import ADMINS_ONLY, HASHING, Changes, CurrentSettings, Db
from smartbed_service.api.preconditions import with_etag
from smartbed_service.api.schemas.base import Listing
from smartbed_service.api.schemas.people import NewUser, User, UserChange
from smartbed_service.store.people import users
from smartbed_service.store.people.credentials import Wards, existing_wards, wards_in_words
from smartbed_service.store.people.passwords import hash_password

router = APIRouter(prefix="/users", tags=["people"], dependencies=[ADMINS_ONLY])


@router.get("")
def list_users(db: Db) -> Listing[User]:
    """Everyone, by name."""
    return Listing[User].model_validate({"items": users.all_users(db)})


@router.get("/{user_id}")
def read_user(user_id: str, db: Db, response: Response) -> User:
    """One user."""
    return with_etag(response, User.model_validate(users.user(db, user_id)))


@router.post("", status_code=201, dependencies=[HASHING])
def add_user(new: NewUser, settings: CurrentSettings, changes: Changes, response: Response) -> User:
    """Add a user."""
    wards = existing_wards(settings, new.wards)
    password_hash = hash_password(new.password)
    with changes.to_people() as db:
        user = users.add(db, new.name, new.role, password_hash, wards=wards)
        changes.note(detail=f"{user.name}, {user.role}, wards: {wards_in_words(wards)}")
    return with_etag(response, User.model_validate(user))


@router.patch("/{user_id}", dependencies=[HASHING])
def change_user(
    user_id: str,
    change: UserChange,
    settings: CurrentSettings,
    changes: Changes,
    response: Response,
) -> User:
    """Change a user's name, role, wards or password, or disable them. One admin must remain."""
    password_hash = change.password and hash_password(change.password)
    with changes.to_people() as db:
        before = users.user(db, user_id)
        wards = _new_wards(settings, before, change)
        users.check_not_the_providers(settings, before, change.role, wards is not UNSET)
        user = users.change(db, user_id, role=change.role, disabled=change.disabled, wards=wards)
        if change.name is not None:
            user = users.rename(db, user_id, change.name)
        if password_hash:
            user = users.set_password(db, user_id, password_hash)
        changes.note(detail=users.changes_in_words(before, user))
    return with_etag(response, User.model_validate(user))


def _new_wards(settings: Settings, user: users.User, change: UserChange) -> Wards | UnsetType:
    if "wards" not in change.model_fields_set or set(change.wards or ()) == set(user.wards or ()):
        return UNSET
    return existing_wards(settings, change.wards)
