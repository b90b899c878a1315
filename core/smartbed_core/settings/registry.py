"""The wards, beds and mats that admins have added, beside those of the settings file."""

from typing import Any

from msgspec import Struct

REGISTRY_KEY = "registry"
VERSION_KEY = "registry-version"


class Registry(Struct, frozen=True, tag=1, tag_field="format", forbid_unknown_fields=True):
    """The database has the truth of it. Stages hear of it over the bus, and keep the last copy."""

    version: int = 0
    wards: tuple[str, ...] = ()
    beds: dict[str, str] = {}
    """Each bed's ward."""
    mats: tuple[dict[str, Any], ...] = ()
    """Each as a `[[beds]]` block with no ward."""
