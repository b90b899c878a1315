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
    MAP_OUTPUTS,
    OUTPUTS,
    SHIPPED_FLOAT,
    SHIPPED_INT8,
    Estimates,
)
from smartbed_models.runners import (
    CPU,
    CUDA,
    BoundRunner,
    CpuRunner,
    open_cuda_session,
    open_session,
    outputs_of,
)
from smartbed_models.sites import UNSEEN_LOG_ODDS

logger = logging.getLogger(__name__)


class Estimator:
    """Keeps nothing from one call to the next."""

    def __init__(self, settings: ModelSettings) -> None:
        self.path = settings.path or (SHIPPED_INT8 if settings.int8 else SHIPPED_FLOAT)
        session = _open_checked(self.path, settings.threads)
        self._runner: CpuRunner | BoundRunner = CpuRunner(session)
        self.provider = CPU
        if settings.provider != "cpu":
            try:
                self._move_to_cuda(settings.path or SHIPPED_FLOAT, settings.threads)
            except ModelError as reason:
                if settings.provider == "cuda":
                    raise ModelError(f"model.provider is cuda, but {reason}") from reason
                logger.info("The model runs on the CPU: %s", reason)
        self.notes: dict[str, str] = session.get_modelmeta().custom_metadata_map
        """What the file says of itself, such as its preset."""
        self._mapper = None
        if settings.path and not set(MAP_OUTPUTS) <= set(outputs_of(session)):
            logger.info("%s maps no body sites, so the shipped model runs beside it", self.path)
            self._mapper = Estimator(settings.model_copy(update={"path": None}))

    def _move_to_cuda(self, path: Path, threads: int) -> None:
        try:
            self._runner = BoundRunner(lambda: open_cuda_session(path, threads), "cuda")
        except ModelError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise ModelError(f"the first run on the GPU failed: {error}") from error
        self.path, self.provider = path, CUDA

    def estimate(self, images: NDArray[np.uint8]) -> Estimates:
        """The estimates for one or more of ingest's images, (N, 64, 32, 3)."""
        step = self._runner.largest_batch
        outputs, *rest = (
            self._runner.run(images[i : i + step]) for i in range(0, len(images), step)
        )
        if rest:
            outputs = {
                name: np.concatenate([part[name] for part in (outputs, *rest)]) for name in outputs
            }
        if self._mapper is None:
            return Estimates(**outputs)
        shipped = self._mapper.estimate(images)
        # The sites of a body that lies in another posture are no evidence either way.
        differ = shipped.postures.argmax(1) != outputs["postures"].argmax(1)
        shipped.sites[differ, :, 2:] = UNSEEN_LOG_ODDS, 0
        return Estimates(**outputs | {name: getattr(shipped, name) for name in MAP_OUTPUTS})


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
    missing = [name for name in OUTPUTS if name not in (*outputs_of(session), *MAP_OUTPUTS)]
    return f"it has no output named {', '.join(missing)}" if missing else None


def _fault_in_trial(session: ort.InferenceSession) -> str | None:
    for count in (1, 2):
        trial = CpuRunner(session).run(np.zeros((count, *IMAGE_SHAPE), np.uint8))
        for name, output in trial.items():
            shape, dtype = OUTPUTS[name]
            if output.shape != (count, *shape) or output.dtype != dtype:
                wanted = f"{dtype.__name__} {[count, *shape]}"
                return f"`{name}` must be {wanted}, not {output.dtype} {[*output.shape]}"
            if not np.isfinite(output).all():
                return f"`{name}` holds values that are not finite"
        postures = trial["postures"]
        if postures.min() < 0 or not np.allclose(postures.sum(1), 1, atol=0.01):
            return "`postures` must be probabilities that add up to 1"
    return None
