"""Labelled pressure frames on the canvas, held as tensors and drawn from at random."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from smartbed_core.canvas import placement
from smartbed_core.pose import JOINTS
from smartbed_core.sites import SITES
from smartbed_models.contract import POSTURE_INDEX
from smartbed_training.datasets import Clip, normalised
from smartbed_training.simulated import simulated_arrays
from smartbed_training.site_labels import nominal_loads

NO_POSTURE = -1
# A still person's frames are near copies of each other.
_FRAMES_OF_A_STILL_CLIP = 12


class Examples(NamedTuple):
    """One row for each frame. A label that is not known is NaN."""

    pressure: Tensor
    """(N, 64, 32), unfiltered: 0 is the unloaded mat, and 1 the frame's top quantile."""
    posture: Tensor
    """An index into POSTURES, or NO_POSTURE."""
    joints: Tensor
    """(N, 14, 2) on the canvas."""
    heights_mm: Tensor
    contact: Tensor
    """(N, 14): 1 where the limb at this joint presses on the mat, 0 where it does not."""
    roll_deg: Tensor
    bed_head_deg: Tensor
    sites: Tensor
    """(N, sites, 3): x and y on the canvas, and 1 where it is loaded or 0 where it is free."""
    mapped: Tensor
    """(N,): 1 where `body_map` is known."""
    body_map: Tensor
    """(N, 3, 64, 32): the true pressure's level, 255 inside the outline, and the Region."""

    @classmethod
    def unlabelled(cls, pressure: Tensor) -> "Examples":
        """Frames of which nothing is known."""

        def unknown(*shape: int) -> Tensor:
            return torch.full((len(pressure), *shape), torch.nan, device=pressure.device)

        return cls(
            pressure,
            posture=torch.full_like(unknown(), NO_POSTURE, dtype=torch.long),
            joints=unknown(len(JOINTS), 2),
            heights_mm=unknown(len(JOINTS)),
            contact=unknown(len(JOINTS)),
            roll_deg=unknown(),
            bed_head_deg=unknown(),
            sites=unknown(len(SITES), 3),
            mapped=unknown(),
            body_map=torch.zeros_like(pressure, dtype=torch.uint8)[:, None].repeat(1, 3, 1, 1),
        )

    def to(self, device: torch.device) -> "Examples":
        """The same examples on this device."""
        return Examples(*(part.to(device) for part in self))

    def rows(self, chosen: Tensor | slice) -> "Examples":
        """Some of the examples."""
        return Examples(*(part[chosen] for part in self))

    def draw(self, count: int) -> "Examples":
        """Random examples, with replacement."""
        return self.rows(torch.randint(len(self.posture), (count,), device=self.posture.device))


def joined(parts: Sequence[Examples]) -> Examples:
    """All of the examples, in order."""
    return Examples(*(torch.cat(columns) for columns in zip(*parts, strict=True)))


def from_simulator(count: int, seed: int, worn: bool = False) -> Examples:
    """Simulated bodies on beds, with every label. `worn` reads them by worn and crude mats."""
    return Examples(*map(torch.from_numpy, simulated_arrays(count, seed, worn)))


def from_clips(clips: Sequence[Clip]) -> Examples:
    """Examples of real clips: every frame with joints, and a few of each of the others."""
    return joined([_from_clip(clip) for clip in clips])


def _from_clip(clip: Clip) -> Examples:
    last = len(clip.frames) - 1
    if clip.joints is None:
        spread = np.linspace(clip.settled_from, last, _FRAMES_OF_A_STILL_CLIP)
        chosen = np.unique(spread.round().astype(int))
        joints = np.full((len(chosen), len(JOINTS), 2), np.nan, np.float32)
    else:
        chosen = np.flatnonzero(np.isfinite(clip.joints).any((1, 2)))
        joints = placement(clip.grid).points_to_canvas(clip.joints[chosen])
    # Only the median over time is taken here: the one over space follows the sensor faults.
    frames = np.median(clip.frames[(chosen[:, None] + [-1, 0, 1]).clip(0, last)], axis=1)

    def each(value: float | None) -> Tensor:
        return torch.full((len(chosen),), torch.nan if value is None else float(value))

    pressure = torch.from_numpy(placement(clip.grid).to_canvas(normalised(frames))).half()
    examples = Examples.unlabelled(pressure)
    examples.sites[..., 2] = torch.tensor(nominal_loads(clip))
    return examples._replace(
        posture=each(POSTURE_INDEX[clip.posture] if clip.posture else NO_POSTURE).long(),
        joints=torch.from_numpy(joints),
        roll_deg=each(clip.roll_deg),
        bed_head_deg=each(clip.bed_head_deg),
    )
