"""The one family of errors. Each message says what was wrong, where, and what to do."""

from collections.abc import Mapping
from typing import Any


def as_sentence(message: object) -> str:
    """An error's message, to stand by itself on a page."""
    text = str(message)
    return f"{text[:1].upper()}{text[1:]}{'' if text.endswith(('.', '?')) else '.'}"


class SmartbedError(Exception):
    """A fault that a user can act on. The command line prints it without a traceback."""


class SettingsError(SmartbedError):
    """A setting is missing, unknown or out of range."""


class FrameError(SmartbedError):
    """Something that a mat sent is not a usable frame."""


class RecordingError(SmartbedError):
    """A recording cannot be read, or could be read in more than one way."""


class ModelError(SmartbedError):
    """A model cannot be loaded, run or trained as asked."""


class BusError(SmartbedError):
    """The bus cannot be reached just now."""


class StoreError(SmartbedError):
    """The database cannot be opened, read or written."""


def reason_of(problem: Mapping[str, Any]) -> str:
    """The words of one of pydantic's errors, as our own validator wrote them."""
    return str(problem["msg"]).removeprefix("Value error, ")
