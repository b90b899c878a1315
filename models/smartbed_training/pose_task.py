"""Learning poses from a mixture of simulated and real frames."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from smartbed_training.batches import Batch, BatchMaker, Shares
from smartbed_training.examples import Examples, joined
from smartbed_training.loop import Losses
from smartbed_training.losses import LossWeights, PoseLoss
from smartbed_training.networks.pose_network import PoseNetwork


class Source(NamedTuple):
    """Examples, and their part in each batch."""

    examples: Examples
    per_batch: int
    reach: float = 1.0
    """How far they are moved about; see `BatchMaker.moved`."""
    as_sensed: bool = False
    """They have been through a bad mat already, and one is enough."""


class PoseTask:
    """A `Task` for any preset."""

    def __init__(
        self,
        network: PoseNetwork,
        sources: Sequence[Source],
        weights: LossWeights,
        device: torch.device,
        shares: Shares | None = None,
    ) -> None:
        self.network: PoseNetwork = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._sources = [each._replace(examples=each.examples.to(device)) for each in sources]
        self._maker = BatchMaker(shares).to(device)
        self._loss = PoseLoss(weights).to(device)
        reaches = [torch.full((each.per_batch, 1, 1), each.reach) for each in sources]
        self._reach = torch.cat(reaches).to(device)
        marks = [torch.full((each.per_batch, 1, 1), each.as_sensed) for each in sources]
        self._as_sensed = torch.cat(marks).to(device)

    @torch.no_grad()
    def batch(self) -> Batch:
        """A new random batch."""
        drawn = joined([each.examples.draw(each.per_batch) for each in self._sources])
        batch: Batch = self._maker(self._maker.moved(drawn, self._reach), self._as_sensed)
        return batch

    def losses(self, progress: Tensor) -> Losses:
        """The losses of a new batch."""
        batch = self.batch()
        losses: Losses = self._loss(self.network(batch.images), batch, progress)
        return losses
