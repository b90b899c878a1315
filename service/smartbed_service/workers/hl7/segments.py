"""From the bytes of a message to its segments, and from their fields to plain text."""

import logging
import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from contextlib import suppress

import hl7

from smartbed_service.workers.hl7.faults import AdtError, Fault

# The library logs the text of a field whose escapes it cannot read, and that may be a name.
logging.getLogger(hl7.util.logger.name).disabled = True

_SEGMENTS_READ = ("MSH", "EVN", "PID", "PV1", "MRG")
_MOST_CHARACTERS_READ = 32_000
_HEADER = re.compile(r"MSH[^\w\s]{5}")
_NULL = '""'
_CHARACTER_SETS = {f"8859/{part}": f"iso-8859-{part}" for part in (*range(1, 10), 15)}
_UTF_8 = "UNICODE UTF-8"


def read_segments(block: bytes, encoding: str) -> hl7.Message:
    """The segments that we use. `encoding` is the one in the settings."""
    declared = field_text(read_header(block).segment("MSH"), 18).upper()
    is_utf_8 = declared == _UTF_8 or block.lstrip().startswith(BOM_UTF8)
    # Senders often declare a set that they do not use. Only UTF-8 fails on other bytes.
    encodings = ["utf-8"] * is_utf_8 + [encoding, *filter(None, [_CHARACTER_SETS.get(declared)])]
    if (text := _decoded(_bare(block), encodings)) is None:
        reason = f"the message is not {encoding} text; check integrations.hl7.encoding"
        raise AdtError(Fault.UNREADABLE, reason)
    return _parse(text, encodings)


def read_header(block: bytes) -> hl7.Message:
    """The first line alone, in Latin-1, which gives back the sender's own bytes."""
    return _parse(re.split(rb"[\r\n]", _bare(block), maxsplit=1)[0].decode("latin-1"), ())


def field_text(
    segment: hl7.Segment | None, field: int, repeat: int = 1, component: int = 1, part: int = 1
) -> str:
    """One value, or "" if there is none."""
    try:
        text: str = segment.extract_field(1, field, repeat, component, part) if segment else ""
    except IndexError:
        return ""
    return "" if text == _NULL else " ".join(text.split())


def repeats(segment: hl7.Segment | None, field: int) -> range:
    """The numbers of a field's repetitions."""
    return range(1, len(segment(field)) + 1) if segment and field < len(segment) else range(0)


def _bare(block: bytes) -> bytes:
    return block.lstrip().removeprefix(BOM_UTF8).lstrip()


def _decoded(data: bytes, encodings: Sequence[str]) -> str | None:
    for encoding in encodings:
        with suppress(UnicodeDecodeError):
            return data.decode(encoding)
    return None


def _parse(text: str, encodings: Sequence[str]) -> hl7.Message:
    lines = [line for line in re.split(r"[\r\n]+", text.strip()) if line.startswith(_SEGMENTS_READ)]
    kept = "\r".join(lines)
    if not _HEADER.match(kept) or len(set(kept[3:8])) < 5 or kept[3] not in kept[8:10]:
        raise AdtError(Fault.UNREADABLE, "the message does not start with an MSH segment")
    if len(kept) > _MOST_CHARACTERS_READ:
        raise AdtError(Fault.UNREADABLE, "the MSH, EVN, PID, PV1 and MRG segments are too long")
    if any(line.startswith("MSH") for line in lines[1:]):
        raise AdtError(Fault.UNREADABLE, "send one message in each MLLP block")
    return hl7.parse(kept[:8] + _with_plain_escapes(kept[8:], kept[3:8], encodings))


def _with_plain_escapes(text: str, separators: str, encodings: Sequence[str]) -> str:
    """Leave the library only the escapes that it reads well. It takes hex bytes for letters."""
    escape = separators[3]
    mark, inner = re.escape(escape), f"[^{re.escape(separators)}\r]*"

    def plain(found: re.Match[str]) -> str:
        if found["hex"] and encodings:
            data = bytes.fromhex(found["hex"].replace(escape, "").replace("X", ""))
            letters = _decoded(data, encodings) or data.decode("latin-1")
            return "".join(f"{escape}X{ord(c):02X}{escape}" if c.isascii() else c for c in letters)
        # Formatting has no place in these segments, and `\.sp999999999\` would fill the memory.
        code = found["other"] or ""
        return " " if code.startswith(".") else "" if code in ("H", "N") else found[0]

    hex_run = f"(?:{mark}X(?:[0-9A-Fa-f]{{2}})+{mark})+"
    return re.sub(f"(?P<hex>{hex_run})|{mark}(?P<other>{inner}){mark}", plain, text)
