"""Pictures of frames with their skeletons, for looking at what the figures hide."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from smartbed_ingest.preparing import prepare_recording
from smartbed_models.drawing import contact_sheet, draw_pose
from smartbed_training.scoring import Results, Scored

_ACROSS = 9
WORST_SHOWN = 27


def worst_frames(results: Results) -> list[Scored]:
    """By joint error where joints are labelled, else by posture: at most one frame of a clip."""
    frames = results.frames
    if all(frame.clip.joints is not None for frame in frames):
        badness = np.nansum(results.joint_errors().errors_mm, axis=1)
    else:
        badness = np.array([f.pose.confidence * (-1 if f.is_right else 1) for f in frames])
    worst: dict[object, Scored] = {}
    for frame in (frames[i] for i in np.argsort(-badness)):
        worst.setdefault(frame.clip.name if frame.clip.joints is None else id(frame), frame)
    return list(worst.values())[:WORST_SHOWN]


def draw_sheet(frames: Sequence[Scored], path: Path) -> None:
    """Write the frames with their read and their labelled skeletons as one picture."""
    path.parent.mkdir(parents=True, exist_ok=True)
    contact_sheet([_tile(frame) for frame in frames], _ACROSS).save(path)


def _tile(frame: Scored) -> Image.Image:
    clip, number, pose = frame
    window = clip.frames[np.clip([number - 1, number, number + 1], 0, len(clip.frames) - 1)]
    image = prepare_recording(window, clip.grid).images[1]
    truth = f", is {clip.posture}" if clip.posture and not frame.is_right else ""
    caption = f"{clip.name} #{number}\n{pose.posture} {pose.confidence:.2f}{truth}"
    labelled = None if clip.joints is None else clip.joints[number]
    return draw_pose(image, clip.grid, pose, caption, labelled)
