"""Sets of times, and values that change in steps."""

from bisect import bisect_right
from math import inf


class Spans:
    """A set of times, held as sorted (start, end) pairs that do not touch."""

    def __init__(self, pairs=()):
        self.pairs = []
        for start, end in sorted(pair for pair in pairs if pair[0] < pair[1]):
            if self.pairs and start <= self.pairs[-1][1]:
                self.pairs[-1] = self.pairs[-1][0], max(end, self.pairs[-1][1])
            else:
                self.pairs.append((start, end))

    def __iter__(self):
        return iter(self.pairs)

    def __bool__(self):
        return bool(self.pairs)

    def __contains__(self, time):
        index = bisect_right(self.pairs, (time, inf))
        return index > 0 and time < self.pairs[index - 1][1]

    def __or__(self, other):
        return Spans([*self, *other])

    def __invert__(self):
        edges = [-inf, *(edge for pair in self for edge in pair), inf]
        return Spans(zip(edges[::2], edges[1::2], strict=True))

    def __and__(self, other):
        return ~(~self | ~other)

    def __sub__(self, other):
        return ~(~self | other)

    def meets(self, start, end):
        return any(a <= end and start <= b for a, b in self)

    def widened(self, before_s=0, after_s=0):
        return Spans((start - before_s, end + after_s) for start, end in self)

    def longer_than(self, seconds):
        return Spans((start, end) for start, end in self if end - start > seconds)


class Steps:
    """A value that holds from the time when it is set until the next."""

    def __init__(self, first):
        self.times, self.values = [-inf], [first]

    def set(self, time, value):
        index = bisect_right(self.times, time)
        self.times.insert(index, time)
        self.values.insert(index, value)

    def at(self, time):
        return self.values[bisect_right(self.times, time) - 1]

    def __iter__(self):
        """(start, end, value)."""
        return zip(self.times, [*self.times[1:], inf], self.values, strict=True)

    def when(self, holds):
        return Spans((start, end) for start, end, value in self if holds(value))

    def of(self, *values):
        return self.when(values.__contains__)
