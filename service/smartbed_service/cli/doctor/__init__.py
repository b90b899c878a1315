"""The checks of `smartbed doctor`. Each looks at one part, and changes nothing."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from smartbed_core.settings import Settings


class Finding(NamedTuple):
    """One thing seen. A failure is one that loses frames or alerts."""

    verdict: Literal["ok", "warn", "FAIL"]
    text: str


Check = Callable[[Settings], Iterator[Finding]]
"""A SmartbedError that it raises is a failure too."""
