"""One mat's frames, written down as stretches."""

from copy import copy

from msgspec import Struct
from msgspec.structs import replace

from smartbed_core.messages import Reading
from smartbed_core.pose import Pose, Posture
from smartbed_core.sites import ALL_SITES
from smartbed_service.care.limits import FEWEST_FRAMES, LONG_WINDOWS, Limits
from smartbed_service.care.records import (
    IN_BED,
    NEVER,
    SILENT,
    AnyStretch,
    Gap,
    MatState,
    SiteStretch,
    Stretch,
    ending_from,
)
from smartbed_service.care.sensing.confirmation import Confirmation
from smartbed_service.care.sensing.exits import ExitWatch
from smartbed_service.care.sensing.health import HealthWatch
from smartbed_service.care.sensing.presence import Presence
from smartbed_service.care.sensing.site_changes import SiteChanges


class MatRecord(Struct, forbid_unknown_fields=True):
    """A mat's state and its latest stretches, oldest first."""

    state: MatState
    stretches: list[Stretch] = []
    sites: list[SiteStretch] = []
    unsaved_from: float | None = None
    """The store lacks, or has wrongly, those that end at this time or later."""


class MatSensor:
    """It reads no clock and does no I/O. `changes` counts up whenever its record changes."""

    def __init__(self, record: MatRecord, limits: Limits) -> None:
        self.record = record
        self.state = state = record.state
        self.changes = 0
        self.changed_from = NEVER
        """The earliest time that it has rewritten since its bed last set this to NEVER."""
        self.exit_at: float | None = None
        """When a body was last seen to leave, which is known long before `empty` is confirmed."""
        self._limits = limits
        self._health = HealthWatch(state, limits)
        last = self._last or Stretch(state.id, 0, Posture.UNKNOWN, 0, 0, Gap.NO_SIGNAL)
        self.exits = ExitWatch(limits.exit_after_s, last.posture in IN_BED)
        has_body = not (last.gap in SILENT or state.body_left)
        self._presence = Presence(last.body_since if has_body else None)
        self._was_unreadable = state.unreadable and last.gap is Gap.UNREADABLE
        holding = {None: last.posture, Gap.UNREADABLE: Posture.UNKNOWN}.get(last.gap)
        self._confirmation = Confirmation(limits, holding, last.posture)
        self._sites = self._site_changes(last.roll_deg)
        if state.live and state.seen_at is not None:
            # The window is not stored, so a turn may have been waiting to be confirmed.
            away_since = state.seen_at - limits.confirm_after_s
            self._confirmation.away_since = min(away_since, state.unsure_since or NEVER)
            if not last.gap and last.start > state.seen_at - limits.settled_s:
                self._sites.resume_after(last.start)

    @property
    def stale_at(self) -> float:
        """When the signal is lost, unless a frame comes."""
        state = self.state
        return (state.seen_at or 0) + self._limits.stale_after_s if state.live else NEVER

    @property
    def body_since(self) -> float | None:
        """When the body that the mat sees now got there."""
        last = self._last
        return last.body_since if last and last.gap not in SILENT else None

    @property
    def confirmed(self) -> Stretch | None:
        """How that body lies, if the mat knows."""
        last = self._last
        return last if last and not last.gap else None

    def listen(self, now: float) -> None:
        """A worker begins to listen. If the last one heard nothing, its wait goes on."""
        if self.state.awaited_since is None:
            self.state.awaited_since = now
            self.changes += 1
        last, unsure_since = self._last, self.state.unsure_since
        if unsure_since and last and not last.gap and last.posture in IN_BED:
            # In a crash loop no worker lasts long enough to confirm the turn that it sees.
            self._begin(unsure_since, self.state.seen_at or now, Gap.UNCONFIRMED)
            self._confirmation.confirmed = None

    def see(self, reading: Reading, pose: Pose, at: float) -> None:
        """Take one frame, which was complete `at`."""
        state, confirmation = self.state, self._confirmation
        at = max(at, state.seen_at or at)
        if reading.frozen or at >= self.stale_at:
            self._lose_signal(at, reading.frozen)
            if reading.frozen:
                return
            confirmation = self._confirmation
        began = at - reading.interval_s
        if not state.live or reading.unreadable:
            self.exits.note_blindness()
        if not state.live:
            self._begin(began, at, Gap.UNCONFIRMED)
        self.changes += self._health.see(reading, pose, at)
        self._see_body(reading, pose, began)
        if news := confirmation.see(pose.posture, at, reading.interval_s):
            self._confirm(*news, pose, at, (FEWEST_FRAMES - 0.5) * reading.interval_s)
        elif (body_since := self._presence.body_since) != self.record.stretches[-1].body_since:
            self._arrive(body_since, at)
        if self._presence.body_since is None or state.body_left:
            self._note_leaving()
        if confirmation.away_since or state.unsure_since:
            self._note_doubt(at)
        if self.exits.see(pose, reading.interval_s):
            self.exit_at = at
            self.changes += 1
        if pose.sites is not None:
            is_confirmed = pose.posture is confirmation.confirmed
            for found in self._sites.see(pose, is_confirmed, reading.grid.row_pitch_mm, at):
                start = max(found.start, at - self._limits.settled_s)
                self._write(self.record.sites, replace(found, start=start))

    def tick(self, now: float) -> None:
        """Notice that frames have stopped."""
        if now >= self.stale_at:
            self._lose_signal(now, frozen=False)

    def copied(self) -> MatRecord:
        """The record as it is now, for another thread."""
        record = self.record
        return MatRecord(
            copy(self.state), [*record.stretches], [*record.sites], record.unsaved_from
        )

    def forget_before(self, time: float) -> None:
        """Let go of older stretches, but for those that the store has yet to get."""
        record = self.record
        time = min(time, NEVER if record.unsaved_from is None else record.unsaved_from)
        record.stretches = ending_from(record.stretches, time)
        record.sites = ending_from(record.sites, time)

    @property
    def _last(self) -> Stretch | None:
        return self.record.stretches[-1] if self.record.stretches else None

    def _lose_signal(self, now: float, frozen: bool) -> None:
        state, last = self.state, self._last
        if state.live or frozen > state.frozen:
            at = state.seen_at or now if state.live else now
            gap = Gap.FROZEN if frozen else Gap.NO_SIGNAL
            self._begin(at, now, gap, self._confirmation.stirring_since(at))
            state.live, state.frozen, state.unsure_since = False, frozen, None
            presumed = last.posture if last else Posture.UNKNOWN
            self._confirmation = Confirmation(self._limits, None, presumed)
            self._presence, self._sites = Presence(), self._site_changes(None)

    def _see_body(self, reading: Reading, pose: Pose, began: float) -> None:
        """A broken mat's load is no body, and one patient can take another's place under it."""
        was_unreadable, self._was_unreadable = self._was_unreadable, reading.unreadable
        if reading.unreadable:
            return
        last = self.record.stretches[-1]
        if was_unreadable and last.gap is Gap.UNREADABLE and not self._is_short(last.start, began):
            self._presence.forget_body()
        self._presence.see(pose, self._confirmation.confirmed, began)

    def _is_short(self, start: float, end: float) -> bool:
        return end - start <= LONG_WINDOWS * self._limits.confirm_after_s

    def _arrive(self, body_since: float | None, at: float) -> None:
        """A body has come, or has come back, and no new posture is confirmed."""
        last, confirmation = self.record.stretches[-1], self._confirmation
        if body_since is None:
            return
        if last.gap:
            if last.body_since is None:
                self._begin(body_since, at, last.gap)
        elif last.posture is Posture.EMPTY or confirmation.away_since:
            # Two patients can change beds before the mat has confirmed that either left.
            self._begin(body_since, at, Gap.UNCONFIRMED)
            confirmation.confirmed = None  # If it was nothing, `empty` is confirmed again.
        else:
            start = max(body_since, last.start, at - self._limits.settled_s)
            again = replace(last, start=start, confirmed_at=at, maybe_from=start)
            self._write(self.record.stretches, replace(again, body_since=body_since))

    def _confirm(
        self, posture: Posture, began: float, pose: Pose, at: float, slack_s: float
    ) -> None:
        stretches, limits = self.record.stretches, self._limits
        last, away_since = stretches[-1], self._confirmation.away_since
        self._confirmation.away_since = None
        if last.gap is Gap.UNCONFIRMED:
            before = stretches[-2] if len(stretches) > 1 else last
            may_change = last.start >= at - limits.settled_s
            if may_change and not before.gap and before.posture is posture is Posture.EMPTY:
                # Someone leant on it.
                self._write(stretches, replace(before, end=NEVER), last.start)
                return
            if began - last.start < slack_s:
                began = last.start
            self._know_again(before, posture)
        maybe_from = away_since if away_since and away_since < began - slack_s else began
        if posture is Posture.UNKNOWN:
            self._begin(began, at, Gap.UNREADABLE, maybe_from)
            return
        start = max(began, last.start, at - limits.settled_s)
        stretch = Stretch(self.state.id, start, posture, at, min(maybe_from, start))
        if posture is Posture.EMPTY:
            self._write(stretches, replace(stretch, got_up=self._presence.got_up))
            self._write(self.record.sites, SiteStretch(self.state.id, start, 0, ALL_SITES))
            self._sites, self._presence.body_since = self._site_changes(None), None
            return
        body_since = self._presence.body_since = self._presence.body_since or start
        roll_deg = None if pose.roll_deg is None else round(pose.roll_deg)
        self._write(stretches, replace(stretch, body_since=body_since, roll_deg=roll_deg))
        self._sites.begin_posture(roll_deg)
        if posture in IN_BED:
            self.exits.note_in_bed()

    def _know_again(self, gap: Stretch, posture: Posture) -> None:
        """A body that lies as before after a short silence is the same one."""
        is_short = self._is_short(gap.start, gap.end)
        if gap.gap in SILENT and is_short and gap.posture is posture and gap.body_since:
            self._presence.body_since = gap.body_since

    def _begin(self, start: float, at: float, gap: Gap, maybe_from: float = NEVER) -> None:
        last = self._last
        start = max(start, last.start if last else start)
        if gap not in SILENT:
            start = max(start, at - self._limits.settled_s)
        posture = last.posture if last else Posture.UNKNOWN
        body_since = self._presence.body_since
        if last and gap in SILENT and not self.state.body_left:
            body_since = last.body_since
        confirmed_at = start if gap in SILENT else at
        stretch = Stretch(self.state.id, start, posture, confirmed_at, min(maybe_from, start), gap)
        self._write(self.record.stretches, replace(stretch, body_since=body_since))

    def _write(self, lane: list[AnyStretch], new: AnyStretch, changed_from: float = NEVER) -> None:
        """Make it the last of its lane, in place of all from its start on."""
        while lane and lane[-1].start >= new.start:
            lane.pop()
        if lane:
            lane[-1] = replace(lane[-1], end=new.start)
        lane.append(new)
        record, at = self.record, new.start if changed_from == NEVER else changed_from
        record.unsaved_from = at if record.unsaved_from is None else min(at, record.unsaved_from)
        self.changed_from = min(at, self.changed_from)
        self.changes += 1

    def _note_leaving(self) -> None:
        was_there = self.record.stretches[-1].body_since is not None
        if (has_left := was_there and self._presence.body_since is None) != self.state.body_left:
            self.state.body_left = has_left
            self.changes += 1

    def _note_doubt(self, at: float) -> None:
        """A doubt that has outlasted the window must also outlast a restart."""
        away_since = self._confirmation.away_since
        if away_since and at - away_since <= self._limits.confirm_after_s:
            away_since = self.state.unsure_since
        if away_since != self.state.unsure_since:
            self.state.unsure_since = away_since
            self.changes += 1

    def _site_changes(self, roll_deg: float | None) -> SiteChanges:
        sites = self.record.sites
        last = sites[-1] if sites else SiteStretch(self.state.id, 0, 0, ALL_SITES)
        return SiteChanges(replace(last, roll_deg=None), roll_deg, self._limits)
