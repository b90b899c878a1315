"""The one training loop: schedule, seed, progress, checkpoints and resuming."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

import msgspec
import torch
from msgspec import Meta
from rich.console import Console
from rich.progress import Progress, TextColumn
from torch import Tensor, nn

from smartbed_core.errors import ModelError

Losses = dict[str, Tensor]

_CHECKPOINT_EVERY_S = 60.0
_REPORTS = 20
_WARM_UP_STEPS = 200
_STEPS_BEFORE_CAPTURE = 3


class Task(Protocol):
    """What to learn. Its data is already on the network's device."""

    @property
    def network(self) -> nn.Module:
        """The network to train."""

    def losses(self, progress: Tensor) -> Losses:
        """Draw a batch with torch's own random numbers, and give the weighted losses by name.

        `progress` runs from 0 to 1. On CUDA one call is recorded and replayed, so shapes must be
        fixed, and nothing may pass between host and device: no `.item()`, no `torch.tensor(...)`.
        """


class Schedule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How long and how fast to learn."""

    steps: Annotated[int, Meta(ge=1)]
    learning_rate: Annotated[float, Meta(ge=0)] = 1e-3
    decay: Literal["cosine", "paper"] = "cosine"
    """`paper` multiplies the rate by 0.95 every 1,000 steps; `cosine` warms up and ends at 0."""
    weight_decay: Annotated[float, Meta(ge=0)] = 0.0
    max_seconds: Annotated[float, Meta(gt=0)] = math.inf
    """On a machine too slow for `steps` in this time, the schedule is shortened to fit."""

    def rate_at(self, step: int, progress: float) -> float:
        """The learning rate at this step."""
        if self.decay == "paper":
            return self.learning_rate * 0.95 ** (step // 1000)
        warm = min(1.0, (step + 1) / min(_WARM_UP_STEPS, self.steps / 10))
        return self.learning_rate * warm * (1 + math.cos(math.pi * progress)) / 2


class Outcome(msgspec.Struct):
    """How a run ended."""

    steps: int
    seconds: float
    losses: dict[str, float]
    """The mean of each over the last twentieth of the run."""


def best_device() -> torch.device:
    """The GPU if there is one."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fit(
    task: Task,
    schedule: Schedule,
    *,
    seed: int = 0,
    frozen: Sequence[str] = (),
    checkpoint: Path | None = None,
    title: str = "Training",
) -> Outcome:
    """Train in place, going on from `checkpoint` if it exists. `frozen` names parts to leave be."""
    torch.manual_seed(seed)
    stepper = _Stepper(task, schedule, frozen)
    done = stepper.restore(checkpoint) if checkpoint and checkpoint.exists() else Outcome(0, 0, {})
    started = time.monotonic() - done.seconds
    saved_at, reported = done.seconds, 0

    def progress() -> float:
        return max(done.steps / schedule.steps, done.seconds / schedule.max_seconds)

    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[loss]}"))
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        row = bar.add_task(title, total=1, loss="")
        while progress() < 1:
            stepper.step(schedule.rate_at(done.steps, progress()), progress())
            done.steps, done.seconds = done.steps + 1, time.monotonic() - started
            bar.update(row, completed=progress())
            if int(progress() * _REPORTS) > reported:
                reported, done.losses = int(progress() * _REPORTS), stepper.take_means()
                bar.update(row, loss=f"loss {sum(done.losses.values()):.3f}")
                bar.console.print(_describe(title, done), soft_wrap=True, highlight=False)
            if checkpoint and done.seconds - saved_at >= _CHECKPOINT_EVERY_S:
                stepper.save(checkpoint, done)
                saved_at = done.seconds
    if checkpoint:
        stepper.save(checkpoint, done)
    task.network.requires_grad_(True).eval()
    return done


def _describe(title: str, done: Outcome) -> str:
    losses = " ".join(f"{name} {value:.4f}" for name, value in done.losses.items())
    return f"{title}: step {done.steps}, {done.seconds:.0f} s, {losses}"


class _Stepper:
    """Takes optimiser steps: on CUDA in bfloat16, replayed from a recorded graph."""

    def __init__(self, task: Task, schedule: Schedule, frozen: Sequence[str]) -> None:
        self._task = task
        network = task.network.train().requires_grad_(True)
        for name in frozen:
            network.get_submodule(name).eval().requires_grad_(False)
        self._learnt = [each for each in network.parameters() if each.requires_grad]
        if not self._learnt:
            raise ModelError("every part of the network is frozen, so there is nothing to train")
        self._device = self._learnt[0].device
        self._on_gpu = self._device.type == "cuda"
        self._random = torch.cuda if self._on_gpu else torch.random
        torch.backends.cudnn.benchmark = self._on_gpu
        self._rate = torch.zeros((), device=self._device)
        self._progress = torch.zeros((), device=self._device)
        groups: list[dict[str, Any]] = [
            {"params": [p for p in self._learnt if p.ndim > 1]},
            {"params": [p for p in self._learnt if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self._optimiser = torch.optim.AdamW(
            groups,
            lr=self._rate,
            betas=(0.9, 0.99),
            weight_decay=schedule.weight_decay,
            fused=True,
            capturable=self._on_gpu,
        )
        self._totals: Losses = {}
        self._counted = self._taken = 0
        self._replay: Callable[[], None] | None = None
        self._stream = torch.cuda.Stream() if self._on_gpu else None  # type: ignore[no-untyped-call]

    def step(self, rate: float, progress: float) -> None:
        self._rate.fill_(rate)
        self._progress.fill_(progress)
        if self._stream is None:
            self._learn()
        elif self._replay is not None:
            self._replay()
            # Left alone the host runs far ahead, and its clock says nothing of the GPU's work.
            if self._taken % 8 == 0:
                torch.cuda.synchronize()
        else:
            self._warm_up_or_record(self._stream)
        self._taken += 1
        self._counted += 1

    def _warm_up_or_record(self, stream: torch.cuda.Stream) -> None:
        torch.cuda.synchronize()
        if self._taken < _STEPS_BEFORE_CAPTURE:
            with torch.cuda.stream(stream):
                self._learn()
        else:
            graph = torch.cuda.CUDAGraph()
            self._optimiser.zero_grad()
            with torch.cuda.graph(graph, stream=stream):
                self._learn()
            self._replay = graph.replay
            self._replay()
        torch.cuda.synchronize()

    def _learn(self) -> None:
        self._optimiser.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, enabled=self._on_gpu, cache_enabled=False):
            losses = self._task.losses(self._progress)
        torch.stack([loss.float() for loss in losses.values()]).sum().backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(self._learnt, 5.0)
        self._optimiser.step()
        for name, loss in losses.items():
            if name not in self._totals:
                self._totals[name] = torch.zeros((), device=self._device)
            self._totals[name].add_(loss.detach())

    def take_means(self) -> dict[str, float]:
        means = {name: total.item() / self._counted for name, total in self._totals.items()}
        if not all(map(math.isfinite, means.values())):
            raise ModelError(f"training diverged ({means}); try a lower learning rate")
        for total in self._totals.values():
            total.zero_()
        self._counted = 0
        return means

    def save(self, path: Path, done: Outcome) -> None:
        state = {
            "weights": self._task.network.state_dict(),
            "optimiser": self._optimiser.state_dict()["state"],
            "random": self._random.get_rng_state(),
            "device": self._device.type,
            "done": msgspec.to_builtins(done),
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(path)

    def restore(self, path: Path) -> Outcome:
        state = torch.load(path, map_location="cpu", weights_only=True)
        self._task.network.load_state_dict(state["weights"])
        self._optimiser.load_state_dict(
            self._optimiser.state_dict() | {"state": state["optimiser"]}
        )
        for group in self._optimiser.param_groups:
            group["lr"] = self._rate
        if state["device"] == self._device.type:
            self._random.set_rng_state(state["random"])
        return msgspec.convert(state["done"], Outcome)
