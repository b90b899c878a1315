"""Time that reads as the system clock does, but whose durations survive a step of it."""

import time
from functools import cache
from pathlib import Path

from msgspec import Struct

STEP_S = 1.0
"""The system clock has been stepped once it is this far from the steady one."""


def steady_s() -> float:
    """A clock that only goes forward. Where it can, it also counts time asleep."""
    if hasattr(time, "CLOCK_BOOTTIME"):
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.monotonic()


@cache
def _boot() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return ""


class Stamp(Struct, array_like=True, frozen=True):
    """A time on both clocks. Every process of one boot shares the steady one."""

    time: float
    steady_s: float = 0.0
    boot: str = ""

    def step_to(self, now: "Stamp") -> float:
        """How far the system clock has been stepped since this stamp, as far as can be told."""
        step_s = now.time - self.time
        if self.boot and self.boot == now.boot:
            step_s -= now.steady_s - self.steady_s
        elif step_s > 0:
            return 0.0  # It cannot be told from time gone by, and that errs towards an early alert.
        return step_s if abs(step_s) >= STEP_S else 0.0


def stamp_now() -> Stamp:
    """Now. A thread may be held up between reading the two clocks, so that is checked."""
    while True:
        before_s, wall, after_s = steady_s(), time.time(), steady_s()
        if after_s - before_s < STEP_S / 10:
            return Stamp(wall, after_s, _boot())


class SteadyClock:
    """The rules' time in a running worker."""

    def __init__(self) -> None:
        self._base = self._first = stamp_now()

    def now(self) -> float:
        """Seconds since the Unix epoch."""
        return self._base.time + steady_s() - self._base.steady_s

    def stamp(self) -> Stamp:
        """Now, for the store."""
        steady = steady_s()
        return Stamp(self._base.time + steady - self._base.steady_s, steady, self._base.boot)

    def unstepped(self) -> float:
        """Now, had the system clock never been stepped since the worker started."""
        return self._first.time + steady_s() - self._first.steady_s

    def follow_step(self) -> float:
        """If the system clock has been stepped, go with it and say by how much."""
        now = stamp_now()
        step_s = now.time - self._base.time - (now.steady_s - self._base.steady_s)
        if abs(step_s) < STEP_S:
            return 0.0
        self._base = now
        return step_s
