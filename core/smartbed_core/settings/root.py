"""The whole of the settings."""

from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import Field, PrivateAttr, SecretStr, ValidateAs, field_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from smartbed_core.settings.base import LocalPath
from smartbed_core.settings.beds import Bed, Beds, BedSettings
from smartbed_core.settings.care import CareSettings
from smartbed_core.settings.ingest import IngestSettings, MqttSettings
from smartbed_core.settings.integrations import IntegrationSettings
from smartbed_core.settings.model import ModelSettings
from smartbed_core.settings.registry import Registry
from smartbed_core.settings.server import ServerSettings

ENV_PREFIX = "SMARTBED_"


class Settings(BaseSettings):
    """What a settings file says, overridden by `SMARTBED_*` variables."""

    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
    )

    data_dir: LocalPath = Path("data")
    """The folder of the SQLite database."""
    state_dir: LocalPath | None = None
    """Holds what is learnt of each mat, what is needed while the database is away, and the secret
    key. Unless set, it is `state` in `data_dir`. Workers on several machines should share it.
    """
    redis_url: SecretStr | None = None
    """A `redis://`, `rediss://` or `unix://` URL. With it, each stage is a process. Without it,
    `smartbed run` is one process.
    """
    database_url: SecretStr | None = None
    """A `postgresql://` URL, in place of SQLite. Stages on several machines need it."""
    secret_key: Annotated[SecretStr, Field(min_length=32)] | None = None
    """At least 32 random characters, which encrypt the stored secrets. Unless set, it is the file
    `secrets/secret.key` in `state_dir`.
    """
    simulated: bool = False
    """Marks every page as simulated. `smartbed simulate` runs only with it."""
    heartbeat_dir: LocalPath | None = None
    """Each ready stage touches a file here once a second, for a container's health check."""
    log_format: Literal["text", "json"] = "text"
    """How logs are written to standard error."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least serious message that is logged."""

    server: ServerSettings = ServerSettings()
    mqtt: MqttSettings = MqttSettings()
    ingest: IngestSettings = IngestSettings()
    model: ModelSettings = ModelSettings()
    care: CareSettings = CareSettings()
    integrations: IntegrationSettings = IntegrationSettings()
    beds: Annotated[tuple[Bed, ...], ValidateAs(Beds, tuple)] = ()
    """The file's `[[beds]]` blocks, and then any beds that admins have added."""

    _registry: Registry = PrivateAttr(Registry())

    @property
    def registry(self) -> Registry:
        """What admins have added."""
        return self._registry

    @cached_property
    def blocks(self) -> tuple[BedSettings, ...]:
        """The file's `[[beds]]` blocks."""
        return tuple(bed for bed in self.beds if isinstance(bed, BedSettings))

    @cached_property
    def mats_by_id(self) -> dict[str, BedSettings]:
        """Every mat. An added one gives way to one of the file that has its id or its source."""
        found = {block.id: block for block in self.blocks}
        taken = {block.place for block in self.blocks}
        for mat in map(BedSettings.model_validate, self.registry.mats):
            if mat.place not in taken:
                found.setdefault(mat.id, mat)
        return found

    @cached_property
    def wards(self) -> tuple[str, ...]:
        """Those of the beds, and then any that have none yet."""
        return tuple(dict.fromkeys([*(bed.ward for bed in self.beds), *self.registry.wards]))

    def with_beds(self, blocks: tuple[BedSettings, ...], registry: Registry) -> "Settings":
        """The same settings with these blocks, and what admins have added."""
        in_file = {block.id for block in blocks}
        added = (
            Bed(id=id_, ward=ward) for id_, ward in registry.beds.items() if id_ not in in_file
        )
        fields = {name: getattr(self, name) for name in Settings.model_fields}
        fields["beds"] = (*blocks, *added)
        settings = Settings.model_construct(**fields)
        settings._registry = registry
        return settings

    @cached_property
    def beds_by_id(self) -> dict[str, Bed]:
        """The beds, in their order."""
        return {bed.id: bed for bed in self.beds}

    @cached_property
    def bed_ids_by_ward(self) -> dict[str, list[str]]:
        """The wards that have beds, with those in their order."""
        found: dict[str, list[str]] = {}
        for bed in self.beds:
            found.setdefault(bed.ward, []).append(bed.id)
        return found

    def state_folder(self, stage: str) -> Path:
        """Where a stage keeps what must outlast a restart."""
        return (self.state_dir or self.data_dir / "state") / stage

    @field_validator("beds")
    @classmethod
    def _check_beds(cls, beds: tuple[Bed, ...]) -> tuple[Bed, ...]:
        for bed, count in Counter(bed.id for bed in beds).items():
            if count > 1:
                raise ValueError(f"{count} beds have the id {bed}; each needs its own")
        return beds

    @field_validator("redis_url")
    @classmethod
    def _check_redis_url(cls, url: SecretStr | None) -> SecretStr | None:
        if not url:
            return url
        if not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("it must start with redis://, rediss:// or unix://")
        try:
            _ = urlsplit(url.get_secret_value()).port
        except ValueError:  # Its message could quote a password.
            raise ValueError(
                "its host and port cannot be read; in a password, write / as %2F, # as %23 "
                "and ? as %3F"
            ) from None
        return url

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """The environment wins over a file of variables, and that over the TOML."""
        return env_settings, dotenv_settings, init_settings
