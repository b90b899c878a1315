"""The documents of a JSON file: one, one a line, or one after another in any layout."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TextIO

from smartbed_core.errors import FrameError
from smartbed_ingest.formats import MAX_MESSAGE_BYTES
from smartbed_ingest.formats.json import parse_json
from smartbed_ingest.formats.numbers import shown
from smartbed_ingest.recordings.stored import Notes

MAX_DOCUMENT_BYTES = 64 * 2**20
_START = re.compile(rb"\{|\[(?=\s*(?:[\[\]{]|-?[\d.eE+-]+\s*,|$))")
_TOKEN = re.compile(rb'[\[\]{}]|"(?:[^"\\\n]|\\.)*+"?')
_BETWEEN = b" \t\n,\0\x1a\x1e"


class Document(NamedTuple):
    """One document, and where it stands."""

    content: Any
    line: int
    before: str
    """What a tool printed before it on its line, such as a time or a topic."""
    is_alone: bool
    """It is the file's only one."""


def read_documents(file: TextIO, notes: Notes) -> Iterator[Document]:
    """Each document. Of several, each has the limit of a mat's message."""
    held, at, line, is_first = b"", 0, 1, True
    while True:
        if len(held) - at < 2 * MAX_MESSAGE_BYTES:
            held, at = held[at:] + file.read(2 * MAX_MESSAGE_BYTES).encode(), 0
        found = _START.search(held, at)
        if (start := found.start() if found else len(held)) - at > MAX_MESSAGE_BYTES:
            raise FrameError(f"line {line}: no JSON starts within {MAX_MESSAGE_BYTES} bytes")
        skipped, _, before = held[at:start].rpartition(b"\n")
        if left_out := (skipped if found else held[at:]).strip(_BETWEEN):
            notes.warn(f"text that is not JSON was left out after line {line}: {shown(left_out)}")
        if not found:
            return
        line += held.count(b"\n", at, start)
        content, at = _parsed(held, start, line)
        if content is None:
            rest = held[start:]
            if len(rest) > MAX_MESSAGE_BYTES or is_first or b"\n{" in rest:
                yield Document(_whole(rest, file, line, is_first), line, "", is_first)
            else:
                notes.warn(f"the last frame, at line {line}, is cut off and was left out")
            return
        is_alone = is_first and not _START.search(held, at)
        yield Document(content, line, before.strip(_BETWEEN).decode(errors="replace"), is_alone)
        line, is_first = line + held.count(b"\n", start, at), False


def _parsed(held: bytes, start: int, line: int) -> tuple[Any, int]:
    """The document that starts here, and its end. None if it does not end within the limit."""
    depth = 0
    for token in _TOKEN.finditer(held, start, start + MAX_MESSAGE_BYTES):
        depth += (token[0] in b"[{") - (token[0] in b"]}")
        if not depth:
            return _parse(held[start : token.end()], line), token.end()
    return None, start


def _whole(text: bytes, file: TextIO, line: int, is_first: bool) -> Any:
    if is_first:
        text += file.read(MAX_DOCUMENT_BYTES).encode()
    if len(text) > MAX_DOCUMENT_BYTES:
        raise FrameError(
            f"line {line}: a JSON document may have {MAX_DOCUMENT_BYTES} bytes; write one for "
            "each frame, as in a .jsonl file"
        )
    return _parse(text, line)


def _parse(text: bytes, line: int) -> Any:
    try:
        return parse_json(text)
    except FrameError as error:
        raise FrameError(f"line {line}: {error}") from None
