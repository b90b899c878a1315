"""The clocks of the body's sites."""

from collections.abc import Collection

from msgspec import Struct, field

from smartbed_core.pose import Posture
from smartbed_core.sides import other_side
from smartbed_core.sites import ALL_SITES, SITE_BIT, Site, SiteState
from smartbed_service.care.records import Gap, Whereabouts
from smartbed_service.care.turning.clocks import Clock, Clocks

HEELS = (Site.LEFT_HEEL, Site.RIGHT_HEEL)
AT_RISK = (Site.SACRUM, Site.LEFT_HIP, Site.RIGHT_HIP, *HEELS)
"""The sites that raise `site_not_relieved`."""

_MAY_TOUCH_A_CHAIR = sum(
    bit
    for site, bit in SITE_BIT.items()
    if site.endswith(("occiput", "shoulder_blade", "elbow", "heel"))
)


def sites_without_mat(
    posture: Posture, gap: Gap | None, whereabouts: Whereabouts | None
) -> tuple[int, int] | None:
    """The loaded and the unseen sites where no mat feels the patient, and None where one does.

    The clocks and the history both go by it.
    """
    if whereabouts is Whereabouts.CHAIR:
        sacrum = SITE_BIT[Site.SACRUM]
        return sacrum, ALL_SITES & ~sacrum if gap else _MAY_TOUCH_A_CHAIR
    if whereabouts is Whereabouts.UP:
        return 0, 0
    return (0, ALL_SITES) if gap or posture is Posture.EMPTY else None


class Skin(Struct, forbid_unknown_fields=True):
    """Sets of sites are masks of SITE_BIT."""

    clocks: Clocks[Site] = field(default_factory=Clocks)
    loaded: int = 0
    unseen: int = ALL_SITES

    @property
    def unseen_sites(self) -> set[Site]:
        """Those with a clock of which the mat says nothing."""
        return {site for site in self.clocks.of if SITE_BIT[site] & self.unseen}

    def is_in_doubt(self, site: Site) -> bool:
        """Whether a running clock rests on what the mat could not tell."""
        clock = self.clocks.of[site]
        return clock.may_have_rested or clock.felt_until is not None

    def state_of(self, site: Site) -> SiteState:
        """What the mat says of a site now."""
        if SITE_BIT[site] & self.loaded:
            return SiteState.LOADED
        return SiteState.UNSEEN if SITE_BIT[site] & self.unseen else SiteState.FREE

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
            if clock := clocks.of.get(site):
                felt_until = at if clock.felt_until is None else clock.felt_until
                clock.may_have_rested |= at - felt_until >= relief_s
                clock.felt_until = None if bit & loaded else felt_until
            if bit & loaded:
                clocks.load(site, at)
            elif site in clocks.of and bit & unseen:
                clocks.of[site].off_since = None
            elif site in clocks.of:
                clocks.unload(site, at)

    def level_sides(self, at: float, relief_s: float) -> None:
        """Left and right may have been confused, so each site has the load of its pair too."""
        pairs = [(site, Site(other_side(site))) for site in Site if site.startswith("left")]
        unseen = {site for site, bit in SITE_BIT.items() if bit & self.unseen}
        self.clocks.level(pairs, unseen, at, relief_s)

    def check(self, sites: Collection[Site], at: float) -> None:
        """Staff have checked these sites. What the mat cannot see may still be loaded."""
        for site in self.unseen_sites.intersection(sites):
            if self.clocks.of.pop(site).on_since is not None:
                self.clocks.of[site] = Clock(at, on_since=at, felt_until=at)

    def float_heels(self) -> None:
        """Staff have floated the heels. A mat that sees them loaded knows better."""
        for site in self.unseen_sites.intersection(HEELS):
            del self.clocks.of[site]
