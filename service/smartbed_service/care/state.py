"""What the rules carry from one moment to the next, and what staff have told them."""

from msgspec import Struct, field
from msgspec.structs import replace

from smartbed_core.sites import Site
from smartbed_service.care.alert_book import AlertMemory
from smartbed_service.care.clocks import Clocks
from smartbed_service.care.mat import MatWatch
from smartbed_service.care.records import Alert, AlertEvent, ChartedEvent, Episode, Pause, Stay
from smartbed_service.care.turns import Turns


class StayMemory(Struct):
    """What follows the patient from bed to bed, and never reaches the next occupant."""

    turns: Turns
    here_since: float = 0.0
    """No episode begins before this, however long a frame has waited."""
    episode: Episode | None = None
    """The open one. There is none until the mat has confirmed something in this bed."""
    sites: Clocks[Site] = field(default_factory=Clocks)
    alerts: AlertMemory = field(default_factory=AlertMemory)
    roll_deg: float | None = None

    @classmethod
    def starting(cls, at: float) -> "StayMemory":
        """A stay of which nothing has been seen."""
        return cls(Turns(blind_since=at), at)

    def shift(self, step_s: float) -> None:
        """Follow a stepped system clock. The open episode moves too, to keep its true length."""
        self.here_since += step_s
        self.turns.shift(step_s)
        self.sites.shift(step_s)
        self.alerts.shift(step_s)
        if episode := self.episode:
            self.episode = replace(episode.shifted(step_s), stepped_s=episode.stepped_s + step_s)


class BedMemory(Struct):
    """What stays with the bed."""

    mat: MatWatch = field(default_factory=MatWatch)
    alerts: AlertMemory = field(default_factory=AlertMemory)

    def shift(self, step_s: float) -> None:
        """Follow a stepped system clock."""
        self.mat.shift(step_s)
        self.alerts.shift(step_s)


class Orders(Struct, frozen=True):
    """What staff have recorded that bears on the rules."""

    stay: Stay
    pause: Pause | None = None
    """The latest, whether it has ended or not."""
    charted_turns: tuple[ChartedEvent, ...] = ()
    """Those of the present gap that stand uncorrected, oldest first."""
    open_alerts: tuple[Alert, ...] = ()


class Changes(Struct):
    """Records that the rules have made or changed, for the store."""

    episodes: list[Episode] = []
    alert_events: list[AlertEvent] = []
    pause: Pause | None = None
    stepped_s: float = 0.0
