"""Finding a mat, and which way it lies, through the API and a real ingest worker."""

import json
import os
import pty
import time
import tty
from contextlib import suppress

import numpy as np
import pytest

from smartbed_core.mat import orient
from smartbed_core.settings.sources import FormatSettings
from smartbed_core.stage import FRAMES, PARTITIONS, partition_of
from smartbed_ingest.formats import format_for
from smartbed_ingest.health import watch
from smartbed_ingest.probing import probe as probing
from smartbed_service.cli import ingest_stage
from tests.service.api.ward import Ward, ok
from tests.support.mats import Mats, as_json, lying, pressed, publisher
from tests.support.servers import Mosquitto
from tests.support.stages import running_stage
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def broker():
    with Mosquitto() as server:
        yield server


@pytest.fixture(scope="module")
def ward(tmp_path_factory, broker):
    with Ward(tmp_path_factory.mktemp("ward"), mqtt={"url": broker.url}, reads_mats=True) as ward:
        yield ward


@pytest.fixture
def mats(broker):
    with publisher(broker) as publish, Mats(publish) as mats:
        yield mats


def on_topic(mat):
    return {"type": "mqtt", "topic": f"smartbed/{mat}/frames"}


def start(client, path="probes", **body):
    """Gives a function that waits until the probe's answer holds some words, and gives that."""
    url = f"/api/v1/probes/{ok(client.post(f'/api/v1/{path}', json=body))['id']}"
    return lambda words: wait_for(lambda: words in (r := client.get(url)).text and r.json())


def test_only_topics_that_no_mat_has_are_offered(ward, mats):
    for mat in ("a", "new"):
        mats.lay(mat, "left")
    found = ward.get("senders", listen_s=1)
    assert [each["place"] for each in found["items"] if each["type"] == "mqtt"] == [
        "smartbed/new/frames"
    ]


@pytest.mark.parametrize(
    ("side", "seen_from", "head", "wire"),
    [
        ("left", "above", "last-row", {"format": "text", "scale": -1, "offset": 4095}),
        ("right", "below", "first-row", {"values_at": "cells", "order": "columns"}),
    ],
)
def test_a_patients_side_shows_how_to_read_a_new_mat(ward, mats, side, seen_from, head, wire):
    writer = format_for(FormatSettings(**wire), (64, 32))
    mats.play("new", list(map(writer.encode, orient(lying(side), seen_from, head))))

    mat = start(ward.admin, source=on_topic("new"), sign=side)('"found"')["mat"]

    assert (mat["size"], mat["seen_from"], mat["head"]) == ("32x64", seen_from, head)
    keys = {key: value for key, value in mat["source"].items() if key not in ("type", "topic")}
    sent = writer.encode(lying(side)[0])
    read = format_for(FormatSettings(**keys), (64, 32)).decode(sent).values
    assert np.ptp(read - lying(side)[0]) < 0.1


@pytest.mark.parametrize(
    ("posture", "sign", "words"),
    [("supine", "left", "clearly on one side"), ("left", "press", "Somebody seems to be lying")],
)
def test_nothing_is_found_from_a_sign_that_the_mat_does_not_bear_out(
    ward, mats, posture, sign, words
):
    mats.lay("new", posture)
    probe = start(ward.admin, source=on_topic("new"), sign=sign)(words)
    assert (probe["state"], "seen_from" in probe["mat"]) == ("sending", False)


def test_a_press_sets_up_a_mat_on_a_port_which_can_then_be_checked_again(ward):
    board, host = pty.openpty()
    tty.setraw(host)
    os.set_blocking(board, False)
    writer = format_for(FormatSettings(format="binary", cell="u16", header="AA 55 AA 55"), (64, 27))
    messages = [writer.encode(frame) for frame in orient(pressed(), "below", "last-row")]
    more = 'format = "binary", header = "AA 55 AA 55"'

    def send(_, message):
        with suppress(BlockingIOError):
            os.write(board, message)

    def found_by_pressing(client, path, **body):
        mats.play("port", messages[:24])
        wait_until = start(client, path, sign="press", **body)
        wait_until("LEFT SHOULDER")
        mats.play("port", messages[24:])
        return wait_until('"found"')["mat"]

    with Mats(send) as mats:
        source = {"type": "serial", "port": os.ttyname(host), "more": more}
        mat = found_by_pressing(ward.admin, "probes", source=source, size="27x64")
        assert (mat["seen_from"], mat["head"]) == ("below", "last-row")
        ok(ward.admin.post("/api/v1/mats", json=mat | {"id": "wired"}))
        wait_for(lambda: "wired" in ward.stages["ingest"].settings.mats_by_id)
        again = found_by_pressing(ward.nurse, "mats/wired/probes")
    assert again == {"size": "27x64", "seen_from": "below", "head": "last-row"}
    ok(ward.admin.delete("/api/v1/mats/wired"))
    os.close(board)
    os.close(host)


def test_a_failed_check_is_a_fault_until_the_mat_passes(ward, mats, monkeypatch):
    monkeypatch.setattr(watch, "TIME_TO_PUT_RIGHT_S", 0)
    stream = ward.bus.consumer(FRAMES.name)
    kept = ward.settings.state_folder("ingest") / "c.json"

    def says_so():
        entries = stream.receive(frozenset([partition_of("c")]), 1)
        readings = [frame.reading for each in entries for frame in each.data]
        return [any("check found" in fault for fault in each.faults) for each in readings[-1:]]

    mats.lay("c", "left")
    for side, passes in ("right", False), ("left", True):
        assert start(ward.nurse, "mats/c/probes", sign=side)('"found"')["passed"] is passes
        wait_for(lambda passes=passes: says_so() == [not passes])
        wait_for(lambda passes=passes: json.loads(kept.read_text())["has_failed_check"] != passes)
    assert "c, which failed its check" in str(ward.get("audit")["items"])


def test_a_mat_whose_cells_come_in_another_order_does_not_pass(ward, mats):
    mats.play("b", as_json(lying("left").transpose(0, 2, 1)))
    probe = start(ward.nurse, "mats/b/probes", sign="left")("read wrongly")
    assert (probe["passed"], "order" in probe["advice"]) == (None, True)


def test_with_two_workers_each_mat_is_probed_by_the_one_that_reads_it(ward, mats):
    with running_stage("ingest", ingest_stage.run, ward.config, ward.bus, "second") as second:
        wait_for(lambda: len(second.partitions) == len(ward.stages["ingest"].partitions))
        assert {second.owns(mat) for mat in "abcd"} == {True, False}
        for mat in "abcd":
            mats.lay(mat, "left")
            start(ward.nurse, f"mats/{mat}/probes")('"sending"')
    wait_for(lambda: len(ward.stages["ingest"].partitions) == PARTITIONS)


def test_a_mats_picture_is_for_its_own_ward_and_is_audited(ward, mats):
    mats.lay("d", "left")
    stay = ward.admit("d")["id"]
    west, east = (ward.signed_in(name, wards=(name,)) for name in ("West", "East"))

    probe = start(west, "mats/d/probes")('"sending"')

    assert max(probe["picture"]["levels"]) == 255
    assert east.get(f"/api/v1/probes/{probe['id']}").status_code == 403
    assert east.post("/api/v1/mats/d/probes", json={}).status_code == 403
    assert east.get("/mats/d/check").status_code == 404
    log = ward.get("audit", stay=stay, actor="West")["items"]
    assert {"check mat", "watch mat"} <= {entry["action"] for entry in log}
    new = ok(ward.admin.post("/api/v1/probes", json={"source": on_topic("new")}))
    assert west.get(f"/api/v1/probes/{new['id']}").status_code == 404


def test_a_probe_says_what_is_wrong_and_ends_when_it_is_not_watched(ward, mats, monkeypatch):
    start(ward.admin, source={"type": "serial", "port": "/dev/ttyNONE0"})("no such port")
    mats.play("short", as_json(np.zeros((1, 3))))
    probe = start(ward.admin, source=on_topic("short"))("got 3 values")
    monkeypatch.setattr(probing, "UNWATCHED_S", 0.1)

    def has_ended():
        time.sleep(1)
        return ward.admin.get(f"/api/v1/probes/{probe['id']}").status_code == 404

    wait_for(has_ended)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"source": {"type": "serial", "port": "notes.txt"}}, "serial device"),
        ({"source": {"type": "serial", "port": "COM1", "more": 'port = "notes.txt"'}}, "device"),
        ({"source": on_topic("a")}, "mat a reads topic"),
        ({"source": on_topic("+")}, "in full"),
        ({"source": on_topic("x") | {"more": "cell: u8"}}, "write the other keys like"),
        ({"source": on_topic("x"), "size": "16x48"}, "pitch_mm"),
        ({"source": on_topic("x"), "size": "large"}, "size"),
    ],
)
def test_a_slip_is_refused_in_words(ward, body, words):
    response = ward.admin.post("/api/v1/probes", json=body)
    assert response.status_code == 422
    assert words in response.json()["detail"]
