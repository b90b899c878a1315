"""Running a recipe's phases, and exporting the result."""

import math
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from rich.console import Console

from smartbed_core.errors import ModelError
from smartbed_models.contract import SHIPPED_FLOAT, SHIPPED_INT8
from smartbed_training.datasets import Clip, DatasetName, load_dataset
from smartbed_training.examples import Examples, from_clips, from_simulator
from smartbed_training.export import export_float, export_int8
from smartbed_training.loop import best_device, fit
from smartbed_training.losses import LossWeights
from smartbed_training.model_labels import with_model_labels
from smartbed_training.networks.pose_network import PoseNetwork
from smartbed_training.networks.presets import preset_named
from smartbed_training.pose_task import PoseTask, Source
from smartbed_training.recipe import SHIPPED_WEIGHTS, Phase, Recipe
from smartbed_training.weights import load_network, preset_of, save_network, start_from

# Simulated bodies already lie anywhere, and moving them far could push one off the mat.
SIMULATED_REACH = 0.3
# A worn mat's frame is the same each time that it is drawn, so more of them are needed.
_WORN_SHARE_OF_FRAMES = 0.35
_WORN_SHARE_OF_BATCH = 0.22
_SEEDS_APART = 1_000_000
_CALIBRATION_FRAMES = 512


class Run:
    """A recipe at work in a folder. A phase that is done, or partly done, is not started again."""

    def __init__(
        self, recipe: Recipe, folder: Path, data: Path | None = None, own: Sequence[Clip] = ()
    ) -> None:
        self.recipe, self.folder = recipe, folder
        self._data, self._own = data, own
        self._device = best_device()
        self._real: dict[DatasetName, Examples] = {}
        self._simulated: dict[tuple[int, int], list[Examples]] = {}

    def train(self, name: str) -> Path:
        """Train a phase and those that it builds on. Gives the file of its weights."""
        phases = self.recipe.leading_to(name)
        for each in phases:
            self._claim_folder(each)
        to_do = [each for each in phases if not self._weights_of(each).exists()]
        # Whatever is missing should stop the run now, and not after an hour.
        for each in to_do:
            self._check_phase(each, self.recipe.phases[each])
        for each in to_do:
            self._train_phase(each, self.recipe.phases[each])
        return self._weights_of(name)

    def _simulate(self, phase: Phase) -> list[Examples]:
        """Frames to be read by a new random mat each time, and frames read by a worn one."""
        count = phase.simulated_frames or self.recipe.simulated_frames
        seed = self.recipe.seed + _SEEDS_APART * phase.frames_seed
        if (count, seed) not in self._simulated:
            self._simulated.clear()
            Console(stderr=True).print(f"Simulating {count:,} frames")
            worn = math.ceil(count * _WORN_SHARE_OF_FRAMES)
            parts = from_simulator(count - worn, seed), from_simulator(worn, seed, worn=True)
            self._simulated[count, seed] = [part.to(self._device) for part in parts]
        return self._simulated[count, seed]

    def _weights_of(self, name: str) -> Path:
        if name in self.recipe.phases:
            return self.folder / f"{name}.pt"
        return SHIPPED_FLOAT if name == SHIPPED_WEIGHTS else Path(name)

    def _claim_folder(self, name: str) -> None:
        """Going on from another recipe's checkpoint would give weights that neither describes."""
        recipe, phase = self.recipe, self.recipe.phases[name]
        own = [
            (clip.name, np.nansum(clip.joints).item())
            for clip in self._own
            if clip.joints is not None
        ]
        wanted = msgspec.json.encode([recipe.seed, recipe.simulated_frames, phase, own])
        note = self.folder / f"{name}.json"
        begun = any(self.folder.glob(f"{name}.*pt"))
        if begun and note.exists() and note.read_bytes() != wanted:
            raise ModelError(
                f"{self.folder} holds phase {name} of another recipe, seed or labels; "
                "choose another folder"
            )
        self.folder.mkdir(parents=True, exist_ok=True)
        note.write_bytes(wanted)

    def _check_phase(self, name: str, phase: Phase) -> None:
        if phase.preset:
            preset_named(phase.preset)
        if phase.own and not self._own:
            raise ModelError(f"phase {name} trains on your own frames; give --frames and --labels")
        for dataset in phase.real.keys() - self._real.keys():
            if self._data is None:
                raise ModelError(f"phase {name} trains on {dataset}; give its folder with --data")
            self._real[dataset] = from_clips(load_dataset(self._data, dataset, "train"))

    def _sources(self, phase: Phase) -> list[Source]:
        teacher = load_network(self._weights_of(phase.labels_from)) if phase.labels_from else None
        sources = []
        for dataset, count in phase.real.items():
            examples = self._real[dataset]
            if teacher:
                examples = with_model_labels(examples, teacher, self._device)
            kept = round(count * phase.shares.as_recorded)
            sources += [Source(examples, count - kept), Source(examples, kept, as_sensed=True)]
        if phase.own:
            sources.append(Source(from_clips(self._own), phase.own))
        if phase.simulated:
            worn = int(phase.simulated * _WORN_SHARE_OF_BATCH)
            clean, sensed = self._simulate(phase)
            sources.append(Source(clean, phase.simulated - worn, SIMULATED_REACH))
            sources.append(Source(sensed, worn, SIMULATED_REACH, as_sensed=True))
        return [source for source in sources if source.per_batch]

    def _train_phase(self, name: str, phase: Phase) -> None:
        seed = self.recipe.seed + list(self.recipe.phases).index(name)
        torch.manual_seed(seed)
        start = self._weights_of(phase.start_from) if phase.start_from else None
        network = PoseNetwork(phase.preset or (start and preset_of(start)) or "mat")
        if start:
            start_from(network, start)
        task = PoseTask(
            network, self._sources(phase), phase.weights, self._device, shares=phase.shares
        )
        checkpoint = self.folder / f"{name}.checkpoint.pt"
        fit(task, phase.schedule, seed=seed, frozen=phase.frozen, checkpoint=checkpoint, title=name)
        save_network(network, self._weights_of(name))
        checkpoint.unlink()


def export_both(network: PoseNetwork, folder: Path) -> tuple[Path, Path]:
    """Write the float and the int8 file, under the shipped files' names."""
    float_path, int8_path = folder / SHIPPED_FLOAT.name, folder / SHIPPED_INT8.name
    export_float(network, float_path)
    export_int8(float_path, int8_path, _calibration_images(network))
    return float_path, int8_path


def _calibration_images(network: PoseNetwork) -> NDArray[np.uint8]:
    """Simulated bodies through random mats, garbage included, as in training."""
    torch.manual_seed(0)
    count = _CALIBRATION_FRAMES // network.zoom**2
    source = Source(from_simulator(count, 0), count, SIMULATED_REACH)
    task = PoseTask(network, [source], LossWeights(), torch.device("cpu"))
    return task.batch().images.numpy()
