"""A BodiTrak DataPort, polled over HTTP."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import httpx2
import msgspec

from smartbed_core.settings.sources import BodiTrakSource
from smartbed_ingest.sources.device import DeviceError, DeviceReader

MAX_ANSWER_BYTES = 16 * 2**20
_TIMEOUT_S = 3.0
_MOST_FRAMES_A_POLL = 10

_Answer = TypeVar("_Answer")


class Sensor(msgspec.Struct):
    """One of a DataPort's mats."""

    rows: int
    columns: int


class _Numbered(msgspec.Struct):
    id: int


class _Overview(msgspec.Struct):
    sensors: list[Sensor]
    frames: list[_Numbered] = []


class DataPort:
    """The two requests that a DataPort answers."""

    def __init__(self, source: BodiTrakSource, client: httpx2.Client) -> None:
        self._source = source
        self._client = client

    def overview(self) -> tuple[Sensor, int]:
        """Our sensor, and the id of the newest frame."""
        overview = self._get("/api", _Overview)
        if self._source.sensor >= len(overview.sensors):
            raise DeviceError(
                f"{self._source.url} has {len(overview.sensors)} sensors, counted from 0, "
                f"so there is no sensor {self._source.sensor}"
            )
        newest = max((frame.id for frame in overview.frames), default=0)
        return overview.sensors[self._source.sensor], newest

    def frames_after(self, after: int) -> list[tuple[int, bytes]]:
        """The id and the JSON of each newer frame, oldest first."""
        frames = map(bytes, self._get(f"/api/frames?after={after}", list[msgspec.Raw]))
        numbered = ((msgspec.json.decode(frame, type=_Numbered).id, frame) for frame in frames)
        return sorted(frame for frame in numbered if frame[0] > after)

    def _get(self, path: str, kind: type[_Answer]) -> _Answer:
        body = bytearray()
        deadline = time.monotonic() + _TIMEOUT_S
        with self._client.stream("GET", self._source.url + path) as response:
            if not response.is_success:
                raise DeviceError(f"{self._source.url} answered HTTP {response.status_code}")
            for chunk in response.iter_raw():
                body += chunk
                if len(body) > MAX_ANSWER_BYTES or time.monotonic() > deadline:
                    raise DeviceError(
                        f"the answer of {self._source.url} passed the limit of "
                        f"{MAX_ANSWER_BYTES} bytes or {_TIMEOUT_S:g} s"
                    )
        return msgspec.json.decode(body, type=kind)


@contextmanager
def opened_dataport(source: BodiTrakSource) -> Iterator[DataPort]:
    """A connection to a DataPort. Its failures come out as DeviceError."""
    # A mat is on the ward's own network, so the machine's proxy is not for it.
    options = {"Accept-Encoding": "identity"}
    try:
        with httpx2.Client(timeout=_TIMEOUT_S, trust_env=False, headers=options) as client:
            yield DataPort(source, client)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise DeviceError(f"{source.url} cannot be reached: {error}") from error
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise DeviceError(f"{source.url} does not answer as a DataPort: {error}") from error


class BodiTrakReader(DeviceReader):
    """Takes only frames made since it connected: those that the DataPort holds may be old."""

    def _read(self) -> None:
        source, grid = self.bed.source, self.bed.mat.grid
        assert isinstance(source, BodiTrakSource)
        with opened_dataport(source) as dataport:
            sensor, newest = dataport.overview()
            sent = grid.shape[::-1] if source.order == "columns" else grid.shape
            if (sensor.rows, sensor.columns) != sent:
                turned = (sensor.columns, sensor.rows) == sent
                raise DeviceError(
                    f"{self.bed.origin} has {sensor.columns} columns and {sensor.rows} rows, "
                    f"but the mat is {grid.size}; check {'order' if turned else 'size'}"
                )
            self._opened()
            while not self._stop.wait(source.poll_every.total_seconds()):
                frames = dataport.frames_after(newest)
                for _, frame in frames[-_MOST_FRAMES_A_POLL:]:
                    self._inbox.put(self.bed.id, frame)
                # A DataPort that has restarted counts from the beginning again.
                newest = frames[-1][0] if frames else min(newest, dataport.overview()[1])
