"""Joints for real frames that have none, placed by a trained network. They are never scored."""

import torch

from smartbed_core.canvas import CANVAS_COLUMNS, CANVAS_ROWS
from smartbed_core.pose import JOINT_INDEX
from smartbed_ingest.colour import colour_table
from smartbed_training.examples import Examples
from smartbed_training.networks.pose_network import FlipTested, PoseNetwork
from smartbed_training.sensors import Window, filtered_levels

_BATCH = 256
_SHORTEST_TRUNK_CELLS = 15


@torch.no_grad()
def with_model_labels(examples: Examples, teacher: PoseNetwork, device: torch.device) -> Examples:
    """The teacher sees each frame as it was recorded; its pupil will see it through worse mats.

    A frame keeps no joints if the teacher gets its posture wrong, or folds a lying trunk up.
    """
    served = FlipTested(teacher).to(device).eval()
    colours = torch.tensor(colour_table(), device=device)
    answers = []
    for pressure in torch.split(examples.pressure.to(device).float(), _BATCH):
        edges = (0, CANVAS_COLUMNS - 1, 0, CANVAS_ROWS - 1)
        whole = Window(*(torch.full((len(pressure), 1, 1), edge, device=device) for edge in edges))
        answers.append(served(colours[filtered_levels(pressure, whole)])[:3])
    keypoints, postures, heights_mm = (torch.cat(part).cpu() for part in zip(*answers, strict=True))
    neck, hip = (keypoints[:, JOINT_INDEX[name], :2] for name in ("neck", "left_hip"))
    lying = examples.roll_deg.isfinite() & ((neck - hip).norm(dim=1) > _SHORTEST_TRUNK_CELLS)
    body_as_labelled = lying & (postures.argmax(1) == examples.posture)
    return examples._replace(
        joints=keypoints[..., :2].masked_fill(~body_as_labelled[:, None, None], torch.nan),
        heights_mm=heights_mm.masked_fill(~body_as_labelled[:, None], torch.nan),
    )
