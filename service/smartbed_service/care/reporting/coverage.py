"""How much of each part of a period some spans of time cover."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def covered_s(edges: ArrayLike, spans: ArrayLike, weights: ArrayLike = 1.0) -> NDArray[np.float64]:
    """The seconds of the spans between each two edges, each span's times its weight.

    A span is a start and an end. Where spans overlap, each counts.
    """
    edges, spans = np.asarray(edges, float), np.asarray(spans, float).reshape(-1, 2)
    if not len(spans):
        return np.zeros(len(edges) - 1)
    steps = (np.broadcast_to(weights, len(spans))[:, None] * (1, -1)).ravel()
    order = np.argsort(spans, axis=None, kind="stable")
    times, rates = spans.ravel()[order], np.cumsum(steps[order])
    so_far = np.concatenate([[0], np.cumsum(rates[:-1] * np.diff(times))])
    covered: NDArray[np.float64] = np.interp(edges, times, so_far)
    return np.diff(covered)
