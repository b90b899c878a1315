import itertools
import time
from contextlib import closing

import numpy as np
import pytest
import serialx

from smartbed_core.settings.sources import FormatSettings, SerialSource
from smartbed_core.state_files import StateFiles
from smartbed_ingest.formats import format_for
from smartbed_ingest.health import HealthState
from smartbed_ingest.sources.serial import opened_port
from tests.support.waiting import free_port, wait_for


def line(level, cells=2048):
    return b"\t".join([b"%d" % level] * cells) + b"\t\r\n"


def serial(cable, **settings):
    return {"type": "serial", "port": cable.port, **settings}


def test_a_pause_in_mid_line_loses_nothing(cable, ingest):
    ingest.start({"a": serial(cable)}, {"size": "27x64"})
    for level in 11, 12, 13:
        cable.send(line(level, 1728)[:1000])
        time.sleep(0.3)  # Longer than a read waits.
        cable.send(line(level, 1728)[1000:])
    wait_for(lambda: ingest.levels("a"))
    assert ingest.levels("a")[0] == 11
    assert not ingest.counted("frames_refused", "a")


def test_a_port_that_drops_is_opened_again(cable, ingest):
    ingest.start({"a": serial(cable)})
    cable.send(line(1) * 2 + line(9)[:3000])
    wait_for(lambda: ingest.levels("a"))
    cable.pull_out()
    wait_for(lambda: "there is no such port" in ingest.problem("a"))
    cable.plug_in()
    wait_for(lambda: "port" not in ingest.problem("a").split()[:1])
    cable.send(line(2) * 3)
    wait_for(lambda: 2 in ingest.levels("a"))
    assert set(ingest.levels("a")) == {1, 2}


@pytest.mark.parametrize(
    "settings",
    [
        {"format": "text"},
        {"format": "text", "line": "row"},
        {"format": "json"},
        {"format": "binary", "cell": "u8", "header": "AA 55 03 99"},
        {"format": "binary", "packets": "cobs"},
    ],
)
def test_boot_text_is_skipped(cable, ingest, settings):
    ingest.start({"a": serial(cable, **settings)})
    wire = format_for(FormatSettings(**settings), (64, 32))
    cable.send(b"ets Jul 29 2019\r\nrst:0x1 (POWERON_RESET),boot:0x13\r\n\xfe\x80ready\r\n")
    wait_for(lambda: cable.send(wire.encode(np.full((64, 32), 5, "f4"))) or ingest.levels("a"))
    assert set(ingest.levels("a")) == {5}


def test_rows_under_a_title_are_live(cable, ingest):
    ingest.start({"a": serial(cable, line="row")}, {"size": "27x64"})
    frame = b"27x64  0.000000-100.000000 mmHg\r\n" + line(5, 27) * 64
    assert wait_for(lambda: cable.send(frame) or ingest.levels("a"))[0] == 5
    assert not ingest.counted("frames_refused", "a")


@pytest.mark.parametrize(
    ("settings", "sent", "sample"),
    [
        ({}, b"\xf8\x80" * 9, r"'\xf8\x80\xf8"),
        ({"line": "row"}, b"no sensor\r\n", "'no sensor"),
        ({"format": "binary", "header": "AA 55"}, b"\x01\x02", "01 02"),
    ],
)
def test_a_port_that_sends_no_frames_is_shown(cable, ingest, monkeypatch, settings, sent, sample):
    monkeypatch.setattr("smartbed_ingest.sources.serial._UNREAD_FOR_S", 0.1)
    ingest.start({"a": serial(cable, **settings)})
    wait_for(lambda: cable.send(sent) or f"sends {sample}" in ingest.problem("a"))


def test_dtr_and_rts_can_be_left_low(cable, ingest, monkeypatch):
    # A pseudo-terminal has no such pins, so see what the driver is asked for.
    asked = []
    monkeypatch.setattr(serialx.Serial, "_set_modem_pins", lambda _, pins: asked.append(pins))
    ingest.start({"a": serial(cable, dtr=False, rts=False)})
    assert {(pins.dtr, pins.rts) for pins in asked} == {(serialx.PinState.LOW,) * 2}


def test_a_mat_is_started_and_polled(cable, ingest):
    commands = {"start_command": "go\n", "poll_command": "\u00a7", "poll_every": "50ms"}
    ingest.start({"a": serial(cable, scale=-1, offset=4095, **commands)})
    heard = bytearray()

    def answer_polls():
        heard.extend(new := cable.heard())
        cable.send(line(4000) * new.count(b"\xa7"))
        return ingest.levels("a")

    assert wait_for(answer_polls)[0] == 95
    assert heard.startswith(b"go\n\xa7")


def test_only_one_worker_reads_a_port_and_the_other_takes_over(cable, ingest):
    ingest.write({"a": serial(cable)})
    levels = itertools.count()
    standby = ingest.worker("standby")
    with ingest.worker("first") as first:
        ingest.wait_until_ready(first)
        second = standby.__enter__()
        ingest.wait_until_ready(second)
        wait_for(lambda: cable.send(line(next(levels))) or ingest.levels("a"))
        assert "frames_received" not in second.status.counters
    wait_for(lambda: cable.send(line(0, 100)) or second.status.counters.get("frames_received"))
    standby.__exit__(None, None, None)


def test_a_broker_that_is_down_does_not_hold_up_a_serial_bed(cable, ingest):
    beds = {"a": serial(cable), "b": {"type": "mqtt", "topic": "b"}}
    ingest.start(beds, mqtt={"url": f"mqtt://127.0.0.1:{free_port()}"})
    cable.send(line(3) * 2)
    assert wait_for(lambda: ingest.levels("a")) == [3]
    assert "cannot be reached" in ingest.problem("b")


def test_a_port_is_opened_again_after_any_error(cable, ingest, monkeypatch):
    ingest.start({"a": serial(cable)})
    with monkeypatch.context() as patch:
        patch.setattr(serialx.Serial, "readinto", lambda *_, **__: 1 / 0)
        wait_for(lambda: "cannot be read" in ingest.problem("a"), 5)
    wait_for(lambda: cable.send(line(2)) or ingest.levels("a"))


def test_a_worker_that_stood_by_takes_over_what_was_learnt_meanwhile(cable, ingest):
    with opened_port(SerialSource(**serial(cable))):
        ingest.start({"a": serial(cable)})
        settings = ingest.stage.settings
        with closing(StateFiles(HealthState, settings.state_folder("ingest"))) as states:
            states.put("a", HealthState(settings.mats_by_id["a"].setup_id, has_failed_check=True))
    first, *_ = wait_for(lambda: cable.send(line(2)) or ingest.readings("a"))
    assert "does not lie as its settings say" in "".join(first.faults)
