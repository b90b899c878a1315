"""One bed's alerts: at most one open of each kind, and no flapping."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from smartbed_core.sites import Site
from smartbed_service.care.alert_changes import (
    following_pause,
    is_paused,
    rebased,
    resolved,
    sounding,
)
from smartbed_service.care.limits import Limits
from smartbed_service.care.records import (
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
    wake_at: float = float("inf")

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
    reopens_from: float = float("inf")
    """The same alert reopens if it was resolved at this time or later."""
    escalated: bool = False
    surface: Surface | None = None
    sites: tuple[Site, ...] = ()


class AlertMemory(Struct):
    """What the rules remember of alerts, beyond the open ones' records."""

    dormant: dict[str, Alert] = {}
    sounding_since: dict[AlertKind, float] = {}

    def shift(self, step_s: float) -> None:
        """Follow a stepped system clock."""
        self.sounding_since = {kind: at + step_s for kind, at in self.sounding_since.items()}
        for key, alert in self.dormant.items():
            self.dormant[key] = replace(alert, resolved_at=(alert.resolved_at or 0) + step_s)


class AlertBook:
    """Opens, changes and closes one bed's alerts, and lists each change in `events`."""

    def __init__(
        self, limits: Limits, stay: Stay, patient: AlertMemory, technical: AlertMemory
    ) -> None:
        self.open: dict[AlertKind, Alert] = {}
        self.events: list[AlertEvent] = []
        self.pause: Pause | None = None
        self._limits = limits
        self._stay = stay
        self._memories = patient, technical

    def adopt(self, stored: Iterable[Alert]) -> None:
        """Take the store's open alerts, and make again the changes that it has yet to get."""
        alerts = {alert.id: alert for alert in stored}
        events, self.events = self.events, []
        for event in events:
            known = alerts.get(event.alert.id)
            opens = event.change in (Change.RAISED, Change.REOPENED)
            if (known or opens) and (again := rebased(event, known)):
                alerts[again.alert.id] = again.alert
                self.events.append(again)
        self.open = {alert.kind: alert for alert in alerts.values() if alert.resolved_at is None}

    def require(self, kind: AlertKind, need: Need | None, now: float) -> None:
        """Make the kind's alert match the need. A pause holds back all but its resolving."""
        alert = self.open.get(kind)
        if alert and (need is None or alert.surface not in (need.surface, Surface.UNKNOWN)):
            self._record(resolved(alert, now))
            alert = None
        if need is None or is_paused(kind, self.pause, now):
            return
        alert = self._update(alert, need, now) if alert else self._open(kind, need, now)
        if need.escalated:
            self._escalate(alert, now)

    def forget(self, kind: AlertKind, surface: Surface | None) -> None:
        """The next such alert is a new one."""
        self._memory(kind).dormant.pop(f"{kind} {surface}", None)

    def wake(self, kind: AlertKind, now: float) -> None:
        """Its cause has happened again, so it is heard again."""
        alert = self.open.get(kind)
        if alert and alert.silenced_until and not is_paused(kind, self.pause, now):
            self._record(sounding(alert, now))

    def tick(self, moment: Moment) -> None:
        """Begin and end silences, and escalate what nobody has answered."""
        for kind in tuple(self.open):
            if self.pause and (event := following_pause(self.open[kind], self.pause, moment.now)):
                self._record(event)
            if (until := self.open[kind].silenced_until) and moment.reached(until):
                self._record(sounding(self.open[kind], moment.now))
            alert, sounding_since = self.open[kind], self._memory(kind).sounding_since
            if alert.state is not AlertState.ACTIVE or alert.priority is Priority.LOW:
                sounding_since.pop(kind, None)
            elif kind is not AlertKind.PROLONGED_POSTURE:
                since = sounding_since.setdefault(kind, moment.now)
                if moment.reached(since + self._limits.escalate_after_s):
                    self._escalate(alert, moment.now)

    def shift(self, step_s: float, now: float, paused_until: float | None) -> None:
        """Keep each silence as long as it was. `paused_until` is from before the step."""
        for alert in tuple(self.open.values()):
            if alert.silenced_until is None:
                continue
            if self.pause and alert.silenced_until == paused_until:
                until = self.pause.until
            else:
                # Staff may have acknowledged it after the step, so never lengthen it.
                until = min(alert.silenced_until + step_s, now + self._limits.silence_for_s)
            self._record(AlertEvent(Change.UPDATED, now, replace(alert, silenced_until=until)))

    def _memory(self, kind: AlertKind) -> AlertMemory:
        return self._memories[kind.technical]

    def _record(self, event: AlertEvent) -> Alert:
        alert = event.alert
        self.events.append(event)
        if alert.state is AlertState.RESOLVED:
            del self.open[alert.kind]
            self._memory(alert.kind).dormant[f"{alert.kind} {alert.surface}"] = alert
        else:
            self.open[alert.kind] = alert
        return alert

    def _open(self, kind: AlertKind, need: Need, now: float) -> Alert:
        memory = self._memory(kind)
        memory.sounding_since.pop(kind, None)
        stay_id = None if kind.technical else self._stay.id
        alert = Alert(
            new_id(), self._stay.bed, stay_id, kind, need.priority, AlertState.ACTIVE, now
        )
        change = Change.RAISED
        before = memory.dormant.pop(f"{kind} {need.surface}", None)
        if before and (before.resolved_at or 0) >= need.reopens_from:
            alert = replace(
                before, bed=alert.bed, stay_id=stay_id, state=alert.state, resolved_at=None
            )
            change = Change.REOPENED
        return self._record(AlertEvent(change, now, _saying(alert, need)))

    def _update(self, alert: Alert, need: Need, now: float) -> Alert:
        after = _saying(alert, need)
        if after == alert:
            return alert
        change = Change.UPDATED if after.priority is alert.priority else Change.PRIORITY_CHANGED
        return self._record(AlertEvent(change, now, after))

    def _escalate(self, alert: Alert, now: float) -> None:
        if alert.escalated_at is None:
            self._record(AlertEvent(Change.ESCALATED, now, replace(alert, escalated_at=now)))


def _saying(alert: Alert, need: Need) -> Alert:
    priority = need.priority
    if alert.kind is AlertKind.PROLONGED_POSTURE and alert.priority.rank > priority.rank:
        priority = alert.priority
    return replace(
        alert, priority=priority, detail=need.detail, surface=need.surface, sites=need.sites
    )
