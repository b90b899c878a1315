"""`smartbed data fetch`, against a local server."""

import functools
import http.server
import threading
import zipfile

import pytest
from typer.testing import CliRunner

from smartbed import public_data
from smartbed_core.errors import RecordingError
from smartbed_service.cli.main import build_app

MEMBER = "experiment-i/S9/1.txt"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder that stands in for the publishers, with a small PmatData in it."""
    (folder := tmp_path / "served").mkdir()
    pack(folder, "1 2 3")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        for name, data in public_data.DATA_SETS.items():
            url = f"http://127.0.0.1:{server.server_port}/{data.file}"
            sha256 = public_data.checksum(folder / "pmatdata.zip", data)
            monkeypatch.setitem(public_data.DATA_SETS, name, data._replace(url=url, sha256=sha256))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield folder
        server.shutdown()


def pack(folder, content, top=""):
    with zipfile.ZipFile(folder / "pmatdata.zip", "w") as archive:
        archive.writestr(top + MEMBER, content)


def fetch(folder, *names):
    command = ["data", "fetch", *names, "--data", str(folder)]
    return CliRunner().invoke(build_app("data"), command, catch_exceptions=False).stdout


def test_it_downloads_once_and_gives_credit(served, tmp_path):
    pack(served, "1 2 3", top="packed-again/")
    folder = tmp_path / "data"
    assert "Pouyan" in fetch(folder, "pmatdata")
    assert (folder / "pmatdata.zip").read_bytes() == (served / "pmatdata.zip").read_bytes()
    assert "Open Data Commons" in (folder / "pmatdata-LICENSE.txt").read_text()
    (served / "pmatdata.zip").unlink()
    assert "already there" in fetch(folder, "pmatdata")
    pack(folder, "changed")
    with pytest.raises(RecordingError, match="is there, but its checksum is wrong"):
        fetch(folder, "pmatdata")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda folder: pack(folder, "1 2 4"),
        lambda folder: (folder / "pmatdata.zip").write_text("?"),
    ],
)
def test_a_wrong_or_missing_archive_leaves_nothing(served, tmp_path, spoil):
    spoil(served)
    with pytest.raises(RecordingError, match=r"was not kept\npopu.zip could not be fetched: 404"):
        fetch(tmp_path / "data")
    assert not list((tmp_path / "data").iterdir())


@pytest.mark.parametrize("data", public_data.DATA_SETS.values(), ids=public_data.DATA_SETS)
def test_the_checksums_are_those_of_the_real_recordings(real_data, data):
    assert public_data.checksum(real_data / data.file, data) == data.sha256
