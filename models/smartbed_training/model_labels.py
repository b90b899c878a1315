"""Joints for real frames that have none, placed by a trained network. They are never scored."""

import torch

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_ingest.colour import colour_table
from smartbed_training.examples import Examples
from smartbed_training.networks.pose_network import FlipTested, PoseNetwork
from smartbed_training.sensors import Window, filtered_levels

_BATCH = 256


@torch.no_grad()
def with_model_labels(examples: Examples, teacher: PoseNetwork, device: torch.device) -> Examples:
    """The teacher sees each frame as it was recorded; its pupil will see it through worse mats.

    A frame whose posture the teacher gets wrong keeps no joints, since their sides may be swapped.
    """
    served = FlipTested(teacher).to(device).eval()
    colours = torch.tensor(colour_table(), device=device)
    answers = []
    for pressure in torch.split(examples.pressure.to(device).float(), _BATCH):
        edges = (0, CANVAS_COLUMNS - 1, 0, CANVAS_ROWS - 1)
        whole = Window(*(torch.full((len(pressure), 1, 1), edge, device=device) for edge in edges))
        answers.append(served(colours[filtered_levels(pressure, whole)])[:3])
    keypoints, postures, heights_mm = (torch.cat(part).cpu() for part in zip(*answers, strict=True))
    body_as_labelled = (postures.argmax(1) == examples.posture) & examples.roll_deg.isfinite()
    return examples._replace(
        joints=keypoints[..., :2].masked_fill(~body_as_labelled[:, None, None], torch.nan),
        heights_mm=heights_mm.masked_fill(~body_as_labelled[:, None], torch.nan),
    )
