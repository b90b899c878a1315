"""Recognising a mat's size and format from what it sends, where they were not given."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

import simdjson

from smartbed_core.errors import FrameError
from smartbed_core.settings.beds import BedSettings
from smartbed_core.settings.ingest import MqttSettings
from smartbed_core.settings.sources import BodiTrakSource, SerialSource
from smartbed_ingest.filter import Frames
from smartbed_ingest.formats import format_for
from smartbed_ingest.formats.interface import PADDING
from smartbed_ingest.formats.json import leaves, parse_json
from smartbed_ingest.pacing import Allowance
from smartbed_ingest.sources.boditrak import opened_dataport
from smartbed_ingest.sources.listening import listen

_MOST_KEYS = 32
_MOST_MESSAGES_HZ = 100


def recognised_frames(
    guesses: Sequence[BedSettings], broker: MqttSettings, quiet: bool = True
) -> Generator[tuple[BedSettings, Frames] | str, None, None]:
    """Each frame with the settings that read it, and in between a sentence on what is amiss.

    The guesses differ only in their mat's size. The first settings that read a frame are kept.
    """
    guesses = _fitting_dataport(guesses)
    status = f"Waiting for a message from {guesses[0].origin}."
    known, rows, pace = None, 0, Allowance(_MOST_MESSAGES_HZ, _MOST_MESSAGES_HZ)
    with closing(listen(guesses[0], broker, quiet)) as arrivals:
        for arrival in arrivals:
            if arrival is None or not pace.take(arrival.clock_s):
                yield status
                continue
            try:
                if isinstance(arrival.message, FrameError):
                    raise arrival.message
                # The tail of a line that was under way can have a row's length by chance.
                rows = rows + 1 if _is_one_row(guesses, arrival.message) else 0
                if not known and rows > 1:
                    break
                known, values = _decode([known] if known else guesses, arrival.message, not known)
            except FrameError as error:
                yield (status := f"The last message was refused: {error}.")
            else:
                yield known, values
    yield from recognised_frames([_with(bed, line="row") for bed in guesses], broker, quiet)


def _decode(
    guesses: Sequence[BedSettings], message: bytes, may_vary: bool
) -> tuple[BedSettings, Frames]:
    errors = []
    for guess in guesses:
        for bed in [*(_variants(guess, message) if may_vary else ()), guess]:
            try:
                return bed, format_for(bed.source, bed.mat.grid.shape).decode(message).values
            except FrameError as error:
                errors.append(error)
    raise errors[0]


def _variants(bed: BedSettings, message: bytes) -> Iterator[BedSettings]:
    """Settings that the look of a message suggests. What a person has set is left as it is."""
    source = bed.source
    given = source.model_fields_set
    if isinstance(source, BodiTrakSource) or given & {"values_at", "time_at", "line", "prefix"}:
        return
    text = message.strip(PADDING)
    is_free = not given & {"format", "skip_before", "skip_after"}
    if text.startswith((b"{", b"[")) and (is_free or source.format == "json"):
        try:
            found = leaves(parse_json(text))
            paths = [path for path, each in found if isinstance(each, simdjson.Array)][:_MOST_KEYS]
        except FrameError:
            paths = []
        for path in sorted(paths, key=lambda path: path != source.values_at):
            keyed = _with(bed, format="json", **({} if path == "pressure" else {"values_at": path}))
            yield keyed
            if "order" not in given:
                yield _with(keyed, order="columns")
    elif is_free and message.isascii() and b"\0" not in message.removesuffix(b"\0"):
        yield _with(bed, format="text")
    elif is_free and not isinstance(source, SerialSource):
        yield _with(bed, format="binary")
        yield _with(bed, format="binary", cell="u8")


def _is_one_row(guesses: Sequence[BedSettings], message: bytes) -> bool:
    """Whether a serial mat sends a row a line, which needs the stream cut in another way."""
    source = guesses[0].source
    if not isinstance(source, SerialSource) or source.format != "text":
        return False
    count = len(message.replace(b",", b" ").replace(b";", b" ").split())
    is_row = any(count == bed.mat.grid.columns for bed in guesses)
    return is_row and "line" not in source.model_fields_set


def _fitting_dataport(guesses: Sequence[BedSettings]) -> Sequence[BedSettings]:
    source = guesses[0].source
    if not isinstance(source, BodiTrakSource):
        return guesses
    with opened_dataport(source) as dataport:
        sensor, _ = dataport.overview()
    for bed in guesses:
        if bed.mat.grid.shape == (sensor.rows, sensor.columns):
            return [bed]
        if bed.mat.grid.shape == (sensor.columns, sensor.rows):
            return [_with(bed, order="columns")]
    return guesses


def _with(bed: BedSettings, **source: str) -> BedSettings:
    return bed.model_copy(update={"source": bed.source.model_copy(update=source)})
