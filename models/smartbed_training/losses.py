"""The paper's heatmap, affinity and pixel losses, and those of our heads."""

import math

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_core.pose import JOINTS, LIMBS
from smartbed_training.batches import Batch
from smartbed_training.body_losses import BodyLoss
from smartbed_training.examples import NO_POSTURE
from smartbed_training.loop import Losses
from smartbed_training.masked_losses import binary_loss, masked_mean
from smartbed_training.networks.decoding import cell_centres
from smartbed_training.networks.heads import BED_HEAD_UNIT_DEG, HEIGHT_UNIT_MM
from smartbed_training.networks.pose_network import Prediction

LAST_PIXEL_WEIGHT = 0.01
_SCORE_SPREAD_CELLS = 5.0
_UNSEEN_SCORE = 0.5


class LossWeights(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How much each loss counts. A loss of weight 0 is left out."""

    heatmap: float = 20.0
    affinity: float = 20.0
    pixel: float = 1.0
    joints: float = 1.0
    scores: float = 1.0
    posture: float = 2.0
    heights: float = 4.0
    roll: float = 3.0
    bed_head: float = 1.0
    upside_down: float = 1.0
    restored: float = 12.0
    outline: float = 3.0
    regions: float = 5.0
    site_places: float = 0.4
    site_states: float = 8.0


PAPER_WEIGHTS = LossWeights(
    **dict.fromkeys(LossWeights.__struct_fields__, 0) | {"heatmap": 1, "affinity": 1, "pixel": 1}
)


class MapTargets(nn.Module):
    """Draws the true heatmaps and affinity fields, at any resolution."""

    ends: Tensor
    far_corner: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("ends", torch.tensor(LIMBS).T)
        self.register_buffer("far_corner", torch.tensor([CANVAS_COLUMNS - 1.0, CANVAS_ROWS - 1.0]))

    def heatmaps(self, joints: Tensor, rows: int, columns: int) -> Tensor:
        """(N, 14, rows, columns). A joint off the canvas shows at the nearest edge."""
        inside = joints.clamp(min=0).minimum(self.far_corner)
        apart = cell_centres(rows, columns, joints.device) - inside[..., None]
        spread = 0.8 * max(CANVAS_ROWS / rows, 2)
        return torch.exp(-apart.square().sum(2) / (2 * spread**2)).view(
            -1, len(JOINTS), rows, columns
        )

    def fields(self, joints: Tensor, rows: int, columns: int) -> Tensor:
        """(N, 28, rows, columns): each limb's x then y direction, on and near the limb."""
        start, end = joints[:, self.ends[0], :, None], joints[:, self.ends[1], :, None]
        length = (end - start).norm(dim=2, keepdim=True).clamp(min=1e-3)
        direction = (end - start) / length
        apart = cell_centres(rows, columns, joints.device) - start
        along = (apart * direction).sum(2, keepdim=True).clamp(min=0).minimum(length)
        distance = (apart - along * direction).norm(dim=2, keepdim=True)
        near = (1.25 - distance / max(CANVAS_ROWS / rows, 2)).clamp(0, 1)
        return torch.reshape(direction * near, (len(joints), -1, rows, columns))


class PoseLoss(nn.Module):
    """Every loss of a `PoseNetwork`, each over the frames that have its label."""

    def __init__(self, weights: LossWeights) -> None:
        super().__init__()
        self._weights: dict[str, float] = msgspec.structs.asdict(weights)
        self.targets = MapTargets()
        self.of_body = BodyLoss()

    def forward(self, seen: Prediction, batch: Batch, progress: Tensor) -> Losses:
        """The weighted losses. The pixel loss fades from its weight to a hundredth of it.

        A PolishNetU that maps the body has the true picture to learn from, and so no pixel loss.
        """
        with torch.autocast(batch.images.device.type, enabled=False):
            losses = self._of_joints(seen, batch) | _of_heads(seen, batch)
            if seen.body and seen.sites is not None:
                losses |= self.of_body(seen.body, seen.sites, batch)
            else:
                pixel = functional.mse_loss(seen.polished.float(), seen.image) * 3
                losses["pixel"] = pixel * (progress * math.log(LAST_PIXEL_WEIGHT)).exp()
        return {name: losses[name] * w for name, w in self._weights.items() if w and name in losses}

    def _of_joints(self, seen: Prediction, batch: Batch) -> Losses:
        joints = batch.labels.joints.nan_to_num()
        labelled = batch.labels.joints[..., 0].isfinite()
        # An upside-down body's joints only teach the scores that they are not to be trusted.
        known = labelled & (batch.upside_down != 1)[:, None]
        error = ((seen.points - joints).square().sum(2) + 0.05).sqrt()
        contact = batch.labels.contact
        score = (-(error.detach() / _SCORE_SPREAD_CELLS).square() / 2).exp()
        score = score * (_UNSEEN_SCORE + (1 - _UNSEEN_SCORE) * contact.nan_to_num()) * labelled
        heatmaps, fields = seen.maps.heatmaps, seen.maps.fields
        true_heatmaps = self.targets.heatmaps(joints, *heatmaps[-1].shape[2:])
        losses = {
            "heatmap": _map_loss(heatmaps, true_heatmaps, known),
            "joints": masked_mean(error, known),
            "scores": masked_mean(
                binary_loss(seen.readout.score_logits, score), contact.isfinite()
            ),
        }
        if fields:
            limbs = known[:, self.targets.ends].all(1)[..., None].expand(-1, len(JOINTS), 2)
            true_fields = self.targets.fields(joints, *fields[-1].shape[2:])
            losses["affinity"] = _map_loss(fields, true_fields, limbs.flatten(1))
        return losses


def _map_loss(stages: list[Tensor], truth: Tensor, known: Tensor) -> Tensor:
    errors = torch.stack([(stage.float() - truth).square().mean((2, 3)) for stage in stages])
    return masked_mean(errors.sum(0), known)


def _distance_loss(estimate: Tensor, truth: Tensor, unit: float) -> Tensor:
    errors = ((estimate - truth.nan_to_num()) / unit).abs()
    return masked_mean(errors, truth.isfinite())


def _of_heads(seen: Prediction, batch: Batch) -> Losses:
    labels, readout = batch.labels, seen.readout
    roll = labels.roll_deg.deg2rad()
    posture = functional.cross_entropy(
        readout.posture_logits,
        labels.posture,
        ignore_index=NO_POSTURE,
        reduction="none",
        label_smoothing=0.002,
    )
    upside_down = binary_loss(readout.upside_down_logit, batch.upside_down.nan_to_num())
    return {
        "posture": masked_mean(posture, labels.posture != NO_POSTURE),
        "heights": _distance_loss(readout.heights_mm, labels.heights_mm, HEIGHT_UNIT_MM),
        "roll": _distance_loss(readout.roll, torch.stack([roll.sin(), roll.cos()], 1), 1),
        "bed_head": _distance_loss(readout.bed_head_deg, labels.bed_head_deg, BED_HEAD_UNIT_DEG),
        "upside_down": masked_mean(upside_down, batch.upside_down.isfinite()),
    }
