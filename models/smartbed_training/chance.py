"""Random numbers for a batch of frames: one for each frame, shaped to multiply it."""

import torch
from torch import Tensor


class Chance:
    """Draws on the frames' device, and never waits for it."""

    def __init__(self, frames: Tensor) -> None:
        self._count, self._rows, self._columns = frames.shape
        self._device = frames.device
        self.row = torch.arange(self._rows, device=self._device)[:, None]
        self.column = torch.arange(self._columns, device=self._device)

    def between(self, low: float, high: float) -> Tensor:
        """(N, 1, 1), uniform."""
        return torch.empty(self._count, 1, 1, device=self._device).uniform_(low, high)

    def happens(self, share: float) -> Tensor:
        """(N, 1, 1), true for this share of the frames."""
        return self.between(0, 1) < share

    def sometimes(self, share: float, low: float, high: float) -> Tensor:
        """(N, 1, 1): uniform for this share of the frames, and 0 for the rest."""
        return self.between(low, high) * self.happens(share)

    def noise(self, rows: int | None = None, columns: int | None = None) -> Tensor:
        """Standard normal values: one for each cell, unless fewer rows or columns are asked for."""
        shape = (self._count, rows or self._rows, columns or self._columns)
        return torch.randn(shape, device=self._device)

    def patches(self, rows: int, columns: int) -> Tensor:
        """A smooth random field over the frame, with about this many hills and dales."""
        down, across = self._ramps(self._rows, rows), self._ramps(self._columns, columns)
        return down @ self.noise(rows, columns) @ across.T

    def _ramps(self, cells: int, knots: int) -> Tensor:
        place = torch.linspace(0, knots - 1, cells, device=self._device)
        return (1 - (place[:, None] - torch.arange(knots, device=self._device)).abs()).relu()

    def band(self, along: Tensor, share: float, widest: float) -> Tensor:
        """True in a run of neighbouring rows or columns, for this share of the frames."""
        start = self.between(-1, along.numel())
        return (along >= start) & (along < start + self.between(1, widest)) & self.happens(share)
