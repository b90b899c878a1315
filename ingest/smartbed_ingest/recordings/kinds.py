"""What kind of file it is, by its first bytes."""

import re
from typing import Literal

from smartbed_core.errors import FrameError

Kind = Literal["npy", "npz", "mat", "json", "text"]
HEAD_BYTES = 512

_UNPACK = "unpack it, or pack it as a zip"
_SAVE_ARRAY = "save its frames with numpy.save, or as CSV"
_NO_PRESSURES = "it holds no pressures"
_OTHERS = {
    rb"MATLAB 7\.3": "a MATLAB 7.3 file, which is HDF5; save it again with save(..., '-v7')",
    rb"Octave-1-[LB]|# Created by Octave": (
        "in Octave's own format; save it again with save('-v7', ...)"
    ),
    rb"PK\x03\x04.*(?:Content_Types|_rels/|xl/|docProps/|opendocument)": (
        "an Excel workbook or another office document; save the sheet as CSV"
    ),
    rb"\xd0\xcf\x11\xe0": "an old Excel workbook or Word document; save the sheet as CSV",
    rb"\x89HDF": f"an HDF5 file; {_SAVE_ARRAY}",
    rb"CDF[\x01\x02\x05]": f"a NetCDF file; {_SAVE_ARRAY}",
    rb"PAR1[\x00-\x1f]": f"a Parquet file; {_SAVE_ARRAY}",
    rb"ARROW1|FEA1": f"an Arrow or Feather file; {_SAVE_ARRAY}",
    rb"SQLite format 3": f"an SQLite database; {_SAVE_ARRAY}",
    rb"TDSm": f"a LabVIEW TDMS file; {_SAVE_ARRAY}",
    rb"#ROSBAG|\x89MCAP": f"a ROS bag; {_SAVE_ARRAY}",
    rb"\x80[\x02-\x05][\x28-\x95]|PK\x03\x04.*data\.pkl": (
        f"a Python pickle, which is never opened because it could run code; {_SAVE_ARRAY}"
    ),
    rb"\x1f\x8b\x08": f"a gzip archive; {_UNPACK}",
    rb"BZh\d": f"a bzip2 archive; {_UNPACK}",
    rb"\xfd7zXZ": f"an xz archive; {_UNPACK}",
    rb"\x28\xb5\x2f\xfd": f"a Zstandard archive; {_UNPACK}",
    rb"7z\xbc\xaf": f"a 7-Zip archive; {_UNPACK}",
    rb"Rar!\x1a": f"a RAR archive; {_UNPACK}",
    rb".{257}ustar": f"a tar archive; {_UNPACK}",
    rb"%PDF": f"a PDF document; {_NO_PRESSURES}",
    rb"\x89PNG": f"a PNG image; {_NO_PRESSURES}",
    rb"\xff\xd8\xff": f"a JPEG image; {_NO_PRESSURES}",
    rb"GIF8[79]a": f"a GIF image; {_NO_PRESSURES}",
    rb"BM.{4}\0{4}": f"a BMP image; {_NO_PRESSURES}",
    rb"II\*\0|MM\0\*": f"a TIFF image; {_SAVE_ARRAY}",
    rb"RIFF.{4}(?:WAVE|AVI |WEBP)": f"a WAV, AVI or WebP file; {_NO_PRESSURES}",
    rb".{4}ftyp": f"an MP4 video or a photo; {_NO_PRESSURES}",
    rb"\x7fELF|MZ\x90": f"a program; {_NO_PRESSURES}",
}
_JSON_START = re.compile(r'\s*(?:\[\s*(?:[\[{]|-?[\d.]+\s*,)|[^#{\n]{0,200}\{\s*"|\{)')
_KIND_OF_SUFFIX: dict[str, Kind] = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".csv", ".tsv", ".asf"), "text"),
}
_CONTROL = re.compile(r"[\0-\x08\x0e-\x19]")


def encoding_of(head: bytes) -> str:
    """UTF-16 if the text says so, as that of PowerShell and of Excel's "Unicode Text" does."""
    return "utf-16" if head.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"


def kind_of(head: bytes, suffix: str) -> Kind:
    """The reader that the file needs, or a FrameError that says what it is."""
    for start, what in _OTHERS.items():
        if re.match(start, head, re.DOTALL):
            raise FrameError(f"it is {what}")
    if head.startswith(b"\x93NUMPY"):
        return "npy"
    if head.startswith(b"PK"):
        if suffix == ".npz" or b".npy" in head:
            return "npz"
        if head[2:4] == b"\3\4":
            raise FrameError("it is a zip archive; unpack it, or end its name with .zip")
    is_binary = len(_CONTROL.findall(text := head.decode(encoding_of(head), "replace"))) > 8
    # Version 4 files have no mark.
    if head.startswith(b"MATLAB 5.0") or (is_binary and suffix == ".mat"):
        return "mat"
    if is_binary:
        if head[1::2].count(0) > len(head) / 3 and head[::2].isascii() and 0 not in head[::2]:
            raise FrameError("it is UTF-16 text with no byte-order mark; save it as CSV UTF-8")
        raise FrameError(
            f"it is binary, of a kind that is not known (it starts {head[:8].hex(' ').upper()}); "
            f"export it as text from the maker's program, or {_SAVE_ARRAY}"
        )
    is_json = _JSON_START.match(text) or re.search(r'^\{\s*"', text, re.MULTILINE)
    return _KIND_OF_SUFFIX.get(suffix, "json" if is_json else "text")
