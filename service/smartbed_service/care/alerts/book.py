"""One bed's alerts: at most one open of each kind, and no flapping."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from smartbed_core.sites import Site
from smartbed_service.care.alerts.changes import (
    applied,
    following_pause,
    is_paused,
    reopened,
    resolved,
    sounding,
)
from smartbed_service.care.limits import Limits
from smartbed_service.care.records import (
    NEVER,
    Alert,
    AlertEvent,
    AlertKind,
    AlertState,
    Change,
    Pause,
    Priority,
    Stay,
    Surface,
    new_id,
)


@dataclass(slots=True)
class Moment:
    """Now, and the first later time that any rule has asked about."""

    now: float
    wake_at: float = NEVER

    def reached(self, time: float) -> bool:
        """Whether the time has come. If not, the rules run again when it does."""
        if self.now < time < self.wake_at:
            self.wake_at = time
        return self.now >= time


@dataclass(frozen=True, slots=True)
class Need:
    """What an alert should say now."""

    priority: Priority
    detail: str
    reopens_from: float | None = None
    """The same alert reopens if it was resolved then or later. By default, `reopen_within` ago."""
    escalated: bool = False
    surface: Surface | None = None
    sites: tuple[Site, ...] = ()
    happened_at: float = -NEVER
    """An acknowledgement from before this was of an earlier cause, and silences nothing."""
    stay_id: str | None = None
    """Whose it is, if not the bed's own stay's."""
    is_anothers: bool = False
    """It tells the bed's own stay of somebody else, so that stay's pause does not hold it back."""


Pauses = Mapping[str | None, Pause | None]
"""By stay."""


class AlertBook:
    """Opens, changes and closes one bed's alerts. `events` are the changes not yet stored."""

    def __init__(
        self, limits: Limits, stay: Stay, stored: Iterable[Alert], unsaved: Iterable[AlertEvent]
    ) -> None:
        self.open: dict[AlertKind, Alert] = {}
        self.events = list(unsaved)
        self._limits = limits
        self._stay = stay
        self._of_others: set[AlertKind] = set()
        self._resolved: dict[tuple[AlertKind, Surface | None], Alert] = {}
        alerts = {alert.id: alert for alert in stored}
        for event in self.events:
            if again := applied(event, alerts.get(event.alert.id)):
                alerts[again.alert.id] = again.alert
        for alert in sorted(alerts.values(), key=lambda alert: alert.resolved_at or NEVER):
            is_guests = alert.kind.waits_for_person and alert.bed == stay.bed
            if alert.stay_id in (None, stay.id) or is_guests:
                self._keep(alert)

    @property
    def alerts(self) -> list[Alert]:
        """The open ones, and the last that was resolved of each kind."""
        return [*self._resolved.values(), *self.open.values()]

    def last_resolved(self, kind: AlertKind, raised_from: float = -NEVER) -> float:
        """When the last alert of a kind that has no surface was resolved, if it was that recent."""
        alert = self._resolved.get((kind, None))
        return (alert and alert.raised_at >= raised_from and alert.resolved_at) or -NEVER

    def require(self, kind: AlertKind, need: Need | None, pauses: Pauses, now: float) -> None:
        """Make the kind's alert match the need. A pause holds back all but its resolving."""
        alert = self.open.get(kind)
        surfaces = {alert and alert.surface, need and need.surface} - {Surface.UNKNOWN}
        if alert and (need is None or len(surfaces) > 1) and not kind.waits_for_person:
            self._record(resolved(alert, now))
            alert = None
        self._of_others.discard(kind)
        if need and need.is_anothers:
            self._of_others.add(kind)
        elif need is None or is_paused(kind, pauses.get(need.stay_id or self._stay.id), now):
            return
        alert = self._update(alert, need, now) if alert else self._open(kind, need, now)
        if alert.silenced_until and (alert.acknowledged_at or now) < need.happened_at:
            alert = self._record(sounding(alert, now))
        if need.escalated:
            self._escalate(alert, now)

    def tick(self, pauses: Pauses, moment: Moment) -> None:
        """Begin and end silences, and escalate what nobody has answered."""
        now, limits = moment.now, self._limits
        for alert in tuple(self.open.values()):
            pause = self._pause_over(alert, pauses)
            if event := following_pause(alert, pause, now, limits.silence_for_s):
                alert = self._record(event)
            if alert.silenced_until and moment.reached(alert.silenced_until):
                alert = self._record(sounding(alert, now))
            sounds = alert.state is AlertState.ACTIVE and alert.priority is not Priority.LOW
            since = alert.sounding_since or alert.raised_at
            if (
                sounds
                and not alert.kind.follows_clock
                and moment.reached(since + limits.escalate_after_s)
            ):
                self._escalate(alert, now)

    def _pause_over(self, alert: Alert, pauses: Pauses) -> Pause | None:
        """An exit outlasts its need. One that a pause did not hold back was somebody else's."""
        pause = pauses.get(alert.stay_id)
        came_through = pause and alert.kind.waits_for_person and alert.raised_at > pause.recorded_at
        return None if came_through or alert.kind in self._of_others else pause

    def _keep(self, alert: Alert) -> None:
        if alert.resolved_at is None:
            self.open[alert.kind] = alert
        else:
            self.open.pop(alert.kind, None)
            self._resolved[alert.kind, alert.surface] = alert

    def _record(self, event: AlertEvent) -> Alert:
        self.events.append(event)
        self._keep(event.alert)
        return event.alert

    def _open(self, kind: AlertKind, need: Need, now: float) -> Alert:
        stay_id = None if kind.technical else need.stay_id or self._stay.id
        alert = Alert(
            new_id(), self._stay.bed, stay_id, kind, need.priority, AlertState.ACTIVE, now
        )
        change, before = Change.RAISED, self._resolved.get((kind, need.surface))
        reopens_from = need.reopens_from or now - self._limits.reopen_within_s
        if before and not kind.waits_for_person and (before.resolved_at or 0) >= reopens_from:
            del self._resolved[kind, need.surface]
            change, alert = Change.REOPENED, reopened(before, alert.bed, now).alert
            # Staff have answered this, so it is as silent as if its cause had never gone.
            answered_at = alert.acknowledged_at or -NEVER
            until = answered_at + self._limits.silence_for_s
            if now < until and answered_at >= need.happened_at:
                alert = replace(alert, state=AlertState.ACKNOWLEDGED, silenced_until=until)
        return self._record(AlertEvent(change, now, _saying(alert, need)))

    def _update(self, alert: Alert, need: Need, now: float) -> Alert:
        after = _saying(alert, need)
        if after == alert:
            return alert
        if after.priority is alert.priority:
            return self._record(AlertEvent(Change.UPDATED, now, after))
        return self._record(
            AlertEvent(Change.PRIORITY_CHANGED, now, replace(after, sounding_since=now))
        )

    def _escalate(self, alert: Alert, now: float) -> None:
        if alert.escalated_at is None:
            self._record(AlertEvent(Change.ESCALATED, now, replace(alert, escalated_at=now)))


def _saying(alert: Alert, need: Need) -> Alert:
    priority = need.priority
    if alert.kind.follows_clock and alert.priority.rank > priority.rank:
        priority = alert.priority
    return replace(
        alert, priority=priority, detail=need.detail, surface=need.surface, sites=need.sites
    )
