"""The multi-view paper's comparisons: its two encoders, their inputs, and one view or two."""

from collections.abc import Iterator, Sequence
from functools import cache

import torch
from torch import Tensor

from smartbed_training.ablations.study import Bodies, HeatmapTask, Row, Study, mean_and_error_mm
from smartbed_training.ablations.views import GRID, View
from smartbed_training.loop import Losses
from smartbed_training.masked_losses import masked_mean
from smartbed_training.networks.hourglass import StackedHourglass
from smartbed_training.networks.multi_view import JOINT_UNIT_MM, Cues, Encoder, MultiViewNetwork
from smartbed_training.networks.presets import preset_named

_VARIANTS: tuple[tuple[tuple[View, ...], Encoder, Cues], ...] = (
    (("mat",), "simple encoder", "heatmaps"),
    (("mat",), "half-hourglass", "heatmaps"),
    (("mat",), "half-hourglass", "heatmaps + image"),
    (("mat",), "half-hourglass", "heatmaps + skips"),
    (("mat", "depth"), "half-hourglass", "heatmaps + skips"),
    (("mat", "sheet"), "half-hourglass", "heatmaps + skips"),
    (("depth",), "half-hourglass", "heatmaps + skips"),
    (("sheet",), "half-hourglass", "heatmaps + skips"),
)


class JointsTask:
    """Learning 3D joints. The loss is their mean distance from the true ones."""

    def __init__(self, study: Study, network: MultiViewNetwork, views: Sequence[View]) -> None:
        self.network = network
        self._study, self._views, self._colours = study, views, study.colours()
        middle = [(GRID.columns - 1) / 2, (GRID.rows - 1) / 2, 0]
        self._middle = torch.tensor(middle, device=study.device)
        self._to_mm = torch.tensor(
            [GRID.column_pitch_mm, GRID.row_pitch_mm, 1], device=study.device
        )

    def losses(self, progress: Tensor) -> Losses:
        """The loss of a new batch."""
        misses_mm, known = self._misses_mm(self._study.training.draw(self._study.batch))
        return {"joints": masked_mean(misses_mm.norm(dim=2), known) / JOINT_UNIT_MM}

    @torch.no_grad()
    def test_misses_mm(self) -> Tensor:
        """(N, 14, 3): from each of the test bodies' joints to its estimate; NaN if it has none."""
        parts = [self._misses_mm(each) for each in self._study.test.batches(self._study.batch)]
        return torch.cat([misses.where(known[..., None], torch.nan) for misses, known in parts])

    def _misses_mm(self, bodies: Bodies) -> tuple[Tensor, Tensor]:
        estimated_mm = self.network([bodies.images(view, self._colours) for view in self._views])
        true_mm = (bodies.joints - self._middle) * self._to_mm
        return estimated_mm - true_mm.nan_to_num(), true_mm[..., 0].isfinite()


def multi_view(study: Study) -> Iterator[Row]:
    """The paper's two stages: an hourglass for each view, which then stays as it is."""

    @cache
    def hourglass(view: View) -> StackedHourglass:
        network = study.new_network(preset_named("hourglass"))
        study.fit(HeatmapTask(study, network, view), f"Hourglass, {view}")
        assert isinstance(network.estimator, StackedHourglass)
        return network.estimator

    for views, encoder, cues in _VARIANTS:
        hourglasses = [hourglass(view) for view in views]
        torch.manual_seed(study.seed)
        task = JointsTask(study, MultiViewNetwork(hourglasses, encoder, cues), views)
        row = {"Views": " + ".join(views), "Encoder": encoder, "Inputs": cues}
        study.fit(task, ", ".join(row.values()), frozen=["views"])
        misses_mm = task.test_misses_mm()
        yield row | {
            "3D error, mm": mean_and_error_mm(misses_mm.norm(dim=2)),
            "In the plane": f"{misses_mm[..., :2].norm(dim=2).nanmean():.1f}",
            "In height": f"{misses_mm[..., 2].abs().nanmean():.1f}",
        }
