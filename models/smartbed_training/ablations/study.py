"""What all of the tables share: their bodies, their schedule, and how 2D joints are scored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from msgspec import structs
from torch import Tensor

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_ingest.colour import colour_table
from smartbed_training.ablations.views import GRID, VIEWS, View, simulate_views
from smartbed_training.batches import Batch
from smartbed_training.examples import Examples
from smartbed_training.loop import Losses, Schedule, Task, fit
from smartbed_training.losses import PAPER_WEIGHTS, PoseLoss
from smartbed_training.metrics import JointErrors
from smartbed_training.networks.flip_test import FlipTested
from smartbed_training.networks.pose_network import PoseNetwork
from smartbed_training.networks.presets import Preset
from smartbed_training.simulated import in_parts

Row = dict[str, str]
"""One line of a table: its cells, by their headings."""

_COSINE_RATE = 3e-3


class Bodies(NamedTuple):
    """Simulated bodies, one to a row."""

    levels: dict[View, Tensor]
    joints: Tensor
    """(N, 14, 3): x and y in cells and the height in mm, or NaN for a missing limb."""

    @classmethod
    def simulate(cls, count: int, seed: int) -> "Bodies":
        """The occupied beds among `count` simulated ones."""
        *levels, joints = map(torch.from_numpy, in_parts(simulate_views, count, seed))
        return cls(dict(zip(VIEWS, levels, strict=True)), joints)

    def to(self, device: torch.device) -> "Bodies":
        """The same bodies on this device."""
        levels = {view: each.to(device) for view, each in self.levels.items()}
        return Bodies(levels, self.joints.to(device))

    def rows(self, chosen: Tensor | slice) -> "Bodies":
        """Some of the bodies."""
        levels = {view: each[chosen] for view, each in self.levels.items()}
        return Bodies(levels, self.joints[chosen])

    def draw(self, count: int) -> "Bodies":
        """Random bodies, with replacement."""
        return self.rows(torch.randint(len(self.joints), (count,), device=self.joints.device))

    def batches(self, size: int) -> list["Bodies"]:
        """All of the bodies, in order."""
        return [self.rows(slice(start, start + size)) for start in range(0, len(self.joints), size)]

    def images(self, view: View, colours: Tensor) -> Tensor:
        """(N, 64, 32, 3) in 0..255."""
        return colours[self.levels[view].long()]


@dataclass(frozen=True)
class Study:
    """One table's bodies and budget. No body is both trained and tested on."""

    training: Bodies
    test: Bodies
    steps: int
    batch: int
    seed: int = 0
    paper_schedule: bool = False
    """Otherwise the rate follows a cosine, which gets further from nothing in so few steps."""

    @property
    def device(self) -> torch.device:
        """Where the bodies are, and so where the networks run."""
        return self.training.joints.device

    def colours(self, colour_map: str = "viridis") -> Tensor:
        """A colour map's table on the study's device."""
        return torch.tensor(colour_table(colour_map), device=self.device)

    def new_network(self, preset: Preset) -> PoseNetwork:
        """An untrained network, which is the same for the same seed."""
        torch.manual_seed(self.seed)
        return PoseNetwork(preset)

    def fit(self, task: Task, title: str, frozen: Sequence[str] = ()) -> None:
        """Train for the study's steps. Every run sees the same batches."""
        task.network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if self.paper_schedule:
            schedule = Schedule(self.steps, decay="paper")
        else:
            schedule = Schedule(self.steps, _COSINE_RATE)
        fit(task, schedule, seed=self.seed, frozen=frozen, title=title)

    def errors(self, network: PoseNetwork, view: View, colour_map: str = "viridis") -> JointErrors:
        """The paper's test: flip test, the peak as the score, and only joints on the mat."""
        served, colours = FlipTested(network).to(self.device).eval(), self.colours(colour_map)
        points, scores = [], []
        with torch.no_grad():
            for bodies in self.test.batches(self.batch):
                answer = served(bodies.images(view, colours))
                points.append(answer.keypoints[..., :2].cpu().numpy())
                scores.append(answer.heatmaps.amax((2, 3)).cpu().numpy())
        true = self.test.joints[..., :2].cpu().numpy()
        pitch_mm = GRID.row_pitch_mm
        errors = JointErrors.between(
            np.concatenate(points) * pitch_mm, np.concatenate(scores), true * pitch_mm
        )
        on_mat = ((true >= -0.5) & (true <= np.array([CANVAS_COLUMNS, CANVAS_ROWS]) - 0.5)).all(2)
        return replace(errors, errors_mm=np.where(on_mat, errors.errors_mm, np.nan))


class HeatmapTask:
    """Learning 2D joints from one view, with the paper's three losses and no others."""

    def __init__(
        self,
        study: Study,
        network: PoseNetwork,
        view: View,
        colour_map: str = "viridis",
        pixel_weight: float = 1.0,
    ) -> None:
        self.network = network
        self._study, self._view, self._colours = study, view, study.colours(colour_map)
        self._loss = PoseLoss(structs.replace(PAPER_WEIGHTS, pixel=pixel_weight)).to(study.device)

    def losses(self, progress: Tensor) -> Losses:
        """The losses of a new batch."""
        bodies = self._study.training.draw(self._study.batch)
        labels = Examples.unlabelled(bodies.levels[self._view])._replace(
            joints=bodies.joints[..., :2]
        )
        batch = Batch(bodies.images(self._view, self._colours), labels, labels.roll_deg)
        losses: Losses = self._loss(self.network(batch.images), batch, progress)
        return losses


def mean_and_error_mm(errors_mm: Tensor) -> str:
    """The mean of errors (N, 14), and its standard error over the bodies."""
    by_body = errors_mm.nanmean(1)
    by_body = by_body[by_body.isfinite()]
    return f"{errors_mm.nanmean():.1f} ± {by_body.std() / len(by_body) ** 0.5:.1f}"


def mpjpe_cell(errors: JointErrors) -> str:
    """MPJPE in millimetres, as the tables show it."""
    return mean_and_error_mm(torch.from_numpy(errors.errors_mm))
