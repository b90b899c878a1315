"""Faults of a mat that show in its frames."""

from smartbed_ingest.filter import Frames


class MatHealth:
    """Watches one mat."""

    def check(self, raw: Frames, filtered: Frames, clock_s: float) -> tuple[str, ...]:
        """What is wrong with the mat."""
        return ()
