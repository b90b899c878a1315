"""Reading a settings file, with errors that name the key and the bed."""

import logging
import os
import threading
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import pydantic_settings
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from smartbed_core.errors import SettingsError, reason_of
from smartbed_core.settings.registry import Registry
from smartbed_core.settings.root import ENV_PREFIX, Settings
from smartbed_core.state_files import StateFiles

log = logging.getLogger(__name__)

USUAL_FILE = Path("smartbed.toml")

_Value = TypeVar("_Value")
_MOST_PROBLEMS_SHOWN = 10
_ENV_FILE = f"{ENV_PREFIX}ENV_FILE"


def find_settings(path: Path | None = None) -> Settings:
    """Those of this file, or else of the usual one, which may be absent. The variables apply."""
    path = path or Path(os.environ.get(f"{ENV_PREFIX}CONFIG") or USUAL_FILE)
    # Any other file was asked for by name. A broken link to the usual one is a slip too.
    is_left_out = path == USUAL_FILE and not os.path.lexists(path)
    return _checked({}, path) if is_left_out else load_settings(path)


def load_settings(path: Path) -> Settings:
    """Read and check a TOML file."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from error
    return _checked(table, path)


def _checked(table: dict[str, Any], path: Path) -> Settings:
    _check_variables()
    # BaseSettings would take a key such as `_env_file` as an instruction to itself.
    if private := [key for key in table if key.startswith("_")]:
        raise SettingsError(f"{path}: {private[0]}: unknown key")
    variables = os.environ.get(_ENV_FILE) or None
    if variables and (not os.access(variables, os.R_OK) or Path(variables).is_dir()):
        raise SettingsError(f"{_ENV_FILE} names {variables}, which cannot be read")
    table["_env_file"] = variables
    try:
        return _anchored(Settings(**table), path.absolute().parent)
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:_MOST_PROBLEMS_SHOWN]:
            is_variable = problem["type"] == "extra_forbidden" and problem["loc"][0] not in (
                table.keys() | Settings.model_fields.keys()
            )
            problems.append(f"{variables if is_variable else path}: {_describe(problem, table)}")
        raise SettingsError("\n".join(problems)) from None  # The cause would print passwords.
    except UnicodeDecodeError:
        raise SettingsError(f"{variables} is not UTF-8 text; save it as UTF-8") from None
    except pydantic_settings.SettingsError as error:
        raise SettingsError(f"a {ENV_PREFIX}* variable cannot be read: {error}") from None


def with_added(settings: Settings) -> Settings:
    """With the wards, beds and mats that admins had added when a stage here last heard."""
    return settings.with_beds(settings.blocks, _copies(settings).get("added") or Registry())


def _copies(settings: Settings) -> StateFiles[Registry]:
    return StateFiles(Registry, settings.state_folder("registry"))


class SettingsFile:
    """The settings of a running service. Its beds follow the file; all else needs a restart."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem: str | None = None
        """Why the last edit of the file was refused."""
        self._lock = threading.Lock()
        self._loaded = self._seen = self._stamp()
        self.current = with_added(find_settings(path))
        self._copies = _copies(self.current)

    def refresh(self) -> None:
        """Take up changed beds. A file that is wrong leaves every bed as it was."""
        with self._lock:
            previous, self._seen = self._seen, self._stamp()
            # Wait until it has stood still for one look: an editor may be half way through it.
            if self._seen == self._loaded or self._seen != previous:
                return
            self._loaded = self._seen
            try:
                blocks, self.problem = load_settings(self.path).blocks, None
            except SettingsError as error:
                log.error("The beds stay as they were. %s", error)
                self.problem = str(error)
                return
            if blocks != self.current.blocks:
                self.current = self.current.with_beds(blocks, self.current.registry)
                log.info("Read %d beds from %s", len(blocks), self.path)

    def register(self, registry: Registry) -> None:
        """Take up what admins have added, and keep a copy for a start during an outage."""
        with self._lock:
            if registry != self.current.registry:
                self.current = self.current.with_beds(self.current.blocks, registry)
                self._copies.put("added", registry)

    def _stamp(self) -> tuple[int, int] | None:
        try:
            stat = self.path.stat()
        except OSError:
            return None
        return stat.st_mtime_ns, stat.st_size


def _fields(model: BaseModel) -> dict[str, Any]:
    return {name: getattr(model, name) for name in type(model).model_fields}


def _anchored(value: _Value, folder: Path) -> _Value:
    """The same settings with each relative path starting at `folder`."""
    result: Any = value
    if isinstance(value, Path):
        result = folder / value
    elif isinstance(value, tuple | list):
        items = [_anchored(item, folder) for item in value]
        if any(new is not old for new, old in zip(items, value, strict=True)):
            result = type(value)(items)
    elif isinstance(value, dict):
        result = {key: _anchored(item, folder) for key, item in value.items()}
    elif isinstance(value, BaseModel):
        fields = _fields(value).items()
        moved = {name: new for name, old in fields if (new := _anchored(old, folder)) is not old}
        if moved:
            result = value.model_copy(update=moved)
    anchored: _Value = result
    return anchored


def _check_variables() -> None:
    """Refuse `SMARTBED_SERVER_PORT`, which would be ignored. Other tools may share the prefix."""
    for variable in os.environ:
        for section in Settings.model_fields:
            start = f"{ENV_PREFIX}{section.upper()}_"
            if variable.startswith(start) and not variable.startswith(f"{start}_"):
                raise SettingsError(
                    f"{variable} is not a setting; two underscores join a table and its key, "
                    f"as in {start}_{variable.removeprefix(start)}"
                )


def _describe(problem: ErrorDetails, table: dict[str, Any]) -> str:
    where = list(problem["loc"])
    bed = ""
    if len(where) > 1 and where[0] == "beds" and isinstance(index := where[1], int):
        try:
            bed = f"bed {table['beds'][index]['id']}: "
        except (LookupError, TypeError):
            bed = f"bed number {index + 1}: "
        where = where[2:]
    reason = {"extra_forbidden": "unknown key", "missing": "this key is needed"}.get(
        problem["type"], reason_of(problem)
    )
    key = ".".join(map(str, where))
    return f"{bed}{key}: {reason}" if key else f"{bed}{reason}"
