"""From examples to a training batch: moved, mirrored, sensed by a random mat and coloured."""

import math
from collections.abc import Callable
from typing import Annotated, NamedTuple

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_core.pose import MIRRORED_JOINTS, Posture
from smartbed_core.regions import MIRRORED_REGIONS, Region
from smartbed_core.sites import MIRRORED_SITES
from smartbed_ingest.colour import colour_table, to_level
from smartbed_models.contract import MIRRORED_POSTURES, POSTURE_INDEX
from smartbed_training.chance import Chance
from smartbed_training.coarse_mats import CoarseMats
from smartbed_training.examples import NO_POSTURE, Examples
from smartbed_training.networks.decoding import cell_centres
from smartbed_training.no_patient import garbage, idle_mat, visitor
from smartbed_training.sensors import filtered_levels, sensed

UPSIDE_DOWN_SHARE = 0.03
GARBAGE_SHARE = 0.02
VISITOR_SHARE = 0.03

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Shares(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What becomes of a batch's frames."""

    coarse: Share = 0.45
    """Read by a mat with cells 32 to 80 mm apart."""
    idle: Share = 0.035
    """Replaced by an empty mat, half of them with things on it."""
    as_recorded: Share = 0.0
    """Of the real frames: read by no further mat."""


class Batch(NamedTuple):
    """Images as ingest would make them, and their labels."""

    images: Tensor
    labels: Examples
    upside_down: Tensor
    """(N,): 1 or 0, or NaN where no body lies along the bed."""
    sharp: Tensor | None = None
    """(N, 64, 32): what the mat read above its unloaded level, before the median over space."""


class BatchMaker(nn.Module):
    """A module only so that its tables move to the device with it."""

    colours: Tensor
    other_joint: Tensor
    other_posture: Tensor
    other_site: Tensor
    other_region: Tensor
    half_size: Tensor

    def __init__(self, shares: Shares | None = None) -> None:
        super().__init__()
        self._shares = shares or Shares()
        self.register_buffer("colours", torch.tensor(colour_table()))
        self.register_buffer("other_joint", torch.tensor(MIRRORED_JOINTS))
        self.register_buffer("other_posture", torch.tensor([*MIRRORED_POSTURES, NO_POSTURE]))
        self.register_buffer("other_site", torch.tensor(MIRRORED_SITES))
        self.register_buffer("other_region", torch.tensor(MIRRORED_REGIONS, dtype=torch.uint8))
        self.coarse_mats = CoarseMats()
        self.register_buffer("half_size", torch.tensor([CANVAS_COLUMNS / 2, CANVAS_ROWS / 2]))

    def moved(self, examples: Examples, reach: Tensor) -> Examples:
        """The bodies shifted, turned, stretched and bent, by up to `reach` times the usual."""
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

            # Slight enough that undoing it at a point is as good as inverting it.
            bend = torch.stack([chance.patches(6, 3), chance.patches(6, 3)], 1) * 0.7
            bend = bend * amount[..., None]

            middle = self.half_size - 0.5
            cells = cell_centres(CANVAS_ROWS, CANVAS_COLUMNS, middle.device).T
            source = (cells - bend.flatten(2).mT - middle - shift) @ backward / self.half_size
            source = source.view(-1, CANVAS_ROWS, CANVAS_COLUMNS, 2)
            planes = torch.cat([examples.pressure[:, None].float(), examples.body_map.float()], 1)
            smooth = functional.grid_sample(planes[:, :3], source, align_corners=False)
            regions = functional.grid_sample(planes[:, 3:], source, "nearest", align_corners=False)

            def carried(points: Tensor) -> Tensor:
                points = (points - middle) @ forward + shift
                at = (points / self.half_size).nan_to_num()[:, None]
                bent = functional.grid_sample(bend, at, padding_mode="border", align_corners=False)
                return points + middle + bent[:, :, 0].mT

            body_map = torch.cat([smooth[:, 1:].round(), regions], 1).to(torch.uint8)
            moved = examples._replace(pressure=smooth[:, 0], body_map=body_map)
            return _with_points(moved, carried)

    def forward(self, examples: Examples, as_sensed: Tensor | None = None) -> Batch:
        """One batch of these examples. Those marked in `as_sensed` pass through no further mat."""
        with torch.autocast(examples.pressure.device.type, enabled=False):
            chance = Chance(examples.pressure)
            labels = _with_visitors(self._mirrored(examples, chance.happens(0.5)), chance)
            upside_down = chance.happens(UPSIDE_DOWN_SHARE)
            labels = self._turned(labels, upside_down)
            as_sensed = torch.zeros_like(upside_down) if as_sensed is None else as_sensed
            coarse_mat = self.coarse_mats.draw(len(upside_down))
            coarse = chance.happens(self._shares.coarse)
            values, window = sensed(labels.pressure, coarse_mat, coarse, as_sensed, chance)

            empty = labels.posture[:, None, None] == POSTURE_INDEX[Posture.EMPTY]
            spoilt = chance.happens(GARBAGE_SHARE) & ~empty
            idle = chance.happens(self._shares.idle)
            values = torch.where(spoilt, garbage(values, chance), values)
            values = torch.where(idle, idle_mat(chance), values)
            on_mat = window.covers(labels.joints[..., :1], labels.joints[..., 1:])[..., 0]
            labels = labels._replace(contact=labels.contact * on_mat)
            labels = _without_body(labels, spoilt, Posture.UNKNOWN)
            labels = _without_body(labels, idle, Posture.EMPTY)
            upside_down = upside_down.flatten().float().masked_fill(~_lying(labels), torch.nan)
            levels, unloaded = filtered_levels(values, window)
            sharp = (values - unloaded).relu() * window.covers(chance.column, chance.row)
            return Batch(self.colours[levels], labels, upside_down, sharp)

    def _mirrored(self, examples: Examples, chosen: Tensor) -> Examples:
        body_map = examples.body_map.flip(3)
        body_map[:, 2] = self.other_region[body_map[:, 2].int()]
        mirror = examples._replace(
            pressure=examples.pressure.flip(2),
            posture=self.other_posture[examples.posture],
            joints=examples.joints[:, self.other_joint],
            heights_mm=examples.heights_mm[:, self.other_joint],
            contact=examples.contact[:, self.other_joint],
            roll_deg=-examples.roll_deg,
            sites=examples.sites[:, self.other_site],
            body_map=body_map,
        )
        mirror = _with_points(
            mirror, lambda at: torch.stack([CANVAS_COLUMNS - 1 - at[..., 0], at[..., 1]], 2)
        )
        mixed = _mixed(chosen, mirror, examples)
        return mixed._replace(pressure=mixed.pressure.float())

    def _turned(self, examples: Examples, chosen: Tensor) -> Examples:
        """A mat laid the wrong way round changes no posture, and no side."""
        pressure, body_map = examples.pressure.flip(1, 2), examples.body_map.flip(2, 3)
        turned = examples._replace(pressure=pressure, body_map=body_map)
        return _mixed(
            chosen, _with_points(turned, lambda at: self.half_size * 2 - 1 - at), examples
        )


def _lying(labels: Examples) -> Tensor:
    return labels.posture <= POSTURE_INDEX[Posture.PRONE]


def _with_visitors(examples: Examples, chance: Chance) -> Examples:
    """Simulated beds have visitors of their own. These also sit beside real people."""
    theirs = visitor(chance) * (chance.happens(VISITOR_SHARE) & _lying(examples)[:, None, None])
    level, outline, region = examples.body_map.unbind(1)
    level = level.maximum(to_level(theirs.clamp(max=1)).to(torch.uint8))
    region = region.masked_fill(theirs > examples.pressure, Region.NOT_PATIENT)
    body_map = torch.stack([level, outline, region], 1)
    return examples._replace(pressure=examples.pressure + theirs, body_map=body_map)


def _with_points(examples: Examples, move: Callable[[Tensor], Tensor]) -> Examples:
    sites = torch.cat([move(examples.sites[..., :2]), examples.sites[..., 2:]], 2)
    return examples._replace(joints=move(examples.joints), sites=sites)


def _mixed(chosen: Tensor, these: Examples, others: Examples) -> Examples:
    return Examples(*(_where(chosen, *pair) for pair in zip(these, others, strict=True)))


def _where(chosen: Tensor, these: Tensor, others: Tensor) -> Tensor:
    return torch.where(chosen.view(-1, *[1] * (others.ndim - 1)), these, others)


def _without_body(labels: Examples, chosen: Tensor, posture: Posture) -> Examples:
    posture_index = torch.full_like(labels.posture, POSTURE_INDEX[posture])
    blank = Examples.unlabelled(labels.pressure)._replace(posture=posture_index)
    return _mixed(chosen, blank, labels)
