"""What mats put on the wire. Each format is written once, for every transport."""

from functools import lru_cache

from smartbed_core.settings.sources import BodiTrakSource, FormatSettings
from smartbed_ingest.formats.binary import BinaryFormat
from smartbed_ingest.formats.interface import MAX_MESSAGE_BYTES, Cutter, Format, Sample, Shape
from smartbed_ingest.formats.json import JsonFormat
from smartbed_ingest.formats.text import TextFormat

__all__ = ["MAX_MESSAGE_BYTES", "Cutter", "Format", "Sample", "format_for"]

_FORMATS: dict[str, type[Format]] = {"json": JsonFormat, "text": TextFormat, "binary": BinaryFormat}


@lru_cache(maxsize=64)
def format_for(source: FormatSettings | BodiTrakSource, shape: Shape) -> Format:
    """The format of a source whose frames are (rows, columns)."""
    if isinstance(source, BodiTrakSource):
        cells = source.model_dump(exclude={"type", "url", "sensor", "poll_every"})
        source = FormatSettings(values_at=f"readings.{source.sensor}", **cells)
    return _FORMATS[source.format](source, shape)
