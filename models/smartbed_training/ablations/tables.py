"""The tables by name, and their lines in Markdown."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from smartbed_training.ablations.multi_view import multi_view
from smartbed_training.ablations.regimes import colour_maps, regimes
from smartbed_training.ablations.study import Bodies, Row, Study
from smartbed_training.loop import best_device
from smartbed_training.networks.presets import SMALL_CPN, SMALL_OPENPOSE

TABLES: dict[str, Callable[[Study], Iterator[Row]]] = {
    "openpose": partial(regimes, estimator=SMALL_OPENPOSE),
    "cpn": partial(regimes, estimator=SMALL_CPN),
    "colours": colour_maps,
    "views": multi_view,
}

_MOST_TEST_FRAMES = 4096


def simulated_bodies(frames: int, seed: int) -> tuple[Bodies, Bodies]:
    """Bodies to train on, and others to test on."""
    test_frames = min(frames, _MOST_TEST_FRAMES)
    return Bodies.simulate(frames, 2 * seed), Bodies.simulate(test_frames, 2 * seed + 1)


def new_study(frames: int, steps: int, batch: int, seed: int) -> Study:
    """A study on the GPU if there is one."""
    training, test = (bodies.to(best_device()) for bodies in simulated_bodies(frames, seed))
    return Study(training, test, steps, batch, seed)


def markdown(rows: Iterable[Row]) -> Iterator[str]:
    """A table's lines, each as soon as its row is known."""

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    for index, row in enumerate(rows):
        if index == 0:
            yield line(row)
            yield line("---" for _ in row)
        yield line(row.values())
