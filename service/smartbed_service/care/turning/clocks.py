"""Time under load, cleared only by unbroken, observed relief. Surfaces and sites share it."""

from collections.abc import Container, Iterable
from typing import Generic, TypeVar

from msgspec import Struct

from smartbed_core.sites import SiteState
from smartbed_service.care.records import NEVER, Load

_Part = TypeVar("_Part")


class Clock(Struct, forbid_unknown_fields=True):
    """One part's time under load since its last relief."""

    began: float
    banked_s: float = 0.0
    on_since: float | None = None
    off_since: float | None = None
    """Since when the part has been seen to be free of load, with no break."""
    allowed_s: float = 0.0
    """The reading that earlier plans allowed it. A stricter one makes none of that overdue."""
    passed_s: float | None = None
    """The limit that it had passed when that changed. It is held to that one."""
    eased: tuple[float, float] | None = None
    """When staff last gave it longer, and the limit that it was held to until then."""
    felt_until: float | None = None
    """When the mat stopped feeling a site's load. None while it feels it."""
    may_have_rested: bool = False
    """A site's load was not felt for as long as a rest takes, but no rest was seen either."""

    def loaded_s(self, now: float) -> float:
        """The time under load so far."""
        return self.banked_s + (0 if self.on_since is None else max(now - self.on_since, 0))

    def reaches(self, limit_s: float) -> float:
        """When a running clock passes the limit. A stopped one never does."""
        if self.on_since is None:
            return NEVER
        return self.on_since + (self.passed_s or max(limit_s, self.allowed_s)) - self.banked_s

    def is_relieved(self, at: float, relief_s: float) -> bool:
        """Whether the part had had its rest by then."""
        return self.off_since is not None and at - self.off_since >= relief_s


class Clocks(Struct, Generic[_Part], forbid_unknown_fields=True):
    """The clocks of several parts of a body.

    Relief is settled only when something changes, and as of when that change began. A timer would
    clear a clock while a return to it was still waiting to be confirmed.
    """

    of: dict[_Part, Clock] = {}

    def load(self, part: _Part, at: float) -> None:
        """Start the part's clock, or resume it."""
        clock = self.of.setdefault(part, Clock(at))
        if clock.on_since is None:
            clock.on_since, clock.off_since = at, None

    def unload(self, part: _Part, at: float) -> None:
        """Stop the part's clock, and begin its rest unless that has begun."""
        clock = self.of[part]
        if clock.off_since is None:
            clock.banked_s, clock.on_since, clock.off_since = clock.loaded_s(at), None, at

    def settle(self, at: float, relief_s: float) -> None:
        """Clear the clocks that were relieved by then."""
        self.of = {part: c for part, c in self.of.items() if not c.is_relieved(at, relief_s)}

    def lose_sight(self, at: float, relief_s: float) -> None:
        """Running clocks run on, and every rest is broken."""
        self.settle(at, relief_s)
        for clock in self.of.values():
            clock.off_since = None

    def regain_sight(self, at: float) -> None:
        """Every rest begins again."""
        for clock in self.of.values():
            if clock.on_since is None:
                clock.off_since = at

    def level(
        self,
        pairs: Iterable[tuple[_Part, _Part]],
        unseen: Container[_Part],
        at: float,
        relief_s: float,
    ) -> None:
        """Give the lighter of each pair the other's time under load."""
        self.settle(at, relief_s)
        for pair in pairs:
            loads = {part: self.of[part].loaded_s(at) for part in pair if part in self.of}
            if not loads:
                continue
            heavier = max(loads, key=loads.__getitem__)
            lighter, known = pair[pair[0] == heavier], self.of[heavier]
            clock = self.of.setdefault(lighter, Clock(known.began))
            clock.banked_s += loads[heavier] - loads.get(lighter, 0)
            if clock.on_since is None:
                clock.off_since = None if lighter in unseen else known.off_since or at

    def change_limit(
        self, old_s: float, new_s: float, at: float, relief_s: float, by_the_hour: bool = False
    ) -> None:
        """The limit changes. What was within the old one stays so.

        Staff can allow more time to a clock that has passed its limit. Nightfall cannot. One that
        has passed the new limit too stays overdue from when it was. More time that is taken back
        sooner than a rest takes was a slip, and allowed nothing.
        """
        for clock in self.of.values():
            limit_s, loaded_s = clock.passed_s or max(old_s, clock.allowed_s), clock.loaded_s(at)
            if not by_the_hour and new_s != old_s:
                if clock.eased and at - clock.eased[0] < relief_s:
                    limit_s = min(limit_s, clock.eased[1])
                elif new_s > limit_s:
                    clock.eased = at, limit_s
            clock.allowed_s = min(limit_s, loaded_s)
            is_held = loaded_s >= limit_s and (by_the_hour or loaded_s >= new_s)
            clock.passed_s = limit_s if is_held else None

    def loads(self, now: float, relief_s: float, unseen: set[_Part]) -> dict[_Part, Load]:
        """The clocks that are not yet relieved, as staff see them."""
        return {
            part: Load(
                running := clock.on_since is not None,
                clock.loaded_s(now),
                None if clock.off_since is None else clock.off_since + relief_s,
                _state(running, part in unseen),
                clock.may_have_rested or now - (clock.felt_until or now) >= relief_s,
            )
            for part, clock in self.of.items()
            if not clock.is_relieved(now, relief_s)
        }


def _state(running: bool, unseen: bool) -> SiteState:
    if unseen:
        return SiteState.UNSEEN
    return SiteState.LOADED if running else SiteState.FREE
