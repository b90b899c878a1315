"""A copy of a worker's beds on local disk, to carry on from while the database is away."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from smartbed_core.settings import Settings
from smartbed_service.care.folding.fold import checkpoint_format
from smartbed_service.care.monitor import BedRecord
from smartbed_service.care.records import AlertEvent
from smartbed_service.store.clock import Anchor
from smartbed_service.store.files.spool import Spool
from smartbed_service.workers.care.saving import MatWrite
from smartbed_service.workers.care.watched import Watched


class SpooledBed(Struct, tag="bed", forbid_unknown_fields=True):
    """A bed's unsaved alerts, and its record, which only the same rules can read."""

    id: str
    mat: str | None
    unsaved: list[AlertEvent]
    format: str = ""
    packed: bytes = b""

    @property
    def record(self) -> BedRecord | None:
        """None after an upgrade."""
        if self.format != checkpoint_format():
            return None
        try:
            return replace(
                msgspec.msgpack.decode(self.packed, type=BedRecord), unsaved=self.unsaved
            )
        except msgspec.ValidationError:
            return None


class _SpooledMat(Struct, tag="mat", forbid_unknown_fields=True):
    write: MatWrite


class _Beat(Struct, tag="beat", forbid_unknown_fields=True):
    watcher: str
    time: float
    anchors: list[Anchor]


_Entry = SpooledBed | _SpooledMat | _Beat


class Spooled(Struct):
    """What earlier workers on this machine have left."""

    beds: dict[str, SpooledBed] = {}
    mats: dict[str, MatWrite] = {}
    anchors: list[Anchor] = []
    latest: float = 0.0


class CareSpool:
    """Writing has a thread of its own, so a slow disk delays no alert."""

    def __init__(self, settings: Settings, watcher: str) -> None:
        path = settings.state_folder("care") / "spool.db"
        self._spool: Spool[_Entry] = Spool(path, _Entry)
        self._watcher = watcher
        self._thread = ThreadPoolExecutor(1, "care-spool")

    def read(self) -> Spooled:
        """All that is on disk. A mat is known to have sent until its worker's last beat."""
        entries, found = self._thread.submit(self._spool.load).result().values(), Spooled()
        beats = {entry.watcher: entry for entry in entries if isinstance(entry, _Beat)}
        for entry in entries:
            if isinstance(entry, SpooledBed):
                found.beds[entry.id] = entry
            elif isinstance(entry, _SpooledMat):
                state, beat = entry.write.record.state, beats.get(entry.write.watcher)
                state.vouch(beat.time if beat else None)
                found.mats[state.id] = entry.write
        if last := max(beats.values(), key=lambda beat: beat.time, default=None):
            found.anchors, found.latest = last.anchors, last.time
        idle = (
            beats.keys()
            - {write.watcher for write in found.mats.values()}
            - {last and last.watcher}
        )
        self._thread.submit(self._spool.save, {f"beat {watcher}": None for watcher in idle})
        return found

    def write(
        self,
        watched: Watched,
        beds: Iterable[str],
        mats: Iterable[str],
        now: float,
        anchors: list[Anchor],
    ) -> None:
        """Copy these beds and mats as they are now."""
        changes: dict[str, _Entry] = {
            f"beat {self._watcher}": _Beat(self._watcher, now, [*anchors])
        }
        for bed in beds:
            record = watched.beds[bed].copied()
            packed = msgspec.msgpack.encode(replace(record, unsaved=[]))
            changes[f"bed {bed}"] = SpooledBed(
                bed, record.mat, record.unsaved, checkpoint_format(), packed
            )
        for mat in mats:
            changes[f"mat {mat}"] = _SpooledMat(watched.mat_write(mat))
        self._thread.submit(self._spool.save, changes)

    def forget_beds(self, beds: Iterable[str]) -> None:
        """Drop these, so that a renamed or retired bed keeps no patient's name on disk."""
        self._thread.submit(self._spool.save, {f"bed {bed}": None for bed in beds})

    def close(self) -> bool:
        """Finish writing. False if the disk refused."""
        with self._thread:
            is_written = self._thread.submit(self._spool.save, {}).result()
        self._spool.close()
        return is_written
