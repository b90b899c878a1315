"""The clocks of the body's sites."""

from msgspec import Struct, field

from smartbed_core.sites import SITE_BIT, Site
from smartbed_service.care.sensing.site_changes import ALL_SITES
from smartbed_service.care.turning.clocks import Clock, Clocks

HEELS = (Site.LEFT_HEEL, Site.RIGHT_HEEL)
AT_RISK = (Site.SACRUM, Site.LEFT_HIP, Site.RIGHT_HIP, *HEELS)
"""The sites that raise `site_not_relieved`."""


class Skin(Struct, forbid_unknown_fields=True):
    """Sets of sites are masks of SITE_BIT."""

    clocks: Clocks[Site] = field(default_factory=Clocks)
    loaded: int = 0
    unseen: int = ALL_SITES

    @property
    def unseen_sites(self) -> set[Site]:
        """Those with a clock of which the mat says nothing."""
        return {site for site in self.clocks.of if SITE_BIT[site] & self.unseen}

    def feel(self, loaded: int, unseen: int, at: float, relief_s: float) -> None:
        """From now these are loaded, and these unseen. An unseen site gets no relief."""
        changed = (loaded ^ self.loaded) | (unseen ^ self.unseen)
        if not changed:
            return
        self.loaded, self.unseen, clocks = loaded, unseen, self.clocks
        clocks.settle(at, relief_s)
        for site, bit in SITE_BIT.items():
            if not bit & changed:
                continue
            if bit & loaded:
                clocks.load(site, at)
            elif site in clocks.of and bit & unseen:
                clocks.of[site].off_since = None
            elif site in clocks.of:
                clocks.unload(site, at)

    def check(self, at: float) -> None:
        """Staff have checked the skin. What the mat cannot see may still be loaded."""
        for site in self.unseen_sites:
            if self.clocks.of.pop(site).on_since is not None:
                self.clocks.of[site] = Clock(at, on_since=at)

    def float_heels(self) -> None:
        """Staff have floated the heels. A mat that sees them loaded knows better."""
        for site in self.unseen_sites.intersection(HEELS):
            del self.clocks.of[site]
