"""The median of 3x3x3 as a fixed list of whole-array minima and maxima.

Each cell's three values in time are sorted once, each run of three columns is merged once, and all
the windows that hold them share that work.
"""

from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np

INPUTS = 3


class Operand(NamedTuple):
    """An array, read from some rows down and some columns to the right."""

    array: int
    down: int = 0
    right: int = 0


class Step(NamedTuple):
    """`result = function(first, second)`."""

    function: np.ufunc
    first: Operand
    second: Operand
    result: int


_Ranks = list[Operand]
"""In rising order at every cell."""


@cache
def median_steps() -> list[Step]:
    """Steps that start from the three frames in arrays 0 to 2, and end in the median.

    The median of the window whose top left cell is (row, column) ends up at (row, column).
    """
    network = _Network()
    threes = network.merge(network.merge([Operand(0)], [Operand(1)]), [Operand(2)])
    left, centre, right = ([rank._replace(right=at) for rank in threes] for at in range(3))
    nines = network.merge(network.merge(left, centre), right)
    upper, level, lower = ([rank._replace(down=at) for rank in nines] for at in range(3))
    eighteen = network.merge(upper, level)
    # The 14th of 27 is the least, over each way of taking 14 from the two lists, of the largest.
    median = eighteen[13]
    for taken, rank in enumerate(lower):
        largest = network.add(np.maximum, rank, eighteen[12 - taken])
        median = network.add(np.minimum, median, largest)
    return _reusing_arrays(_only_needed(network.steps))


class _Network:
    def __init__(self) -> None:
        self.steps: list[Step] = []

    def add(self, function: np.ufunc, first: Operand, second: Operand) -> Operand:
        self.steps.append(Step(function, first, second, INPUTS + len(self.steps)))
        return Operand(self.steps[-1].result)

    def merge(self, left: _Ranks, right: _Ranks) -> _Ranks:
        """Batcher's odd-even merge."""
        if not left or not right:
            return left or right
        if len(left) == len(right) == 1:
            return [self.add(function, *left, *right) for function in (np.minimum, np.maximum)]
        even, odd = self.merge(left[::2], right[::2]), self.merge(left[1::2], right[1::2])
        merged = [even.pop(0)]
        while even and odd:
            merged += self.merge([even.pop(0)], [odd.pop(0)])
        return merged + even + odd


def _only_needed(steps: list[Step]) -> list[Step]:
    needed, kept = {steps[-1].result}, []
    for step in reversed(steps):
        if step.result in needed:
            needed |= {step.first.array, step.second.array}
            kept.append(step)
    return kept[::-1]


def _reusing_arrays(steps: list[Step]) -> list[Step]:
    """The same steps on as few arrays as can be, which then stay in the processor's cache."""
    last_use = {operand.array: step for step in steps for operand in (step.first, step.second)}
    place_of = {array: array for array in range(INPUTS)}
    free: list[int] = []
    placed, new_places = [], count(INPUTS)
    for step in steps:
        operands = step.first, step.second
        first, second = (o._replace(array=place_of[o.array]) for o in operands)
        spent = [place_of.pop(a) for a in {o.array for o in operands} if last_use[a] is step]
        # An array can take the result in place, unless it is read from another cell.
        shifted = {o.array for o in (first, second) if o.down or o.right}
        free += [array for array in spent if array not in shifted]
        place_of[step.result] = free.pop() if free else next(new_places)
        free += [array for array in spent if array in shifted]
        placed.append(Step(step.function, first, second, place_of[step.result]))
    return placed
