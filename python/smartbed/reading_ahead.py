"""Reading and filtering the rest of a long recording on a second core."""

import itertools
import os
import pickle
import signal
import sys
import threading
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple, NoReturn

import msgspec

from smartbed_core.errors import RecordingError
from smartbed_core.messages import Frame
from smartbed_core.packing import Packer, Unpacker
from smartbed_ingest.recordings import Recording

# A recording that ends within these is not worth a process.
_BATCHES_FIRST = 8
_PIPE_BYTES = 2**20


class Batch(NamedTuple):
    """The next frames of a recording."""

    frames: list[Frame]
    share_done: float


def in_batches(
    frames: Iterator[list[Frame]], recording: Recording, may_fork: bool
) -> Generator[Batch, None, None]:
    """The frames. Where it is safe and of use, a copy of this process goes on making them."""
    batches = (Batch(some, recording.share_done()) for some in frames)
    given = 0
    for batch in itertools.islice(batches, _BATCHES_FIRST):
        given += 1
        yield batch
    # Threads would take turns at the interpreter, and a lock that one held would outlive a fork.
    if (
        sys.platform == "linux"
        and may_fork
        and given == _BATCHES_FIRST
        and len(os.sched_getaffinity(0)) > 1
        and threading.active_count() == 1
    ):
        yield from _from_a_copy(batches, recording)
    else:
        yield from batches


def _from_a_copy(batches: Iterator[Batch], recording: Recording) -> Iterator[Batch]:
    import fcntl

    reading_end, writing_end = os.pipe()
    with suppress(OSError):  # The usual size only makes the two wait for each other more often.
        fcntl.fcntl(writing_end, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    if not (copy := os.fork()):
        os.close(reading_end)
        _send(batches, recording, os.fdopen(writing_end, "wb"))
    os.close(writing_end)
    try:
        with os.fdopen(reading_end, "rb") as pipe:
            yield from _received(pipe, recording)
    finally:
        os.kill(copy, signal.SIGKILL)
        os.waitpid(copy, 0)


def _send(batches: Iterator[Batch], recording: Recording, pipe: BinaryIO) -> NoReturn:
    try:
        error, packer = None, Packer()
        try:
            for frames, share_done in batches:
                packed = msgspec.msgpack.encode([packer.pack(frame) for frame in frames])
                pipe.write(pickle.dumps((packed, share_done)))
        except Exception as raised:
            error = raised
        pickle.dump((None, (recording.warnings, error)), pipe)
        pipe.flush()
    finally:
        os._exit(0)


def _received(pipe: BinaryIO, recording: Recording) -> Iterator[Batch]:
    unpacker = Unpacker(Frame)
    try:
        while (sent := pickle.load(pipe))[0]:
            yield Batch(list(unpacker.unpack(sent[0])), sent[1])
    except (EOFError, pickle.UnpicklingError):
        raise RecordingError(f"{recording.name}: the process that read it was ended") from None
    recording.warnings[:], error = sent[1]
    if error:
        raise error
