"""ONNX Runtime sessions, set up for the CPU or for CUDA."""

import ctypes
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from smartbed_core.errors import ModelError
from smartbed_models.contract import IMAGE_SHAPE, INPUT, OUTPUT_SHAPES

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"

Outputs = list[NDArray[np.float32]]

_OUTPUTS = list(OUTPUT_SHAPES)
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


class CpuRunner:
    """Runs any number of images, a few at a time so that they stay in the processor's cache."""

    largest_batch = 16

    def __init__(self, session: ort.InferenceSession) -> None:
        self._session = session

    def run(self, images: NDArray[np.uint8]) -> Outputs:
        """The outputs for at most `largest_batch` images."""
        outputs: Outputs = self._session.run(_OUTPUTS, {INPUT: images})
        return outputs


class BoundRunner:
    """Runs a few fixed batch sizes from buffers that stay on the device.

    CUDA plans its kernels anew for each batch size that it has not met, which takes far longer
    than running them. So a batch is padded to the next size, and each size is warmed up.
    """

    sizes = (1, 8, 32, 128)
    largest_batch = sizes[-1]

    def __init__(self, session: ort.InferenceSession, device: str) -> None:
        self._session = session
        self._bound = {size: self._bind(size, device) for size in self.sizes}
        for size in self.sizes:
            self.run(np.zeros((size, *IMAGE_SHAPE), np.uint8))

    def _bind(self, size: int, device: str) -> tuple[NDArray[np.uint8], Any, Any]:
        staging = np.zeros((size, *IMAGE_SHAPE), np.uint8)
        on_device = ort.OrtValue.ortvalue_from_numpy(staging.copy(), device, 0)
        binding = self._session.io_binding()
        binding.bind_ortvalue_input(INPUT, on_device)
        for name, shape in OUTPUT_SHAPES.items():
            buffer = ort.OrtValue.ortvalue_from_shape_and_type((size, *shape), np.float32, device)
            binding.bind_ortvalue_output(name, buffer)
        return staging, on_device, binding

    def run(self, images: NDArray[np.uint8]) -> Outputs:
        """The outputs for at most `largest_batch` images."""
        count = len(images)
        staging, on_device, binding = self._bound[next(n for n in self.sizes if n >= count)]
        staging[:count] = images
        on_device.update_inplace(staging)
        self._session.run_with_iobinding(binding)
        return [output[:count].copy() for output in binding.copy_outputs_to_cpu()]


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
