"""Downloading the public recordings that the model is trained and measured on."""

import hashlib
import json
import logging
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pooch

from smartbed_core.errors import FrameError, RecordingError
from smartbed_ingest.recordings.zips import opened_member

_TIMEOUT_S = 30
_LARGEST_MEMBER_BYTES = 2**26


def _popu_readings(content: bytes) -> bytes:
    snapshots = json.loads(content)["snapshots"].values()
    return json.dumps([list(map(float, each["tactilus_readings"])) for each in snapshots]).encode()


class DataSet(NamedTuple):
    """An archive, and how to know that it holds what our figures were measured on."""

    file: str
    url: str
    credit: str
    members: str
    """A pattern for the ends of the names that are checked."""
    sha256: str
    """Of those members and not of the archive, which a publisher may pack again."""
    checked_part: Callable[[bytes], bytes] = bytes


DATA_SETS = {
    "pmatdata": DataSet(
        "pmatdata.zip",
        "https://physionet.org/static/published-projects/pmd/"
        "a-pressure-map-dataset-for-in-bed-posture-classification-1.0.0.zip",
        'PmatData: "A Pressure Map Dataset for In-bed Posture Classification" 1.0.0, by Pouyan, '
        "Birjandtalab, Heydarzadeh, Nourani and Ostadabbas, IEEE BHI 2017. Distributed by "
        "PhysioNet (physionet.org/content/pmd/1.0.0) under the Open Data Commons Attribution "
        "License 1.0.",
        r"experiment-i/S(?:[1-9]|11)/\d+\.txt|experiment-ii/S[1-7]/\w+/Matrix_\w+_[B-F]\d+\.txt",
        "fe545524c66e7cc6b7fa59c991dc7678711fde0caca5a11f83c79e19c2743092",
    ),
    "popu": DataSet(
        "popu.zip",
        "https://github.com/rdionisio1403/PoPu/raw/"
        "19f9171e097532de8457d1c8bd488b06f7673cd4/preview_data.zip",
        "PoPu's preview: Fonseca et al., Data 8(7):120, 2023 (github.com/rdionisio1403/PoPu), "
        "under CC0.",
        r"tactilus_data/4/\w+\.json",
        "4b5900aae2c0c958fc30378b913a45926550dc97a2eb27ef56cd08cb93fe9843",
        _popu_readings,
    ),
}


def fetch(data: DataSet, folder: Path, mirror: str | None = None) -> bool:
    """Put the archive in the folder, with its credit beside it. False if it was there already."""
    path = folder / data.file
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if is_new := not path.exists():
            _download(data, f"{mirror.rstrip('/')}/{data.file}" if mirror else data.url, path)
        elif checksum(path, data) != data.sha256:
            raise RecordingError(f"{path} is there, but its checksum is wrong; move it away")
        (folder / f"{path.stem}-LICENSE.txt").write_text(data.credit + "\n", encoding="utf-8")
    except (OSError, ValueError) as error:
        raise RecordingError(f"{data.file} could not be fetched: {error}") from error
    return is_new


def _download(data: DataSet, url: str, path: Path) -> None:
    pooch.get_logger().setLevel(logging.WARNING)
    with tempfile.TemporaryDirectory(prefix=".fetching-", dir=path.parent) as scratch:
        downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_S)
        got = Path(pooch.retrieve(url, None, data.file, scratch, downloader=downloader))
        if (found := checksum(got, data)) != data.sha256:
            raise RecordingError(
                f"what {url} gave has the checksum {found}, not {data.sha256}, and was not kept"
            )
        got.chmod(0o644)  # It is public, and was made as a private temporary file.
        got.replace(path)


def checksum(path: Path, data: DataSet) -> str | None:
    """The SHA-256 of a list of the checked members and their own. None if the zip is damaged."""
    lines = []
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                if name := re.search(rf"(?:^|/)({data.members})$", member.filename):
                    with opened_member(archive, member) as file:
                        content = data.checked_part(file.read(_LARGEST_MEMBER_BYTES))
                    lines.append(f"{name[1]} {hashlib.sha256(content).hexdigest()}\n")
    except (zipfile.BadZipFile, zlib.error, EOFError, FrameError, ValueError, LookupError):
        return None
    return hashlib.sha256("".join(sorted(lines)).encode()).hexdigest()
