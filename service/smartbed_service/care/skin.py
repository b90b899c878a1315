"""Which body sites are under load, once a change has lasted."""

from smartbed_core.sites import SITE_BIT, Site
from smartbed_service.care.clocks import Clocks
from smartbed_service.care.limits import Limits

AT_RISK = (Site.SACRUM, Site.LEFT_HIP, Site.RIGHT_HIP, Site.LEFT_HEEL, Site.RIGHT_HEEL)
"""The sites that raise `site_not_relieved`."""


class SkinWatch:
    """Drives one stay's site clocks. A set of sites is a mask of SITE_BIT."""

    def __init__(self, clocks: Clocks[Site], limits: Limits) -> None:
        self._clocks = clocks
        self._limits = limits
        self._loaded = sum(SITE_BIT[site] for site, c in clocks.of.items() if c.on_since)
        self._changing: dict[Site, float] = {}

    def see(self, loaded: int, unseen: int, at: float) -> bool:
        """Take the loaded sites, and the unseen, which stay as they were. True on a change."""
        different = (loaded | unseen & self._loaded) ^ self._loaded
        if not different and not self._changing:
            return False
        self._changing = {
            site: self._changing.get(site, at) for site, bit in SITE_BIT.items() if different & bit
        }
        lasting_s = self._limits.confirm_after_s * self._limits.confirm_share
        lasted = [site for site, since in self._changing.items() if at - since >= lasting_s]
        for site in lasted:
            self._flip(site, self._changing.pop(site))
        return bool(lasted)

    def lose_sight(self, at: float) -> None:
        """Loaded sites stay loaded, and nothing is relieved."""
        self._changing.clear()
        self._clocks.lose_sight(at, self._limits.relief_after_s)

    def shift(self, step_s: float) -> None:
        """Follow a stepped system clock."""
        self._changing = {site: since + step_s for site, since in self._changing.items()}

    def _flip(self, site: Site, at: float) -> None:
        self._loaded ^= SITE_BIT[site]
        if self._loaded & SITE_BIT[site]:
            self._clocks.settle(at, self._limits.relief_after_s)
            self._clocks.load(site, at)
        else:
            self._clocks.unload(site, at)
