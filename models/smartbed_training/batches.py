"""From examples to a training batch: moved, mirrored, sensed by a random mat and coloured."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_core.pose import MIRRORED_JOINTS, Posture
from smartbed_ingest.colour import colour_table
from smartbed_models.contract import MIRRORED_POSTURES, POSTURE_INDEX
from smartbed_training.chance import Chance
from smartbed_training.examples import NO_POSTURE, Examples
from smartbed_training.networks.decoding import cell_centres
from smartbed_training.no_patient import garbage, idle_mat
from smartbed_training.sensors import filtered_levels, random_window, sensed

UPSIDE_DOWN_SHARE = 0.03
GARBAGE_SHARE = 0.02
IDLE_SHARE = 0.035


class Batch(NamedTuple):
    """Images as ingest would make them, and their labels."""

    images: Tensor
    labels: Examples
    upside_down: Tensor
    """(N,): 1 or 0, or NaN where no body lies along the bed."""


class BatchMaker(nn.Module):
    """A module only so that its tables move to the device with it."""

    colours: Tensor
    other_joint: Tensor
    other_posture: Tensor
    half_size: Tensor

    def __init__(self, colour_map: str = "viridis") -> None:
        super().__init__()
        self.register_buffer("colours", torch.tensor(colour_table(colour_map)))
        self.register_buffer("other_joint", torch.tensor(MIRRORED_JOINTS))
        self.register_buffer("other_posture", torch.tensor([*MIRRORED_POSTURES, NO_POSTURE]))
        self.register_buffer("half_size", torch.tensor([CANVAS_COLUMNS / 2, CANVAS_ROWS / 2]))

    def moved(self, examples: Examples, reach: Tensor) -> Examples:
        """The bodies shifted, turned, stretched and leant, by up to `reach` times the usual."""
        with torch.autocast(examples.pressure.device.type, enabled=False):
            chance = Chance(examples.pressure)
            amount = chance.happens(0.8) * reach

            def some(most: float) -> Tensor:
                return chance.between(-most, most) * amount

            angle, lean, size = some(math.radians(7)), some(0.08), some(0.08)
            wide, long = (size + some(0.12)).exp(), (size + some(0.05)).exp()
            cos, sin = angle.cos(), angle.sin()
            a, b, c, d = wide * cos, lean - sin * long, wide * sin, long * cos
            shift = torch.cat([some(4), some(4)], 2)
            forward = torch.cat([a, c, b, d], 2).view(-1, 2, 2)
            backward = torch.cat([d, -c, -b, a], 2).view(-1, 2, 2) / (a * d - b * c)

            middle = self.half_size - 0.5
            cells = cell_centres(CANVAS_ROWS, CANVAS_COLUMNS, middle.device).T
            source = (cells - middle - shift) @ backward / self.half_size
            source = source.view(-1, CANVAS_ROWS, CANVAS_COLUMNS, 2)
            pressure = examples.pressure.float()[:, None]
            pressure = functional.grid_sample(pressure, source, align_corners=False)[:, 0]
            joints = (examples.joints - middle) @ forward + middle + shift
            return examples._replace(pressure=pressure, joints=joints)

    def forward(self, examples: Examples, as_sensed: Tensor | None = None) -> Batch:
        """One batch of these examples. Those marked in `as_sensed` pass through no further mat."""
        with torch.autocast(examples.pressure.device.type, enabled=False):
            chance = Chance(examples.pressure)
            labels = self._mirrored(examples, chance.happens(0.5))
            labels, upside_down = self._turned(labels, chance.happens(UPSIDE_DOWN_SHARE))
            window = random_window(chance)
            values = sensed(labels.pressure, window, chance)
            if as_sensed is not None:
                values = torch.where(as_sensed, labels.pressure, values)

            empty = labels.posture[:, None, None] == POSTURE_INDEX[Posture.EMPTY]
            spoilt = chance.happens(GARBAGE_SHARE) & ~empty
            idle = chance.happens(IDLE_SHARE)
            values = torch.where(spoilt, garbage(values, chance), values)
            values = torch.where(idle, idle_mat(chance), values)
            on_mat = window.covers(labels.joints[..., :1], labels.joints[..., 1:])[..., 0]
            labels = labels._replace(contact=labels.contact * on_mat)
            labels = _without_body(labels, spoilt, Posture.UNKNOWN)
            labels = _without_body(labels, idle, Posture.EMPTY)
            lying = labels.posture <= POSTURE_INDEX[Posture.PRONE]
            images = self.colours[filtered_levels(values, window)]
            return Batch(images, labels, upside_down.float().masked_fill(~lying, torch.nan))

    def _mirrored(self, examples: Examples, chosen: Tensor) -> Examples:
        joints = examples.joints[:, self.other_joint]
        mirror = Examples(
            examples.pressure.flip(2),
            self.other_posture[examples.posture],
            torch.stack([CANVAS_COLUMNS - 1 - joints[..., 0], joints[..., 1]], 2),
            examples.heights_mm[:, self.other_joint],
            examples.contact[:, self.other_joint],
            -examples.roll_deg,
            examples.bed_head_deg,
        )
        mixed = Examples(*(_where(chosen, *pair) for pair in zip(mirror, examples, strict=True)))
        return mixed._replace(pressure=mixed.pressure.float())

    def _turned(self, examples: Examples, chosen: Tensor) -> tuple[Examples, Tensor]:
        """A mat laid the wrong way round changes no posture, and no side."""
        pressure = _where(chosen, examples.pressure.flip(1, 2), examples.pressure)
        joints = _where(chosen, self.half_size * 2 - 1 - examples.joints, examples.joints)
        return examples._replace(pressure=pressure, joints=joints), chosen.flatten()


def _where(chosen: Tensor, these: Tensor, others: Tensor) -> Tensor:
    return torch.where(chosen.view(-1, *[1] * (others.ndim - 1)), these, others)


def _without_body(labels: Examples, chosen: Tensor, posture: Posture) -> Examples:
    return Examples(
        labels.pressure,
        labels.posture.masked_fill(chosen.flatten(), POSTURE_INDEX[posture]),
        *(_where(chosen, label * torch.nan, label) for label in labels[2:]),
    )
