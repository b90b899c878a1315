"""What a stage has learnt, kept in small files so that it outlasts a restart."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

log = logging.getLogger(__name__)

_State = TypeVar("_State", bound=msgspec.Struct)


class StateFiles(Generic[_State]):
    """One JSON file for each name, so that a mat's follows it to whichever worker reads it next.

    `kind` is a frozen struct whose tag is its format's version. With no folder, as for a
    recording, nothing is read or written.
    """

    def __init__(self, kind: type[_State], folder: Path | None = None) -> None:
        self._kind = kind
        self._folder = folder
        self._known: dict[str, _State] = {}
        self._on_disk: dict[str, _State] = {}
        self._writer = ThreadPoolExecutor(1, "state-files")
        self._has_failed = False

    def get(self, name: str) -> _State | None:
        """What was last kept under this name."""
        if name not in self._known and (state := self._read(name)) is not None:
            self._known[name] = self._on_disk[name] = state
        return self._known.get(name)

    def is_outdated(self, name: str) -> bool:
        """Whether another worker has written this file since we last read or wrote it."""
        ours = self._on_disk.get(name), self._known.get(name)
        return self._read(name) not in (None, *ours)

    def put(self, name: str, state: _State) -> None:
        """Keep this. It is written if it is news, by another thread, so that no frame waits."""
        if self._folder is not None and state != self._known.get(name):
            self._known[name] = state
            self._writer.submit(self._write, self._folder / f"{name}.json", state)

    def release(self, name: str) -> None:
        """Another worker writes this file now, so it must be read again when it is next needed."""
        self._known.pop(name, None)

    def close(self) -> None:
        """Finish writing."""
        self._writer.shutdown()

    def _read(self, name: str) -> _State | None:
        if self._folder is None:
            return None
        path = self._folder / f"{name}.json"
        try:
            return msgspec.json.decode(path.read_bytes(), type=self._kind)
        except FileNotFoundError:
            pass
        except (OSError, msgspec.DecodeError) as error:
            log.warning("%s cannot be used, so what it held is learnt afresh: %s", path, error)
        return None

    def _write(self, path: Path, state: _State) -> None:
        unfinished = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished.write_bytes(msgspec.json.encode(state))
            unfinished.replace(path)
        except OSError as error:
            if not self._has_failed:
                log.error("What belongs in %s will not outlast a restart: %s", path.parent, error)
            self._has_failed = True
        else:
            self._on_disk[path.stem], self._has_failed = state, False
