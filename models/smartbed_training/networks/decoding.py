"""From heatmaps to keypoints: Gaussian smoothing, then peaks found between the cells."""

import torch
from torch import Tensor, nn

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS

OFFSET_UNIT_CELLS = 8.0
_FLOOR = 0.005


def cell_centres(rows: int, columns: int, device: torch.device) -> Tensor:
    """(2, rows * columns): the canvas x and y of each cell of a map that covers the canvas."""
    x = (torch.arange(columns, device=device) + 0.5) * (CANVAS_COLUMNS / columns) - 0.5
    y = (torch.arange(rows, device=device) + 0.5) * (CANVAS_ROWS / rows) - 0.5
    return torch.stack([x.repeat(rows), y[:, None].expand(rows, columns).flatten()])


class PeakFinder(nn.Module):
    """Finds each smoothed heatmap's peak as the centre of mass of its fourth power.

    Unlike the highest cell, that moves smoothly with the input, and training can follow it.
    """

    smoothing: Tensor
    centres: Tensor

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        # A 3x3 Gaussian as one matrix: on maps this small it is faster than a convolution.
        smoothing = torch.kron(_gaussian_band(rows), _gaussian_band(columns))
        self.register_buffer("smoothing", smoothing, persistent=False)
        self.register_buffer("centres", cell_centres(rows, columns, smoothing.device), False)

    def forward(self, heatmaps: Tensor, offsets: Tensor | None) -> tuple[Tensor, Tensor]:
        """Canvas points (N, 14, 2), and how strong each one's peak is (N, 14, 1)."""
        with torch.autocast(heatmaps.device.type, enabled=False):
            smoothed = (heatmaps.float().flatten(2) @ self.smoothing).clamp(min=_FLOOR)
            squared = smoothed * smoothed
            weights = squared * squared
            strength = weights.sum(2, keepdim=True)
            moments = weights @ self.centres.T
            if offsets is not None:
                steps = offsets.float().reshape(-1, 2, *weights.shape[1:])
                moments = moments + (weights[:, None] * steps).sum(3).mT * OFFSET_UNIT_CELLS
            return moments / strength, strength


def _gaussian_band(size: int) -> Tensor:
    distance = (torch.arange(size)[:, None] - torch.arange(size)).abs()
    band = (2.0 - distance).clamp(min=0)
    return band / band.sum(0)
