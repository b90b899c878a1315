"""Writing one stay's episodes."""

from typing import Any

from msgspec.structs import replace

from smartbed_core.pose import Posture
from smartbed_service.care.records import Episode, Stay, new_id
from smartbed_service.care.state import StayMemory


class Timeline:
    """Keeps the open episode in a stay's memory, and each changed one in `changed`."""

    def __init__(self, stay: Stay, memory: StayMemory) -> None:
        self.changed: dict[str, Episode] = {}
        self._stay = stay
        self._memory = memory

    def earliest(self, began: float) -> float:
        """An episode cannot begin before the one that it follows, or before the stay came here."""
        episode = self._memory.episode
        return max(began, episode.start if episode else self._memory.here_since)

    def begin(self, posture: Posture, start: float, **details: Any) -> None:
        """End the open episode, and open the next."""
        self.end(start)
        stay = self._stay
        self._keep(Episode(new_id(), stay.id, stay.bed, posture, start, **details))

    def end(self, at: float) -> None:
        """End the open episode, if there is one."""
        if (episode := self._memory.episode) is None:
            return
        if episode.overdue_from is not None and episode.overdue_from >= at:
            self.amend(overdue_from=None, overdue_until=None)
        self.amend(end=max(at, episode.start))
        self._memory.episode = None

    def amend(self, **details: Any) -> None:
        """Change the open episode."""
        episode = self._memory.episode
        if episode and (amended := replace(episode, **details)) != episode:
            self._keep(amended)

    def mark_overdue(self, due_at: float | None, now: float) -> None:
        """Note whether the turn is overdue now."""
        if (episode := self._memory.episode) is None:
            return
        if due_at is not None and now >= due_at:
            start = episode.overdue_from or max(due_at, episode.start)
            self.amend(overdue_from=start, overdue_until=None)
        elif episode.overdue_from is not None and episode.overdue_until is None:
            self.amend(overdue_until=now)

    def touch(self) -> None:
        """Have the open episode stored again."""
        if self._memory.episode:
            self._keep(self._memory.episode)

    def _keep(self, episode: Episode) -> None:
        self._memory.episode = self.changed[episode.id] = episode
