"""ONNX Runtime sessions, set up for the CPU or for CUDA."""

import ctypes
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from smartbed_core.errors import ModelError
from smartbed_models.contract import IMAGE_SHAPE, INPUT, OUTPUTS

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"

Outputs = dict[str, NDArray[Any]]

_FATAL_ONLY = 4


def open_session(model: Path | bytes, provider: str, threads: int) -> ort.InferenceSession:
    """A session whose threads sleep when idle, and which never changes provider by itself."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.inter_op.allow_spinning", "0")
    # Every error also arrives as an exception, which we report in our own words.
    options.log_severity_level = _FATAL_ONLY
    tuning = {"cudnn_conv_algo_search": "HEURISTIC"} if provider == CUDA else {}
    return ort.InferenceSession(model, options, [(provider, tuning)], enable_fallback=False)


def outputs_of(session: ort.InferenceSession) -> list[str]:
    """Those of the contract's outputs that the session gives."""
    given = {each.name for each in session.get_outputs()}
    return [name for name in OUTPUTS if name in given]


class CpuRunner:
    """Runs any number of images, a few at a time so that they stay in the processor's cache."""

    largest_batch = 32

    def __init__(self, session: ort.InferenceSession) -> None:
        self._session, self._names = session, outputs_of(session)

    def run(self, images: NDArray[np.uint8]) -> Outputs:
        """The outputs for at most `largest_batch` images."""
        return dict(zip(self._names, self._session.run(self._names, {INPUT: images}), strict=True))


class BoundRunner:
    """Runs a few fixed batch sizes from buffers that stay on the device.

    A CUDA convolution remembers only its last shape, and planning for another takes far longer
    than running. So a batch is padded to the next size, and each size has a session of its own.
    """

    sizes = (1, 8, 32, 128)
    largest_batch = sizes[-1]

    def __init__(self, new_session: Callable[[], ort.InferenceSession], device: str) -> None:
        self._bound = {size: _BoundSession(new_session(), size, device) for size in self.sizes}

    def run(self, images: NDArray[np.uint8]) -> Outputs:
        """The outputs for at most `largest_batch` images."""
        return self._bound[next(size for size in self.sizes if size >= len(images))].run(images)


class _BoundSession:
    def __init__(self, session: ort.InferenceSession, size: int, device: str) -> None:
        self._session, self._names = session, outputs_of(session)
        self._staging = np.zeros((size, *IMAGE_SHAPE), np.uint8)
        self._on_device = ort.OrtValue.ortvalue_from_numpy(self._staging.copy(), device, 0)
        self._binding = session.io_binding()
        self._binding.bind_ortvalue_input(INPUT, self._on_device)
        for name in self._names:
            shape, dtype = OUTPUTS[name]
            buffer = ort.OrtValue.ortvalue_from_shape_and_type((size, *shape), dtype, device)
            self._binding.bind_ortvalue_output(name, buffer)
        self.run(self._staging)

    def run(self, images: NDArray[np.uint8]) -> Outputs:
        self._staging[: len(images)] = images
        self._on_device.update_inplace(self._staging)
        self._session.run_with_iobinding(self._binding)
        outputs = zip(self._names, self._binding.copy_outputs_to_cpu(), strict=True)
        return {name: output[: len(images)].copy() for name, output in outputs}


def open_cuda_session(path: Path, threads: int) -> ort.InferenceSession:
    """A half-precision session on the GPU, or an error that says why there is none."""
    if CUDA not in ort.get_available_providers():
        raise ModelError("this build of ONNX Runtime has no CUDA; install onnxruntime-gpu")
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError as error:
        raise ModelError(f"no NVIDIA driver was found ({error})") from error
    ort.preload_dlls()
    try:
        # It needs onnx, which comes with the cuda extra.
        from smartbed_models.half_precision import half_precision

        session = open_session(half_precision(path), CUDA, threads)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise ModelError(f"{error}; is the `cuda` extra installed?") from error
    if session.get_providers()[0] != CUDA:
        raise ModelError("the CUDA 13 and cuDNN 9 libraries did not load; install the `cuda` extra")
    return session
