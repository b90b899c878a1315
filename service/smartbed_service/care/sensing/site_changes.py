"""Telling a lasting change of a body's sites or its roll from a passing one."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from smartbed_core.pose import Pose
from smartbed_core.sites import SITE_BIT
from smartbed_service.care.limits import Limits
from smartbed_service.care.records import NEVER, SiteStretch
from smartbed_service.care.sensing.position import Position, PositionWatch

_ROLL_STEP_DEG = 3


class SiteChanges:
    """A change must last as long as a new posture must, and then dates from when it began."""

    def __init__(self, last: SiteStretch, roll_deg: float | None, limits: Limits) -> None:
        self._last = last
        self._roll_deg = roll_deg
        self._lasting_s = limits.confirm_after_s * limits.confirm_share
        self._changing: dict[int, float] = {}
        self._differing = 0
        self._rolled_since: float | None = None
        self._due_at = NEVER
        self._turned_at: float | None = None
        position = Position(*(getattr(last, name) for name in Position._fields))
        self._position = PositionWatch(position, self._lasting_s)

    def see(self, pose: Pose, is_confirmed: bool, row_mm: float, at: float) -> list[SiteStretch]:
        """Take a frame with a body in it. It gives the stretches that this confirms."""
        last = self._last
        differing = (pose.loaded_sites ^ last.loaded) | (pose.unseen_sites ^ last.unseen)
        if (turned_at := self._turned_at) is not None:
            pressed = differing & pose.loaded_sites
            self._watch({bit: turned_at for bit in SITE_BIT.values() if bit & pressed})
            self._turned_at = None
        if differing != self._differing:
            bits = (bit for bit in SITE_BIT.values() if bit & differing)
            self._watch({bit: self._changing.get(bit, at) for bit in bits})
        found = list(self._lasted(pose, at)) if at >= self._due_at else []
        if position := self._position.see(pose, is_confirmed, row_mm, at):
            start = max(at - self._lasting_s, self._last.start)
            self._last = replace(self._last, start=start, end=NEVER, **position._asdict())
            found.append(self._last)
        if is_confirmed and pose.roll_deg is not None:
            self._follow_roll(pose.roll_deg, at, found)
        return found

    def resume_after(self, turned_at: float) -> None:
        """The last worker may have confirmed a turn, but not the loads that it brought."""
        self._turned_at = turned_at if self._last.start < turned_at - self._lasting_s else None

    def begin_posture(self, roll_deg: float | None) -> None:
        """A new posture brings its own roll."""
        self._roll_deg, self._rolled_since = roll_deg, None
        self._position.begin_posture()

    def _watch(self, changing: dict[int, float]) -> None:
        self._changing, self._differing = changing, sum(changing)
        self._due_at = min(changing.values(), default=NEVER) + self._lasting_s

    def _lasted(self, pose: Pose, at: float) -> Iterator[SiteStretch]:
        masks: defaultdict[float, int] = defaultdict(int)
        for bit, since in self._changing.items():
            if at >= since + self._lasting_s:
                masks[since] |= bit
        self._watch({bit: since for bit, since in self._changing.items() if since not in masks})
        for since, mask in sorted(masks.items()):
            last = self._last
            loaded = last.loaded & ~mask | pose.loaded_sites & mask
            unseen = last.unseen & ~mask | pose.unseen_sites & mask
            self._last = replace(last, start=since, end=NEVER, loaded=loaded, unseen=unseen)
            yield self._last

    def _follow_roll(self, roll_deg: float, at: float, found: list[SiteStretch]) -> None:
        shown = self._roll_deg
        if shown is not None and abs((roll_deg - shown + 180) % 360 - 180) < _ROLL_STEP_DEG:
            self._rolled_since = None
            return
        since = self._rolled_since = self._rolled_since or at
        if at - since >= self._lasting_s:
            self._roll_deg, self._rolled_since = round(roll_deg), None
            found.append(replace(self._last, start=since, end=NEVER, roll_deg=self._roll_deg))
