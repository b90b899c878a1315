"""MATLAB's .mat files, through scipy.

A damaged file can crash scipy's reader or have it take any amount of memory, so it runs in a
process of its own.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from smartbed_core.errors import FrameError
from smartbed_ingest.recordings.arrays import read_arrays
from smartbed_ingest.recordings.stored import Notes, ReadOptions, Stored

_CONVERTER = Path(__file__).with_name("matlab_converter.py")


def read_mat(file: IO[bytes], options: ReadOptions, notes: Notes) -> Iterator[Stored]:
    """The variable, or the field of a struct, that holds frames."""
    with tempfile.TemporaryDirectory(prefix="smartbed-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        with (folder / "in.mat").open("wb") as copy:
            shutil.copyfileobj(file, copy)
        command = [sys.executable, "-P", str(_CONVERTER), name]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        said = done.stderr.strip().splitlines()
        if done.returncode:
            raise FrameError(
                f"it cannot be read as a MATLAB file: {(said or ['it is damaged'])[-1]}"
            )
        for warning in said:
            notes.warn(warning)
        arrays = {
            variable: np.load(folder / f"{number}.npy", mmap_mode="r")
            for number, variable in enumerate(done.stdout.split())
        }
        try:
            yield from read_arrays(arrays, options, notes, is_matlab=True)
        except FrameError as error:
            raise FrameError("; ".join([str(error), *said])) from None
