"""Paths that may lead into a zip, and the recordings that a folder or zip holds."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import cast

from smartbed_core.errors import RecordingError
from smartbed_ingest.recordings.zips import opened_member

SUFFIXES = {".txt", ".csv", ".tsv", ".asf", ".json", ".jsonl", ".ndjson", ".npy", ".npz", ".mat"}
_BUFFER_BYTES = 2**16
_PAPERWORK = re.compile(r"readme|licen[cs]e|sha\d*sums|md5sums", re.IGNORECASE)


def find_recordings(path: Path) -> list[Path]:
    """A file by itself, or the recordings in a folder or zip at any depth, in natural order."""
    archive, inside = split_at(path, ".zip")
    try:
        if archive:
            with zipfile.ZipFile(archive) as opened:
                members = _members(opened)
            if inside in members:
                return [path]
            under = PurePosixPath(inside)
            names = [
                PurePosixPath(name).relative_to(under)
                for name in _short_names(members, inside)
                if PurePosixPath(name).is_relative_to(under)
            ]
        elif path.is_dir():
            names = [PurePosixPath(f.relative_to(path)) for f in path.rglob("*") if f.is_file()]
        else:
            return [path]
    except (OSError, zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise RecordingError(f"{path} cannot be read: {error}") from error
    found = [path / name for name in sorted(filter(_is_recording, names), key=_natural_order)]
    if not found:
        raise RecordingError(f"{path} holds no recording ({', '.join(sorted(SUFFIXES))})")
    return found


def split_at(path: Path, suffix: str) -> tuple[Path | None, str]:
    """The file with this suffix that the path leads to or into, and the rest of the path."""
    for outer in (path, *path.parents):
        if outer.suffix.lower() == suffix and outer.is_file():
            return outer, "/".join(path.relative_to(outer).parts)
    return None, ""


@contextmanager
def opened_file(path: Path) -> Iterator[tuple[io.BufferedReader, int]]:
    """A file or a zip's member, and its size in bytes."""
    archive, inside = split_at(path, ".zip")
    if (archive and not inside) or path.is_dir():
        found = find_recordings(path)
        raise RecordingError(f"{path} holds {len(found)} recordings; name one, such as {found[0]}")
    if archive is None:
        with path.open("rb") as file:
            yield file, path.stat().st_size
        return
    with zipfile.ZipFile(archive) as opened:
        if (member := _members(opened).get(inside)) is None:
            raise RecordingError(f"{archive} holds no file named {inside}")
        with opened_member(opened, member) as content:
            yield io.BufferedReader(cast(io.RawIOBase, content), _BUFFER_BYTES), member.file_size


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """Files by name. If one folder wraps them all, they also go by their names within it."""
    members = {
        member.filename: member
        for member in archive.infolist()
        if not member.filename.endswith("/") and not member.filename.startswith("__MACOSX/")
    }
    if len({name.partition("/")[0] for name in members}) == 1:
        return {name.split("/", 1)[-1]: member for name, member in members.items()} | members
    return members


def _short_names(members: dict[str, zipfile.ZipInfo], inside: str) -> list[str]:
    """One name for each file, the shortest that lies under `inside`."""
    names = {}
    for name in sorted(members, key=len, reverse=True):
        if name.startswith(inside):
            names[members[name].filename] = name
    return list(names.values())


def _is_recording(name: PurePosixPath) -> bool:
    is_hidden = any(part.startswith((".", "/")) for part in name.parts)
    return name.suffix.lower() in SUFFIXES and not is_hidden and not _PAPERWORK.search(name.stem)


def _natural_order(name: PurePosixPath) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name).lower())
