"""Records whose every field is an array with one row for each frame."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Rng = np.random.Generator


@dataclass
class Batch:
    """A base for such records, so that they can be cut, joined and blended as a whole."""

    def _arrays(self) -> dict[str, NDArray[Any]]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def __len__(self) -> int:
        return len(next(iter(self._arrays().values())))

    def take(self, rows: NDArray[Any] | Sequence[int]) -> Self:
        """A copy of these rows."""
        return replace(self, **{name: value[rows] for name, value in self._arrays().items()})

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The rows of all the parts, in order."""
        names = parts[0]._arrays()
        joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return replace(parts[0], **joined)

    def blend(self, other: Self, share: Floats) -> Self:
        """Each row moved `share` of the way to the other's row."""
        blended = {
            name: value
            + (getattr(other, name) - value) * share.reshape(-1, *[1] * (value.ndim - 1))
            for name, value in self._arrays().items()
        }
        return replace(self, **blended)


def ramp(value: Floats, start: float | Floats, end: float | Floats) -> Floats:
    """0 up to `start`, 1 from `end` on, and smooth between."""
    share: Floats = np.clip((value - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)


def log_uniform(rng: Rng, low: float, high: float, size: int | tuple[int, ...]) -> Floats:
    """Values whose logarithms are spread evenly."""
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def chance(rng: Rng, probability: float | Floats, size: int | tuple[int, ...]) -> NDArray[np.bool_]:
    """True with this probability."""
    return rng.random(size) < probability
