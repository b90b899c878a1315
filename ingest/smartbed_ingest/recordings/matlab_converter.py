"""A script that saves the arrays of FOLDER/in.mat as 0.npy, 1.npy and so on, and names them."""

import itertools
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat
from scipy.io.matlab import MatlabOpaque

_MEMORY_FOR_ANY_FILE = 300 * 2**20
_MEMORY_FOR_A_BYTE = 200
_MOST_ARRAYS = 100


def _arrays(name: str, value: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """The plain arrays in a variable. Those of a cell or struct array are stacked, frames last."""
    if isinstance(value, MatlabOpaque):
        print(
            "it holds a datetime, string or table, which only MATLAB can read; "
            "save plain numbers, as with posixtime(t) or table2array(t)",
            file=sys.stderr,
        )
    elif hasattr(value, "toarray"):  # A sparse matrix.
        yield name, value.toarray()
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _arrays(f"{name}.{key}", item)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        items = [dict(_arrays(name, item)) for item in np.ravel(value) if item is not None]
        for key in items[0] if items else ():
            if len({item[key].shape if key in item else None for item in items}) == 1:
                yield key, np.stack([item[key] for item in items], axis=-1)
    elif (array := np.asarray(value)).dtype.kind in "iufU" and array.size:
        yield name, array


def _convert(folder: Path) -> None:
    most_bytes = _MEMORY_FOR_ANY_FILE + _MEMORY_FOR_A_BYTE * (folder / "in.mat").stat().st_size
    if sys.platform == "linux":
        import resource

        used_bytes = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        if not 0 <= hard < used_bytes + most_bytes:
            resource.setrlimit(resource.RLIMIT_AS, (used_bytes + most_bytes, hard))
    try:
        variables = loadmat(folder / "in.mat", simplify_cells=True)
        found = (_arrays(name, value) for name, value in variables.items() if name[:2] != "__")
        arrays = itertools.islice(itertools.chain.from_iterable(found), _MOST_ARRAYS)
        for number, (name, array) in enumerate(arrays):
            np.save(folder / f"{number}.npy", array)
            print(re.sub(r"[^\w.]", "_", name, flags=re.ASCII) or "_")
    except MemoryError:
        sys.exit(f"it unpacks to more than the limit of {most_bytes} bytes for its size")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    _convert(Path(sys.argv[1]))
