"""Which surface bears the weight, and for how long each has."""

from msgspec import Struct, field

from smartbed_service.care.records import Surface
from smartbed_service.care.turning.clocks import Clocks


class Weight(Struct, forbid_unknown_fields=True):
    """Where the weight is, and every surface's clock."""

    surface: Surface | None = None
    clocks: Clocks[Surface] = field(default_factory=Clocks)
    unsure_since: float | None = None
    """The patient may have moved unseen since then, so the next posture is charged from then."""
    charted: bool = False
    """A charted turn put it there, while no mat could see."""
    unplaced_s: float = 0.0
    """The time on an unknown surface that the charted turn, or getting out of bed, ended."""
    last_left: dict[Surface, float] = {}

    def confirm(self, surface: Surface | None, at: float, was_blind: bool, relief_s: float) -> None:
        """The weight is seen on this surface, or off the bed."""
        charged_from = at if self.unsure_since is None else min(at, self.unsure_since)
        if not self.charted and charged_from - self.last_left.get(Surface.UNKNOWN, 0) >= relief_s:
            self.unplaced_s = 0.0
        borne_out = self.charted and surface is self.surface
        self.clocks.settle(at if borne_out else charged_from, relief_s)
        self.move(surface, at, charged_from)
        if surface and not borne_out:
            self.clocks.of[surface].banked_s += self.unplaced_s  # It may be the old surface.
        if was_blind:
            self.clocks.regain_sight(at)
        self.unsure_since, self.charted, self.unplaced_s = None, False, 0.0

    def unknown_s(self, at: float) -> float:
        """For how long the weight has been on a surface that nobody knows."""
        clock = self.clocks.of.get(Surface.UNKNOWN)
        return clock.loaded_s(at) if clock else 0.0

    def hold_over(self, unknown_s: float, at: float) -> None:
        """That time ended with an empty bed. Without a rest, the next surface is charged for it."""
        self.unplaced_s, self.last_left[Surface.UNKNOWN] = unknown_s, at

    def stand_in(self, surface: Surface, at: float, relief_s: float) -> None:
        """A charted turn stands in for a sensed one."""
        if surface is self.surface and surface is not Surface.UNKNOWN:
            return
        self.clocks.settle(at, relief_s)
        self.unplaced_s = 0.0 if surface is Surface.UNKNOWN else self.unknown_s(at)
        self.move(None, at, at)
        self.move(surface, at, at)
        for part in self.clocks.of.keys() - {surface}:
            self.clocks.unload(part, at)
        self.unsure_since, self.charted = at, True

    def expect_body(self, at: float) -> None:
        """Someone is in the bed, or should be, in a posture that is not yet known."""
        self.doubt(at)
        if self.surface is None:
            self.move(Surface.UNKNOWN, at, self.unsure_since or at)

    def doubt(self, at: float) -> None:
        """The patient may have moved unseen from then on. A charted turn has the last word."""
        if not self.charted:
            self.unsure_since = at if self.unsure_since is None else min(at, self.unsure_since)

    def move(self, surface: Surface | None, at: float, charged_from: float) -> None:
        """Put the weight on another surface, or take it off the bed."""
        if surface is self.surface:
            return
        if self.surface is Surface.UNKNOWN:
            del self.clocks.of[Surface.UNKNOWN]  # `unsure_since` carries its time on.
        elif self.surface:
            self.clocks.unload(self.surface, at)
            self.last_left[self.surface] = at
        if surface:
            self.clocks.load(surface, charged_from)
        self.surface = surface
