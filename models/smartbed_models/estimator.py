"""Images in, estimates out: one ONNX file, checked on loading and run on the best provider."""

import logging
from pathlib import Path

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from smartbed_core.errors import ModelError
from smartbed_core.settings.model import ModelSettings
from smartbed_models.contract import (
    IMAGE_SHAPE,
    INPUT,
    OUTPUT_SHAPES,
    SHIPPED_FLOAT,
    SHIPPED_INT8,
    Estimates,
)
from smartbed_models.runners import CPU, BoundRunner, CpuRunner, open_cuda_session, open_session

logger = logging.getLogger(__name__)


class Estimator:
    """Keeps nothing from one call to the next."""

    def __init__(self, settings: ModelSettings) -> None:
        self.path = settings.path or (SHIPPED_INT8 if settings.int8 else SHIPPED_FLOAT)
        session = _open_checked(self.path, settings.threads)
        self._runner: CpuRunner | BoundRunner = CpuRunner(session)
        if settings.provider != "cpu":
            try:
                session = self._move_to_cuda(settings.path or SHIPPED_FLOAT, settings.threads)
            except ModelError as reason:
                if settings.provider == "cuda":
                    raise ModelError(f"model.provider is cuda, but {reason}") from reason
                logger.info("The model runs on the CPU: %s", reason)
        self.provider: str = session.get_providers()[0]
        self.notes: dict[str, str] = session.get_modelmeta().custom_metadata_map
        """What the file says of itself, such as its preset."""

    def _move_to_cuda(self, path: Path, threads: int) -> ort.InferenceSession:
        session = open_cuda_session(path, threads)
        try:
            self._runner = BoundRunner(session, "cuda")
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise ModelError(f"the first run on the GPU failed: {error}") from error
        self.path = path
        return session

    def estimate(self, images: NDArray[np.uint8]) -> Estimates:
        """The estimates for one or more of ingest's images, (N, 64, 32, 3)."""
        step = self._runner.largest_batch
        if len(images) <= step:
            return Estimates(*self._runner.run(images))
        parts = [self._runner.run(images[i : i + step]) for i in range(0, len(images), step)]
        return Estimates(*(np.concatenate(output) for output in zip(*parts, strict=True)))


def _open_checked(path: Path, threads: int) -> ort.InferenceSession:
    if not path.is_file():
        raise ModelError(f"model {path} does not exist")
    try:
        session = open_session(path, CPU, threads)
        fault = _fault_in_names(session) or _fault_in_trial(session)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        fault = " ".join(str(error).split())
    if fault:
        raise ModelError(f"model {path} cannot be used: {fault}")
    return session


def _fault_in_names(session: ort.InferenceSession) -> str | None:
    inputs = {each.name: (each.type, tuple(each.shape[1:])) for each in session.get_inputs()}
    if inputs != {INPUT: ("tensor(uint8)", IMAGE_SHAPE)}:
        found = ", ".join(f"{each.name} {each.type} {each.shape}" for each in session.get_inputs())
        return f"it must take only `{INPUT}`, uint8 [N, 64, 32, 3], but takes {found}"
    outputs = {each.name for each in session.get_outputs()}
    missing = [name for name in OUTPUT_SHAPES if name not in outputs]
    return f"it has no output named {', '.join(missing)}" if missing else None


def _fault_in_trial(session: ort.InferenceSession) -> str | None:
    for count in (1, 2):
        trial = Estimates(*CpuRunner(session).run(np.zeros((count, *IMAGE_SHAPE), np.uint8)))
        for (name, shape), output in zip(OUTPUT_SHAPES.items(), trial, strict=True):
            if output.shape != (count, *shape) or output.dtype != np.float32:
                wanted = [count, *shape]
                return f"`{name}` must be float32 {wanted}, not {output.dtype} {[*output.shape]}"
            if not np.isfinite(output).all():
                return f"`{name}` holds values that are not finite"
        if trial.postures.min() < 0 or not np.allclose(trial.postures.sum(1), 1, atol=0.01):
            return "`postures` must be probabilities that add up to 1"
    return None
