"""Opening a zip's member in memory that does not depend on what it unpacks to."""

import bz2
import copy
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from smartbed_core.errors import FrameError

# No deflated member can pass 1032. Frames that are all alike come nowhere near this.
_MOST_TIMES_SMALLER = 5000
_HARMLESS_BYTES = 2**24


@contextmanager
def opened_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    """The member's content, as a stream."""
    if member.flag_bits & 1:
        raise FrameError("it is locked with a password; unpack it first")
    if member.file_size > max(_HARMLESS_BYTES, _MOST_TIMES_SMALLER * member.compress_size):
        raise FrameError(
            f"its {member.compress_size} bytes would unpack to {member.file_size}, "
            f"past the limit of {_MOST_TIMES_SMALLER} times as many"
        )
    if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with archive.open(member) as file:
            yield file
    elif member.compress_type == zipfile.ZIP_BZIP2:
        # zipfile unpacks whole blocks of bzip2 at once, however little is asked for.
        packed = copy.copy(member)
        packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
        del packed.CRC  # It is of the unpacked bytes, which bzip2 checks for itself.
        with archive.open(packed) as raw, bz2.BZ2File(raw) as unpacked:
            yield unpacked
    else:
        method = zipfile.compressor_names.get(member.compress_type, "an unknown method")  # type: ignore[attr-defined]
        raise FrameError(f"it is packed with {method}; unpack it, or pack it as an ordinary zip")
