"""The losses of the restored picture, the map of regions and the sites."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from smartbed_core.regions import Region
from smartbed_models import site_loads
from smartbed_training.batches import Batch
from smartbed_training.loop import Losses
from smartbed_training.masked_losses import binary_loss, masked_mean
from smartbed_training.networks.mapping import FIRST_PAIRED, BodyMaps, part_of


class BodyLoss(nn.Module):
    """A module only so that its tables move to the device with it."""

    nearby: Tensor
    own_regions: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("nearby", torch.tensor(site_loads.NEARBY))
        self.register_buffer("own_regions", torch.tensor(site_loads.SITE_REGIONS))

    def forward(self, body: BodyMaps, sites: Tensor, batch: Batch) -> Losses:
        """The losses by name, before they are weighted."""
        return _of_maps(body, batch) | self._of_sites(body, sites, batch)

    def _of_sites(self, body: BodyMaps, sites: Tensor, batch: Batch) -> Losses:
        assert batch.sharp is not None
        truth, values = batch.labels.sites, batch.sharp.flatten(1)
        cells = site_loads.cells_near(torch, sites.detach().nan_to_num(), self.nearby)
        peaks = site_loads.peaks(torch, values, body.regions(), cells, self.own_regions)
        log_odds = site_loads.loaded_log_odds(sites, peaks / site_loads.mean_contact(torch, values))
        known = truth.isfinite() & (batch.upside_down != 1)[:, None, None]
        truth = truth.nan_to_num()
        apart = ((sites[..., :2] - truth[..., :2]).square().sum(2) + 0.05).sqrt()
        return {
            "site_places": masked_mean(apart, known[..., 0]),
            "site_states": masked_mean(binary_loss(log_odds, truth[..., 2]), known[..., 2]),
        }


def _of_maps(body: BodyMaps, batch: Batch) -> Losses:
    level, outline = torch.split(batch.labels.body_map[:, :2].float() / 255, 1, 1)
    region = batch.labels.body_map[:, 2].long()
    known = batch.labels.mapped.isfinite()
    restored = (
        functional.huber_loss(body.restored / 2 + 0.5, level, reduction="none", delta=0.1) / 0.1
    )
    outlined = (body.outline / 2 + 0.5 - outline).square()

    chosen = body.part_logits.log_softmax(3, torch.float32).gather(3, part_of(region)[..., None])
    side = binary_loss(body.right_logit[:, 0].float(), (region % 2).float())
    errors = side * (region >= FIRST_PAIRED) - chosen[..., 0]
    # By the level and not the pressure, so that a light heel still counts beside the hips.
    weights = level[:, 0] * (region != Region.NONE)
    by_frame = (errors * weights).sum((1, 2)) / weights.sum((1, 2)).clamp(min=10)
    return {
        "restored": masked_mean(restored.mean((1, 2, 3)), known),
        "outline": masked_mean(outlined.mean((1, 2, 3)), known),
        "regions": masked_mean(by_frame, known),
    }
