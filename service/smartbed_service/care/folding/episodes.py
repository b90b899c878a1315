"""Writing down a stay's episodes as the fold goes."""

from msgspec.structs import replace

from smartbed_core.pose import Posture
from smartbed_service.care.folding.stay_state import StayState
from smartbed_service.care.records import Episode, id_of


class EpisodeWriter:
    """Keeps the open episode in the state, and each one that ends in `ended`."""

    def __init__(self, stay_id: str, state: StayState) -> None:
        self.ended: list[Episode] = []
        self._stay_id = stay_id
        self._state = state

    def follow(self, at: float, turned: bool) -> None:
        """The state may have changed at that time."""
        state = self._state
        old, gap = state.episode, state.gap
        posture = Posture.UNKNOWN if gap else state.posture
        restricted = posture in state.plan.forbidden
        if gap:
            restricted = state.weight.charted and state.is_restricted
        roll_deg = None if gap else state.roll_deg
        now = state.bed, posture, gap, restricted, state.whereabouts
        if old and (old.bed, old.posture, old.gap, old.restricted, old.whereabouts) == now:
            if old.roll_deg != roll_deg:
                old = state.episode = replace(old, roll_deg=roll_deg)
            due_at = state.due_at
            if due_at is not None and due_at <= at:
                self._fall_due(old, at)  # What the plan allowed until now stays allowed.
            elif old.overdue_from and not old.overdue_until:
                state.episode = replace(old, overdue_until=at)
            return
        assert state.bed is not None
        turned = turned or bool(old and old.turn and old.start == at and old.posture is posture)
        new = Episode("", self._stay_id, state.bed, posture, at, None, gap, turned, restricted)
        self._begin(replace(new, roll_deg=roll_deg, whereabouts=state.whereabouts))

    def pass_time(self, to: float) -> None:
        """Nothing else changes until then, but the turn may come due."""
        episode, due_at = self._state.episode, self._state.due_at
        if episode and due_at is not None and due_at <= to:
            self._fall_due(episode, due_at)

    def end(self, at: float) -> None:
        """End the open episode, if there is one. One with no length leaves no trace."""
        episode, self._state.episode = self._state.episode, None
        if episode is None or at <= episode.start:
            return
        if episode.overdue_from is not None and episode.overdue_from >= at:
            episode = replace(episode, overdue_from=None, overdue_until=None)
        self.ended.append(replace(episode, end=at))

    def _fall_due(self, episode: Episode, at: float) -> None:
        if episode.overdue_until is not None:
            start = max(at, episode.overdue_until)
            self._begin(
                replace(episode, start=start, turn=False, overdue_from=start, overdue_until=None)
            )
        elif episode.overdue_from is None:
            self._state.episode = replace(episode, overdue_from=max(at, episode.start))

    def _begin(self, episode: Episode) -> None:
        self.end(episode.start)
        name = f"{self._stay_id} {episode.start:.3f} {episode.posture}"
        self._state.episode = replace(episode, id=id_of(name), stepped_s=0.0, movements=0)
