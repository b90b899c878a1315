"""How well the map of the body and its sites agree with the simulator's truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from smartbed_core.canvas import placement
from smartbed_core.mat import STANDARD_GRIDS
from smartbed_core.pose import Pose
from smartbed_core.regions import OUTLINE_LEVEL, Region
from smartbed_core.sites import SITES, STATE_CODE, SiteState
from smartbed_ingest.colour import to_levels
from smartbed_models.reader import PoseReader
from smartbed_simulator.render import Visibility
from smartbed_simulator.sampling import Samples
from smartbed_training.datasets import still_levels
from smartbed_training.playback import read_stills
from smartbed_training.simulated import held_out


@dataclass(frozen=True)
class BodyResults:
    """One row for each frame with a body in it."""

    right_load_share: NDArray[np.floating]
    """The share of the true load that the map gives to its true region."""
    filtered_error: NDArray[np.floating]
    restored_error: NDArray[np.floating]
    """The mean distance from the true picture under the body, in levels of 255."""
    outline_overlap: NDArray[np.floating]
    """The intersection of the drawn and the true body over their union."""
    visibility: NDArray[np.uint8]
    """(N, sites): the truth."""
    states: NDArray[np.floating]
    """(N, sites) of STATE_CODE. Those of a frame that was read as no body are unseen."""

    def share_called(
        self, state: SiteState, truth: Visibility, site: int | slice = slice(None)
    ) -> float:
        """The share of the sites in that true state that were called so."""
        called = self.states[:, site][self.visibility[:, site] == truth]
        return float(np.mean(called == STATE_CODE[state])) if len(called) else np.nan


def score_bodies(reader: PoseReader, count: int, worn: bool) -> BodyResults:
    """Read `count` unseen simulated beds on the standard grids, each through a mat of its own."""
    parts = []
    for grid in STANDARD_GRIDS.values():
        made = held_out(-(-count // len(STANDARD_GRIDS)), grid, worn)
        made = made.take(np.flatnonzero(made.outline.any((1, 2))))
        parts.append(_compared(made, read_stills(reader, made.frames, grid)))
    return BodyResults(*map(np.concatenate, zip(*parts, strict=True)))


def _compared(made: Samples, poses: Sequence[Pose]) -> tuple[NDArray[np.generic], ...]:
    def on_canvas(cells: NDArray[np.generic]) -> NDArray[np.float32]:
        return placement(made.grid).to_canvas(cells.astype(np.float32))

    blank = np.zeros((2, *on_canvas(made.regions[:1]).shape[1:]), np.uint8)
    maps = np.array([blank if pose.body_map is None else pose.body_map for pose in poses])
    levels, regions = maps[:, 0] * on_canvas(np.ones_like(made.regions)), maps[:, 1]
    pressure = made.pressure_mmhg * (made.regions != Region.NONE)
    load, body = on_canvas(pressure), on_canvas(made.outline | (pressure > 0)) > 0
    right = (load * (regions == on_canvas(made.regions))).sum((1, 2)) / load.sum((1, 2)).clip(1e-9)

    true = to_levels(pressure, made.grid).astype(np.float32)
    filtered = still_levels(made.frames, made.grid)
    restored = levels * (levels > OUTLINE_LEVEL)
    errors = [np.abs(each - true).mean((1, 2), where=body) for each in (filtered, restored)]
    drawn = levels >= OUTLINE_LEVEL
    overlap = (drawn & body).sum((1, 2)) / (drawn | body).sum((1, 2))

    unseen = np.full(len(SITES), STATE_CODE[SiteState.UNSEEN])
    states = np.array([unseen if pose.sites is None else pose.sites[:, 3] for pose in poses])
    return right, *errors, overlap, made.site_visibility, states
