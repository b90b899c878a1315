"""One WebSocket client: what it watches, and what is waiting to be sent to it."""

import asyncio
import itertools
import math
import time
from collections import OrderedDict, deque
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Protocol, Self

from smartbed_core.settings import Settings
from smartbed_service.store.people.audit import Entry

BEHIND_AFTER_S = 1.0
DEADLINE_S = 30.0
_GATHER_S = 0.1
_JITTER = 0.2
_SOUNDING_LASTS_S = 5.0

ENDED_BY_SIGN_OUT = 4401
ENDED_TO_START_AFRESH = 1012
ENDED_AS_TOO_SLOW = 1013


class Socket(Protocol):
    """What a client needs of its connection."""

    async def send_text(self, data: str) -> None: ...

    async def send_bytes(self, data: bytes) -> None: ...


@dataclass(frozen=True)
class View:
    """What a client has asked for. Clients with equal views share their heartbeat."""

    beds: frozenset[str] | None = None
    ward: str | None = None
    poses: bool = True
    pictures: bool = False
    states: bool = False
    batch: bool = False
    every_s: float = 0.0
    wall: bool = False
    screen: bool = False
    """People rely on it to sound alerts, so it must never be left watching nothing."""
    lost_ward: str | None = None
    """The ward that a screen asked for, while there is none of that name, or none for it."""
    visible_wards: frozenset[str] | None = None
    """The only wards that its credential may see, if that is limited."""

    def under(self, settings: Settings) -> Self:
        """The view that these settings give. A screen whose ward is gone gets every ward."""
        asked = self.ward or self.lost_ward
        if not (self.screen and asked):
            return self
        if self.may_see(asked) and asked in settings.bed_ids_by_ward:
            return replace(self, ward=asked, lost_ward=None)
        return replace(self, ward=None, lost_ward=asked)

    def may_see(self, ward: str | None) -> bool:
        """Whether its credential has this ward."""
        return self.visible_wards is None or ward in self.visible_wards

    def has_ward(self, ward: str | None) -> bool:
        """Whether this ward is one that it has asked for, and may see."""
        return self.may_see(ward) and (not self.ward or ward == self.ward)

    def beds_shown(self, settings: Settings) -> list[str]:
        """Those that it `shows`, in their order. A ward's view need not look at every bed."""
        beds = settings.bed_ids_by_ward.get(self.ward, ()) if self.ward else settings.beds_by_id
        if self.beds is None and self.visible_wards is None:
            return list(beds)
        return [bed for bed in beds if self.shows(settings, bed)]

    def shows(self, settings: Settings, bed: str) -> bool:
        """Whether the bed is one of those asked for."""
        if self.beds is not None and bed not in self.beds:
            return False
        known = settings.beds_by_id.get(bed)
        return self.has_ward(known.ward if known else None)


class Client:
    """Offering a message never waits. Use it from the event loop only.

    A client that keeps up gets every pose. One that falls behind gets each bed's latest. Alerts go
    first and are all kept, until the client has taken nothing for DEADLINE_S and is cut off.
    """

    def __init__(self, view: View, credential_id: str) -> None:
        self.view = view
        self.credential_id = credential_id
        self.audit_entry: Entry | None = None
        self.ended: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._urgent: deque[str] = deque()
        self._latest: OrderedDict[Hashable, str] = OrderedDict()
        self._pictures: dict[str, bytes] = {}
        self._numbers = itertools.count()
        self._next_pose_at: dict[str, float] = {}
        self._has_work = asyncio.Event()
        self._busy_since = self._progress_at = 0.0
        self._sounding_until = -math.inf

    @property
    def sounding(self) -> bool:
        """Whether it has lately said that it can sound an alarm. A sleeping tab stops saying so."""
        return time.monotonic() < self._sounding_until

    def note_sounding(self) -> None:
        """It has just said so."""
        self._sounding_until = time.monotonic() + _SOUNDING_LASTS_S

    def offer_first(self, messages: list[str]) -> None:
        """Queue messages ahead of all others."""
        self._wake()
        self._urgent.extendleft(reversed(messages))

    def offer_alert(self, message: str) -> None:
        """Queue a message that nothing replaces."""
        self._wake()
        self._urgent.append(message)

    def offer_latest(self, subject: Hashable, message: str) -> None:
        """Queue a message that replaces any unsent one on the same subject."""
        self._wake()
        self._latest[subject] = message

    def takes_pose(self, bed: str, now: float) -> bool:
        """Whether the view wants a pose of this bed now. If so, one must be offered."""
        if not self.view.every_s:
            return self.view.poses
        if not self.view.poses or now < self._next_pose_at.get(bed, 0.0):
            return False
        self._next_pose_at[bed] = now + self.view.every_s * (1 - _JITTER)
        return True

    def offer_pose(self, bed: str, message: str, picture: bytes, now: float) -> None:
        """Queue a pose, and its picture if there is one."""
        self._wake()
        behind = now - self._busy_since > BEHIND_AFTER_S
        self._latest[bed if behind else next(self._numbers)] = message
        if picture:
            self._pictures[bed] = picture

    def is_stalled(self, now: float) -> bool:
        """Whether it is past its deadline."""
        return self._has_work.is_set() and now - self._progress_at > DEADLINE_S

    def end(self, close_code: int) -> None:
        """Have the connection closed."""
        if not self.ended.done():
            self.ended.set_result(close_code)

    async def send_forever(self, socket: Socket) -> None:
        """Send what is offered, as fast as the client takes it."""
        while await self._has_work.wait():
            if self.view.batch:
                await asyncio.sleep(_GATHER_S)
            while self._urgent or self._latest or self._pictures:
                if self._pictures:
                    pictures, self._pictures = self._pictures, {}
                    await socket.send_bytes(b"".join(pictures.values()))
                if self._urgent or self._latest:
                    await socket.send_text(self._take_all() if self.view.batch else self._take())
                self._progress_at = time.monotonic()
            self._has_work.clear()

    def _take(self) -> str:
        return self._urgent.popleft() if self._urgent else self._latest.popitem(last=False)[1]

    def _take_all(self) -> str:
        messages = ",".join((*self._urgent, *self._latest.values()))
        self._urgent.clear()
        self._latest.clear()
        return f"[{messages}]"

    def _wake(self) -> None:
        if not self._has_work.is_set():
            self._busy_since = self._progress_at = time.monotonic()
            self._has_work.set()
