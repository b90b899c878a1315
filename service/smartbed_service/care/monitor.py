"""All the rules for one bed. Observations, orders and times go in; changed records come out."""

from msgspec.structs import replace

from smartbed_core.messages import Reading
from smartbed_core.pose import Pose, Posture
from smartbed_core.sites import SITE_BIT, Site
from smartbed_service.care import conditions
from smartbed_service.care.alert_book import AlertBook, Moment
from smartbed_service.care.confirmation import Confirmation
from smartbed_service.care.exits import IN_BED, ExitWatch
from smartbed_service.care.limits import FEWEST_FRAMES, Limits
from smartbed_service.care.records import SURFACE_OF, AlertKind, Gap, Pause, PauseReason, Surface
from smartbed_service.care.skin import SkinWatch
from smartbed_service.care.state import BedMemory, Changes, Orders, StayMemory
from smartbed_service.care.timeline import Timeline

_ROLL_STEP_DEG = 3
_ROLL_SMOOTHING = 0.3
_AT_ONCE = float("-inf")


class BedMonitor:
    """One stay in one bed. It reads no clock and does no I/O.

    Call `tick` once `next_tick` has come. `changed` says that the memories need storing.
    """

    def __init__(
        self, limits: Limits, orders: Orders, memory: StayMemory, bed: BedMemory, now: float
    ) -> None:
        self.limits = limits
        self.orders = orders
        self.memory = memory
        self.bed = bed
        self.timeline = Timeline(orders.stay, memory)
        self.book = AlertBook(limits, orders.stay, memory.alerts, bed.alerts)
        self.book.pause = orders.pause
        self.book.adopt(orders.open_alerts)
        self.changed = True
        self._wake_at = _AT_ONCE
        self._watched_from = now
        self._changed_pause: Pause | None = None
        self._stepped_s = 0.0
        self._roll_deg: float | None = None
        turns, episode = memory.turns, memory.episode
        self._skin = SkinWatch(memory.sites, limits)
        self._exits = ExitWatch(limits.exit_after_s, bool(episode) and turns.posture in IN_BED)
        confirmed = episode.posture if episode and episode.gap is not Gap.NO_SIGNAL else None
        self._confirmation = Confirmation(limits, confirmed, turns.posture)
        if turns.blind_since is None and bed.mat.seen_at is not None and self._has_someone:
            # The window is not stored, so a turn may have been waiting to be confirmed.
            turns.doubt(bed.mat.seen_at - limits.confirm_after_s)
            self._confirmation.away_since = turns.weight.unsure_since
        if turns.weight.surface is Surface.UNKNOWN and confirmed is Posture.EMPTY:
            self._confirmation.confirmed = None

    @property
    def next_tick(self) -> float:
        """When something may happen even if no frame comes."""
        mat = self.bed.mat
        if mat.live and mat.seen_at is not None:
            return min(self._wake_at, mat.seen_at + self.limits.stale_after_s)
        return self._wake_at

    @property
    def in_chair(self) -> bool:
        """Staff have recorded "in chair", and the patient is not yet back."""
        pause = self.book.pause
        return bool(pause and pause.reason is PauseReason.IN_CHAIR and pause.ended_at is None)

    @property
    def _has_someone(self) -> bool:
        return self.memory.turns.body_seen or self.orders.stay.patient is not None

    def observe(self, reading: Reading, pose: Pose, at: float) -> None:
        """Take one frame, which was complete `at`."""
        mat = self.bed.mat
        if mat.seen_at is not None:
            if at < mat.seen_at:
                at = mat.seen_at
            elif mat.live and at - mat.seen_at >= self.limits.stale_after_s:
                self.lose_signal()
        if mat.see(reading, pose, at, self.limits):
            self._note_change()
        confirmation, turns = self._confirmation, self.memory.turns
        if news := confirmation.see(pose.posture, at, reading.interval_s):
            self._doubt_if_away(news[1] - (FEWEST_FRAMES - 0.5) * reading.interval_s)
            self._confirm(news[0], self.timeline.earliest(news[1]), pose.roll_deg)
            confirmation.away_since = None
        elif turns.arrived_at is None and confirmation.body_since:
            self._arrive(self.timeline.earliest(confirmation.body_since))
        elif confirmation.away_since:
            self._doubt_if_away(at - self.limits.confirm_after_s)
        elif turns.weight.unsure_since and turns.reassure():
            self.changed = True
        if self._exits.see(pose, reading.interval_s) and self.orders.stay.plan.fall_risk:
            self.book.wake(AlertKind.BED_EXIT, at)
            self.book.require(AlertKind.BED_EXIT, conditions.BED_EXIT, at)
            self._note_change()

    def feel(self, pose: Pose, at: float) -> None:
        """Take a frame's sites."""
        loaded = pose.loaded_sites
        if pose.posture is Posture.EMPTY:
            loaded = SITE_BIT[Site.SACRUM] if self.in_chair else 0
        elif pose.posture is Posture.UNKNOWN:
            return
        if self._skin.see(loaded, pose.unseen_sites, at):
            self._note_change()
        if pose.roll_deg is not None and pose.posture is self._confirmation.confirmed:
            self._follow_roll(pose.roll_deg)

    def follow(self, orders: Orders, now: float) -> None:
        """Take what staff have recorded. Orders that are already known change nothing."""
        pause, ours = orders.pause, self._changed_pause
        if pause and ours and pause.id == ours.id and pause.ended_at is None:
            pause = ours
        self.orders, self.book.pause = orders, pause
        self.book.adopt(orders.open_alerts)
        self.obey(now)

    def obey(self, now: float) -> None:
        """Bring the clocks in line with the orders."""
        turns, stay, pause = self.memory.turns, self.orders.stay, self.book.pause
        if stay.patient and turns.posture is Posture.UNKNOWN and turns.weight.surface is None:
            turns.expect_body(turns.blind_since or now)
        if pause and self.in_chair:
            turns.seat(min(max(pause.start, turns.since or pause.start), now), self.limits)
        else:
            turns.unseat(now)
        turns.stand_in(self.orders.charted_turns, self.limits)
        self._note_change()

    def tick(self, now: float) -> None:
        """Let time pass: notice a lost signal, and raise, change and resolve alerts."""
        mat = self.bed.mat
        if mat.live and now >= (mat.seen_at or 0) + self.limits.stale_after_s:
            self.lose_signal()
        if now < self._wake_at:
            return
        moment = Moment(now)
        self._watch_pause(moment)
        self._watch_patient(moment)
        self._watch_mat(moment)
        self.book.tick(moment)
        self._wake_at = moment.wake_at
        self.changed = True

    def lose_signal(self) -> None:
        """The mat has stopped, as of its last frame."""
        mat = self.bed.mat
        mat.live = False
        if self.memory.episode and mat.seen_at is not None:
            self._lose_sight(self.timeline.earliest(mat.seen_at), Gap.NO_SIGNAL)
        self._confirmation = Confirmation(self.limits, None, self.memory.turns.posture)
        self._note_change()

    def leave(self, at: float) -> None:
        """The stay leaves this bed. Its clocks run on as in any gap."""
        at = self.timeline.earliest(at)
        self.timeline.end(at)
        self._stop_seeing(at)
        self.memory.here_since, self.memory.roll_deg = at, None

    def find_empty(self, at: float) -> None:
        """The stay begins in a bed that the mat has already confirmed empty."""
        self._confirm(Posture.EMPTY, at, None)

    def shift(self, step_s: float, now: float) -> None:
        """The system clock has stepped: keep every duration as it was."""
        self.memory.shift(step_s)
        self.bed.shift(step_s)
        self._confirmation.shift(step_s)
        self._skin.shift(step_s)
        self._watched_from += step_s
        self.shift_records(step_s, now)

    def shift_records(self, step_s: float, now: float) -> None:
        """The part of a step that changes stored records: the episode, the pause, the silences."""
        self._stepped_s += step_s
        self.timeline.touch()
        pause = self.book.pause
        if pause and pause.ended_at is None:
            # Staff may have paused after the step, so never start it in the future.
            moved_s = min(step_s, now - pause.start)
            self._change_pause(
                replace(pause, start=pause.start + moved_s, until=pause.until + moved_s)
            )
        self.book.shift(step_s, now, pause.until if pause else None)
        turns = tuple(replace(turn, time=turn.time + step_s) for turn in self.orders.charted_turns)
        self.orders = replace(self.orders, charted_turns=turns)
        self._note_change()

    def take_changes(self) -> Changes:
        """The records that have changed since the last call."""
        episodes = [*self.timeline.changed.values()]
        changes = Changes(episodes, self.book.events, self._changed_pause, self._stepped_s)
        self.timeline.changed, self.book.events, self._changed_pause = {}, [], None
        self.changed, self._stepped_s = False, 0.0
        return changes

    def _note_change(self) -> None:
        self._wake_at = _AT_ONCE
        self.changed = True

    def _arrive(self, at: float) -> None:
        self.memory.turns.arrived_at = at
        self.memory.turns.expect_body(at)
        if self._confirmation.confirmed is Posture.EMPTY:
            self._confirmation.confirmed = None  # If it was nothing, `empty` is confirmed again.
        self._note_change()

    def _confirm(self, posture: Posture, began: float, roll_deg: float | None) -> None:
        self._note_change()
        memory, turns = self.memory, self.memory.turns
        if posture is Posture.UNKNOWN:
            if turns.arrived_at is not None:
                turns.note_body(began)
            self._lose_sight(began, Gap.UNREADABLE)
            return
        if posture in IN_BED:
            self._exits.note_in_bed()
        before, was_blind = turns.posture, turns.blind_since is not None
        came_back = posture is not Posture.EMPTY and (before is Posture.EMPTY or turns.seated_at)
        turns.confirm(posture, began, self.in_chair, self.limits)
        if was_blind:
            memory.sites.regain_sight(began)
        elif posture is before:
            return
        restricted = posture in self.orders.stay.plan.forbidden
        surfaces = {SURFACE_OF.get(before), SURFACE_OF.get(posture)}
        turned = len(surfaces) == 2 and None not in surfaces and not restricted
        if turned:
            turns.last_turn_at = began
        memory.roll_deg = self._roll_deg = None if posture is Posture.EMPTY else roll_deg
        self.timeline.begin(
            posture, began, turn=turned, restricted=restricted, roll_deg=memory.roll_deg
        )
        if came_back:
            self._end_absence(began)

    def _end_absence(self, at: float) -> None:
        """A pause for time out of bed must not outlast it."""
        pause = self.book.pause
        if pause is None or pause.reason is PauseReason.PROCEDURE or at <= pause.start:
            return
        if self.in_chair or pause.silences(at):
            self._change_pause(replace(pause, ended_at=at))

    def _doubt_if_away(self, before: float) -> None:
        """Time in which no posture held is charged to whichever comes next."""
        turns, away_since = self.memory.turns, self._confirmation.away_since
        if away_since and away_since < before and turns.posture in SURFACE_OF:
            self.changed |= turns.weight.unsure_since is None
            turns.doubt(away_since)

    def _lose_sight(self, at: float, gap: Gap) -> None:
        self._stop_seeing(at)
        episode = self.memory.episode
        if episode is None or episode.gap is not gap:
            self.timeline.begin(Posture.UNKNOWN, at, gap=gap)

    def _stop_seeing(self, at: float) -> None:
        turns = self.memory.turns
        stirring_since = self._confirmation.stirring_since(at)
        if self._has_someone:
            turns.doubt(stirring_since)
        turns.lose_sight(at, self.limits)
        turns.stand_in(self.orders.charted_turns, self.limits)
        self._skin.lose_sight(at)

    def _follow_roll(self, roll_deg: float) -> None:
        shown = self.memory.roll_deg
        smooth = roll_deg if self._roll_deg is None else self._roll_deg
        smooth = self._roll_deg = _wrapped(smooth + _ROLL_SMOOTHING * _wrapped(roll_deg - smooth))
        if shown is None or abs(_wrapped(smooth - shown)) >= _ROLL_STEP_DEG:
            self.memory.roll_deg = round(smooth)
            self.timeline.amend(roll_deg=self.memory.roll_deg)
            self.changed = True

    def _change_pause(self, pause: Pause) -> None:
        self.book.pause = self._changed_pause = pause

    def _watch_pause(self, moment: Moment) -> None:
        pause = self.book.pause
        if pause is None or pause.ended_at is not None or not moment.reached(pause.until):
            return
        if self.in_chair and self.memory.turns.seated_at is None:
            self._change_pause(replace(pause, ended_at=pause.until))  # They never got out of bed.

    def _watch_patient(self, moment: Moment) -> None:
        turns, book, now = self.memory.turns, self.book, moment.now
        rules = self.orders.stay.plan, self.limits, moment
        due_at = turns.due_at(*rules[:2])
        self.timeline.mark_overdue(due_at, now)
        if due_at is not None:
            moment.reached(due_at - self.limits.due_soon_s)
        overdue = conditions.prolonged_posture(turns, *rules)
        was_open = book.open.get(AlertKind.PROLONGED_POSTURE)
        book.require(AlertKind.PROLONGED_POSTURE, overdue, now)
        if was_open and not overdue and was_open.surface is turns.weight.surface:
            book.forget(AlertKind.PROLONGED_POSTURE, was_open.surface)  # The plan was eased.
        site_alert = book.open.get(AlertKind.SITE_NOT_RELIEVED)
        named = site_alert.sites if site_alert else ()
        need = conditions.site_not_relieved(self.memory, named, *rules)
        book.require(AlertKind.SITE_NOT_RELIEVED, need, now)
        book.require(
            AlertKind.RESTRICTED_POSTURE, conditions.restricted_posture(turns, *rules), now
        )

    def _watch_mat(self, moment: Moment) -> None:
        mat, book = self.bed.mat, self.book
        # Frames may have been coming while no worker was there, so give them time to arrive.
        not_before = self._watched_from + self.limits.stale_after_s
        if AlertKind.NO_SIGNAL in book.open or (mat.seen_at or 0) > self._watched_from:
            not_before = _AT_ONCE
        need = conditions.no_signal(mat, not_before, self.orders.stay.plan, self.limits, moment)
        book.require(AlertKind.NO_SIGNAL, need, moment.now)
        book.require(
            AlertKind.MAT_FAULT, conditions.mat_fault(mat, self.limits, moment), moment.now
        )


def _wrapped(angle_deg: float) -> float:
    return (angle_deg + 180) % 360 - 180
