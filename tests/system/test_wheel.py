"""What an installed package needs at run time must be in the wheel."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_file_of_every_package(tmp_path):
    source = tmp_path / "source"
    for package in [*ROOT.glob("*/smartbed_*"), ROOT / "python/smartbed"]:
        unwanted = shutil.ignore_patterns("__pycache__")
        shutil.copytree(package, source / package.relative_to(ROOT), ignore=unwanted)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    files = (path for path in source.glob("*/smartbed*/**/*") if path.is_file())
    expected = {"/".join(path.relative_to(source).parts[1:]) for path in files}

    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)

    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        weights = [file for file in wheel.infolist() if file.filename.endswith(".onnx")]
    assert 0 < sum(file.file_size for file in weights) < 10_000_000
