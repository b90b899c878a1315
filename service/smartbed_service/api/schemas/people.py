"""Users, tokens and the audit log."""

from typing import Annotated, ClassVar

from pydantic import Field

from smartbed_core.settings.server import Role
from smartbed_service.api.schemas.base import Input, Line, Output, Time, Versioned
from smartbed_service.store.people.credentials import MAX_TOKEN_DAYS
from smartbed_service.store.people.passwords import MAX_PASSWORD_LENGTH, MIN_PASSWORD_LENGTH

_Password = Annotated[str, Field(min_length=MIN_PASSWORD_LENGTH, max_length=MAX_PASSWORD_LENGTH)]
_Wards = Annotated[
    list[Line] | None,
    Field(max_length=500, description="The only wards that they may see. Null or [] is all."),
]


class Me(Output):
    """Who is asking."""

    name: str
    role: Role


class Session(Output):
    """How long the caller stays signed in."""

    locks_in_s: float | None = Field(description="Unless it is used first. Null for a token.")


class User(Versioned):
    """Somebody who signs in."""

    editable: ClassVar = {"name", "role", "disabled", "wards"}

    id: str
    name: str
    role: Role
    wards: list[str] | None = Field(description="Null is every ward.")
    disabled: bool
    sso: bool
    created_at: Time
    last_sign_in_at: Time | None


class NewUser(Input):
    """A user with a password."""

    name: Line
    role: Role
    password: _Password
    wards: _Wards = None


class UserChange(Input):
    """What to change. Each change but that of the name signs the user out."""

    name: Line | None = None
    role: Role | None = None
    wards: _Wards = None
    disabled: bool | None = None
    password: _Password | None = None


class PasswordChange(Input):
    """One's own new password."""

    current_password: str = Field(max_length=MAX_PASSWORD_LENGTH)
    password: _Password


class Credential(Output):
    """A token."""

    id: str
    name: str
    role: Role
    wards: list[str] | None = Field(description="Null is every ward.")
    created_at: Time
    last_used_at: Time | None
    expires_at: Time | None


class Display(Credential):
    """A wall display. Its `name` is that of whoever set it up."""

    place: str
    ward: str | None = Field(description="The one that it last showed. Null is all of them.")
    address: str
    last_used_at: Time | None = Field(description="When it was last connected.")


class DisplayChange(Input):
    """Where a display hangs, in words."""

    place: Line


class NewToken(Input):
    """A bearer token for a program."""

    name: Line
    role: Role
    wards: _Wards = None
    expires_in_days: int | None = Field(None, ge=1, le=MAX_TOKEN_DAYS)


class IssuedToken(Credential):
    """A token with its secret, which is shown only this once."""

    token: str


class AuditEntry(Output):
    """One thing that somebody saw, changed or was refused."""

    id: int = Field(validation_alias="seq")
    time: Time
    actor: str
    role: Role | None
    via: str
    action: str
    bed: str | None
    stay_id: str | None
    detail: str
    address: str
    refused: bool
