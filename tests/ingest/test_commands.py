"""`probe`, `record` and `replay`, against a real broker and a pseudo-terminal."""

import itertools
import subprocess
import sys
import threading
import tomllib
from contextlib import contextmanager
from subprocess import PIPE

import numpy as np
import pytest
from scipy.ndimage import median_filter
from typer.testing import CliRunner

from smartbed_core.errors import SmartbedError
from smartbed_core.mat import orient
from smartbed_core.settings import SettingsFile
from smartbed_core.settings.beds import BedSettings
from smartbed_core.settings.registry import Registry
from smartbed_core.settings.sources import FormatSettings
from smartbed_ingest.formats import format_for
from smartbed_ingest.probing.press import PressFinder
from smartbed_ingest.recordings import open_recording
from smartbed_service.cli.main import build_app
from tests.support.mats import pressed
from tests.support.waiting import free_port, wait_for

FRAMES = np.random.default_rng(0).integers(4000, size=(4, 64, 32)).astype(np.float32) / 8
ORIENTATIONS = list(itertools.product(["above", "below"], ["first-row", "last-row"]))


def smartbed(command, *arguments):
    result = CliRunner().invoke(
        build_app(command), [command, *map(str, arguments)], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result


@contextmanager
def sending(send, messages):
    """Send the messages round and round, at 50 a second."""
    stop = threading.Event()

    def run():
        for message in itertools.cycle(messages):
            if stop.wait(0.02):
                return
            send(message)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@pytest.mark.parametrize(("seen_from", "head"), ORIENTATIONS)
def test_a_press_at_the_left_shoulder_shows_the_orientation(seen_from, head):
    found = list(filter(None, map(PressFinder().see, orient(pressed(), seen_from, head))))
    assert set(found) == {(seen_from, head, False, False)}


@pytest.mark.parametrize("place", [{"column": 12}, {"row": 30}, {"row": 99}])
def test_a_press_in_the_middle_or_none_shows_nothing(place):
    assert not any(map(PressFinder().see, pressed(**place)))


def probe(send, settings, *arguments):
    """Do as `probe` asks, and check that its block shows this mat upright. Give the block."""
    wire = format_for(FormatSettings(**settings), (64, 27))
    messages = [wire.encode(frame) for frame in orient(pressed(), "below", "last-row")]
    command = [sys.executable, "-c", "from smartbed_service.cli.main import main; main()", "probe"]
    with subprocess.Popen([*command, *arguments], stdout=PIPE, stderr=PIPE, text=True) as process:
        with sending(lambda message: send(message, process), messages[:24]):
            assert any("LEFT SHOULDER" in line for line in process.stderr)
        with sending(lambda message: send(message, process), messages[24:]):
            block, _ = process.communicate()
    bed = BedSettings(**tomllib.loads(block)["beds"][0])
    values = format_for(bed.source, bed.mat.grid.shape).decode(messages[-1]).values
    assert np.ptp(orient(values, bed.mat.seen_from, bed.mat.head) - pressed()[-1]) == 0
    return block


@pytest.mark.parametrize(
    "settings",
    [
        {"values_at": "data.cells"},
        {"format": "text", "scale": -1, "offset": 4095},
        {"format": "binary", "order": "columns"},
    ],
)
def test_probe_prints_a_block_that_reads_an_unknown_mat(mosquitto, mat_client, settings):
    client = mat_client(url=mosquitto.url)
    mat = "--mqtt", mosquitto.url, "--topic", "ward/+", "--bed", "7"
    assert 'id = "7"' in probe(lambda message, _: client.publish("ward/7", message), settings, *mat)


def test_probe_recognises_a_row_a_line_on_a_port(cable):
    def send(message, process):
        cable.send(message, until=lambda: process.poll() is not None)

    mat = "--serial", cable.port, "--set", r"start_command=go\n"
    assert 'start_command = "go\\n"' in probe(send, {"format": "text", "line": "row"}, *mat)


def test_probe_says_why_nothing_usable_came(mosquitto, mat_client):
    client = mat_client(url=mosquitto.url)
    with (
        sending(lambda message: client.publish("a", message), ['{"pressure": [1, 2]}']),
        pytest.raises(SmartbedError, match=r"no usable frame.*got 2 values"),
    ):
        smartbed("probe", "--mqtt", mosquitto.url, "--topic", "a", "--timeout", 2)


def test_what_is_recorded_replays_upright_on_a_bed_that_lies_another_way(
    mosquitto, mat_client, ingest, tmp_path
):
    client, wire = mat_client(url=mosquitto.url), format_for(FormatSettings(), (64, 32))
    path = tmp_path / "night.csv"
    mat = "--mqtt", mosquitto.url, "--topic", "a", "--seen-from", "below"
    with sending(lambda message: client.publish("a", message), list(map(wire.encode, FRAMES))):
        smartbed("record", path, *mat, "--frames", 4)
    with pytest.raises(SmartbedError, match="File exists"):
        smartbed("record", path, *mat)
    with open_recording(path) as recording:
        ((saved, _),) = recording.chunks()
        assert (recording.has_times, recording.mat.seen_from) == (True, "below")
    assert sorted(saved.tolist()) == sorted(FRAMES.tolist())

    bed = {"b": {"type": "mqtt", "topic": "b", "format": "text"}}
    ingest.start(bed, {"head": "last-row"}, mqtt={"url": mosquitto.url})
    assert "Sent 4 frames" in smartbed("replay", path, "--config", ingest.config).stderr
    wait_for(lambda: len(ingest.readings("b")) == 3)
    expected = median_filter(saved[..., ::-1], 3, mode="nearest")[:3]
    assert np.array_equal([reading.values for reading in ingest.readings("b")], expected)


def test_replay_sends_a_frame_a_line_down_a_port(cable, tmp_path):
    np.save(path := tmp_path / "a.npy", FRAMES)
    heard = bytearray()
    with sending(lambda _: heard.extend(cable.heard()), [None]):
        smartbed("replay", path, "--serial", cable.port, "--speed", 100)
        wait_for(lambda: heard.count(b"\n") == 4)
    assert np.array_equal(np.loadtxt(heard.decode().split(), delimiter=","), FRAMES.reshape(4, -1))


def test_replay_finds_a_mat_that_was_added_in_the_browser(cable, tmp_path):
    (config := tmp_path / "smartbed.toml").touch()
    mat = {"size": "32x64", "seen_from": "above"}
    added = {"id": "m1", "mat": mat, "source": {"type": "serial", "port": str(cable.port)}}
    SettingsFile(config).register(Registry(version=1, mats=(added,)))
    wait_for(lambda: SettingsFile(config).current.mats_by_id)
    np.save(path := tmp_path / "a.npy", FRAMES)
    heard = bytearray()
    with sending(lambda _: heard.extend(cable.heard()), [None]):
        smartbed("replay", path, "--config", config, "--bed", "m1", "--speed", 100)
        wait_for(lambda: heard.count(b"\n") == 4)


def test_a_mat_that_cannot_be_reached_is_an_error_and_leaves_no_file(tmp_path):
    mat = "--mqtt", f"mqtt://127.0.0.1:{free_port()}", "--topic", "a", "--seen-from", "above"
    with pytest.raises(SmartbedError, match="cannot be reached"):
        smartbed("record", tmp_path / "a.csv", *mat)
    with pytest.raises(SmartbedError, match="no such port"):
        smartbed("probe", "--serial", tmp_path / "tty")
    assert not list(tmp_path.iterdir())


def test_settings_that_were_only_found_give_a_bed_only_by_name(ingest, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ingest.write({"b": {"type": "serial", "port": str(tmp_path / "tty")}})
    np.save("a.npy", FRAMES)
    for command in ["probe"], ["record", "a.csv"], ["replay", "a.npy"]:
        with pytest.raises(SmartbedError, match="no such port"):
            smartbed(*command, "--bed", "b")
    with pytest.raises(SmartbedError, match="name the mat"):
        smartbed("replay", "a.npy")
