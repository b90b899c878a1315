"""Messages that have been read and wait to be decoded, so that none is lost unseen on its way."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator

from smartbed_ingest.sources.inbox import Arrival

SPARE_MESSAGES = 1000
MESSAGES_A_BED = 3
"""This many more may wait. A mat's first frames cost ten times its later ones, so a ward that
starts at once needs a few seconds to catch up."""


class Backlog:
    """One queue for all beds. Once it is too long, each bed keeps its place but only its newest."""

    def __init__(self) -> None:
        self._waiting: deque[Arrival] = deque()
        self.dropped = 0
        self.is_overloaded = False
        """The last `add` dropped messages, and not because one mat floods."""

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def __iter__(self) -> Iterator[Arrival]:
        """Take messages, oldest first. Those that are not asked for go on waiting."""
        while self._waiting:
            yield self._waiting.popleft()

    def add(self, arrivals: Iterable[Arrival], beds: int) -> None:
        """Queue messages of a worker that has this many beds."""
        waiting, self.is_overloaded = self._waiting, False
        waiting += arrivals
        if len(waiting) > (most := SPARE_MESSAGES + MESSAGES_A_BED * beds):
            loudest = max(Counter(arrival.bed for arrival in waiting).values())
            self.is_overloaded = len(waiting) - loudest > most / 2
            self._waiting = deque({arrival.bed: arrival for arrival in waiting}.values())
            self.dropped += len(waiting) - len(self._waiting)

    def drop_all(self) -> None:
        """None of those that wait is live any more."""
        self.dropped += len(self._waiting)
        self._waiting.clear()
