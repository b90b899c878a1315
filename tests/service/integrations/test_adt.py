"""HL7 over a real socket. hl7apy, which shares no code with our parser, is the client."""

import socket
from contextlib import closing, contextmanager

import pytest
from hl7apy.core import Message
from hl7apy.parser import parse_message
from hypothesis import given, settings
from hypothesis import strategies as st

from smartbed_core.errors import SettingsError
from smartbed_core.settings.integrations import Hl7Settings
from smartbed_service.actions import admissions, plans, registry
from smartbed_service.care.records import OwnRules, Patient, Plan
from smartbed_service.store.people import audit
from smartbed_service.workers.hl7.acknowledgement import acknowledgement
from smartbed_service.workers.hl7.faults import AdtError
from smartbed_service.workers.hl7.listener import LARGEST_MESSAGE_BYTES, may_connect
from smartbed_service.workers.hl7.locations import bed_at
from smartbed_service.workers.hl7.message import read_adt
from smartbed_service.workers.hl7.settling import apply_message
from tests.service.care.scenes import Scene
from tests.service.integrations.adt import (
    ONE,
    TWO,
    adt,
    answer_to,
    asked,
    code_of,
    one,
    patients,
    two,
    ward,
)
from tests.service.integrations.site import Site
from tests.support.service import mqtt_bed
from tests.support.waiting import free_port, wait_for


@pytest.fixture
def send(site):
    return lambda *parts, **more: code_of(answer_to(site, adt(*parts, **more)))


@contextmanager
def listening(site, port, name="one"):
    with site.configure(hl7={"enabled": True, "port": port}).worker(name) as stage:
        wait_for(lambda: "port" in stage.status.details.get("hl7", ""))
        yield stage


def exchange(connection, data):
    connection.sendall(data)
    answer = b""
    while not answer.endswith(b"\x1c\r"):
        chunk = connection.recv(4096)
        assert chunk, "the listener hung up"
        answer += chunk
    return parse_message(answer.strip(b"\x0b\x1c\r").decode())


def built(event, control_id, place):
    message = Message(f"ADT_{event}", version="2.5")
    message.msh.msh_9 = f"ADT^{event}^ADT_{event}"
    message.msh.msh_10, message.msh.msh_11 = control_id, "P"
    message.evn.evn_2 = "20300131080000"
    message.pid.pid_3, message.pid.pid_5 = "111^^^^MR", "One^Patient"
    message.pv1.pv1_2, message.pv1.pv1_3 = "I", place
    message.validate()
    return message.to_mllp().encode()


def test_an_independent_client_admits_transfers_and_discharges(site_on_each_database):
    site, port = site_on_each_database, free_port()
    admit, transfer = built("A01", "c1", "ICU^1^icu-1"), built("A02", "c2", "ICU^2^icu-2")
    with listening(site, port), socket.create_connection(("127.0.0.1", port), 30) as link:
        answer = exchange(link, admit)
        answer.validate()
        assert (answer.msa.msa_1.value, answer.msa.msa_2.value) == ("AA", "c1")
        assert patients(site) == {"icu-1": ONE}
        stay = ward(site)["icu-1"].id
        assert exchange(link, transfer + b"\n").msa.msa_1.value == "AA"
    with listening(site, port), socket.create_connection(("127.0.0.1", port), 30) as link:
        for repeat in (transfer, admit):
            assert exchange(link, repeat).msa.msa_1.value == "AA"
            assert {bed: each.id for bed, each in ward(site).items()} == {"icu-2": stay}
        exchange(link, built("A03", "c3", "ICU^2^icu-2"))
        exchange(link, admit)
        assert patients(site) == {}


def test_a_second_worker_waits_for_the_port_and_then_takes_over(site):
    port = free_port()
    with listening(site, port) as first, listening(site, port, "two") as second:
        assert second.status.details["hl7"].startswith("waiting")
        first.stop.set()
        wait_for(lambda: second.status.details["hl7"].startswith("listening"))
        with socket.create_connection(("127.0.0.1", port), 30) as link:
            exchange(link, built("A01", "c1", "^^icu-1"))
    assert patients(site) == {"icu-1": ONE}


def test_rubbish_and_a_huge_message_are_refused_and_a_stalled_sender_holds_up_nobody(site):
    address = "127.0.0.1", free_port()
    with listening(site, address[1]), socket.create_connection(address, 30) as stalled:
        stalled.sendall(b"\x0bMSH|")
        with socket.create_connection(address, 30) as link:
            assert exchange(link, b"\x0bhello\x1c\r").msa.msa_1.value == "AR"
            assert exchange(link, built("A01", "c1", "^^icu-1")).msa.msa_1.value == "AA"
            huge = (b"\x0b" + adt("A01", "big")).ljust(16 * LARGEST_MESSAGE_BYTES, b"x")
            refusal = exchange(link, huge + b"\x1c\r").msa
            assert exchange(link, built("A01", "c2", "^^icu-1")).msa.msa_2.value == "c2"
    assert (refusal.msa_1.value, refusal.msa_2.value) == ("AR", "big")


def test_update_swap_and_merge(site, send):
    assert send("A01", 1, one("^^icu-1")) == send("A01", 2, two("^^icu-2")) == "AA"
    for _ in range(2):
        assert send("A17", 3, one("^^icu-2"), two("^^icu-1")) == "AA"
        assert patients(site) == {"icu-2": ONE, "icu-1": TWO}
    assert send("A17", 4, one("^^icu-2"), two("^^icu-1")) == "AA"
    assert send("A08", 5, ("111", "O\\T\\Ne^Patient^Ω", "")) == "AA"
    assert send("A40", 6, ("333", "", ""), more="MRG|222\r") == "AA"
    assert patients(site) == {
        "icu-2": Patient("Patient Ω O&Ne", "111"),
        "icu-1": Patient("Patient Two", "333"),
    }


def test_a_swap_with_somebody_in_a_bed_that_we_do_not_monitor(site, send):
    send("A01", 1, one("^^icu-1"))
    assert send("A17", 2, two("^^icu-1"), one("W9^1^4")) == "AA"
    assert patients(site) == {"icu-1": TWO}


def test_each_cancellation_undoes_its_event(site, send):
    send("A01", 1, one("^^icu-1"))
    stay = ward(site)["icu-1"].id
    for number, (event, place, undo) in enumerate(
        [("A02", "^^icu-2", "A12"), ("A03", "^^icu-1", "A13"), ("A02", "THEATRE", "A12")]
    ):
        send(event, f"do{number}", one(place))
        assert "icu-1" not in ward(site)
        assert send(undo, f"undo{number}", one("^^icu-1")) == "AA"
        assert {bed: each.id for bed, each in ward(site).items()} == {"icu-1": stay}
    assert send("A11", 9, one("^^icu-1")) == "AA"
    assert patients(site) == {}


@pytest.mark.parametrize(
    ("wards_s", "own_s", "kept_s"), [(None, 21600, None), (3600, 7200, None), (14400, 10800, 10800)]
)
def test_a_patient_back_from_theatre_is_still_a_fall_risk(site, send, wards_s, own_s, kept_s):
    with site.staff_transaction() as act:
        admissions.admit(act, "icu-1", ONE, Plan(turn_every_s=own_s, fall_risk=True))
        registry.change_rules(act, site.settings.beds_by_id["icu-2"].ward, OwnRules(wards_s))
    send("A02", 1, one("THEATRE^2"))
    send("A02", 2, one("^^icu-2"))
    assert ward(site)["icu-2"].plan == Plan(kept_s, fall_risk=True)


def test_one_who_had_no_plan_keeps_what_was_planned_for_the_body(tmp_path):
    with closing(Scene(f"sqlite:///{tmp_path / 'ward.db'}", ["icu-1", "icu-2"])) as scene:
        hl7, plan = scene.settings.integrations.hl7, Plan(fall_risk=True)
        scene.do(apply_message, read_adt(adt("A01", 1, one("^^icu-1")), hl7))
        scene.do(apply_message, read_adt(adt("A02", 2, one("THEATRE^2")), hl7))
        scene.lie("supine", 120, bed="icu-2")
        scene.do(plans.change_plan, scene.state("icu-2").stay.id, plan)
        scene.do(apply_message, read_adt(adt("A02", 3, one("^^icu-2")), hl7))
        stay = scene.state("icu-2").stay
    assert (stay.patient, stay.plan) == (ONE, plan)


def test_a_taken_bed_is_refused_without_a_name_and_the_message_can_come_again(site, send, caplog):
    send("A01", 1, one("^^icu-1"))
    assert send("A01", 2, two("^^icu-1")) == "AE"
    assert patients(site) == {"icu-1": ONE}
    assert "icu-1" in caplog.text
    assert not any(word in caplog.text for word in ("One", "Two", "111", "222"))
    send("A03", 3, one(""))
    assert send("A01", 2, two("^^icu-1")) == "AA"
    assert patients(site) == {"icu-1": TWO}


def test_an_admission_to_an_unknown_location_discharges_nobody(site, send):
    send("A01", 1, one("^^icu-1"))
    assert send("A01", 2, one("CRITICAL^1^A")) == "AA"
    assert patients(site) == {"icu-1": ONE}


def test_a_control_id_that_is_used_again_for_another_message_is_no_repeat(site, send):
    send("A01", 1, one("^^icu-1"))
    send("A01", 1, two("^^icu-2"))
    assert patients(site) == {"icu-1": ONE, "icu-2": TWO}


@pytest.mark.parametrize(
    ("message", "code", "reason"),
    [
        (adt("A01", 1, ("", "One", "^^icu-1")), "AE", "PID-3"),
        (adt("A01", 1, one("")), "AE", "PV1-3"),
        (adt("A01", 1), "AE", "no PID"),
        (adt("A01", "", one("^^icu-1")), "AE", "MSH-10"),
        (adt("A01", 1, ("1", "x" * 201, "^^icu-1")), "AE", "200 characters"),
        (adt("A01", 1, ("1", "a\\X00\\", "^^icu-1")), "AE", "plain text"),
        (adt("A01", 1, one("^^icu-1")).replace(b"ADT", b"ORU"), "AR", "only ADT"),
        (adt("A01", 1, one("^^icu-1")).replace(b"|P|", b"|T|"), "AR", "MSH-11"),
        (adt("A01", 1, one("^^icu-1")).replace(b"One", b"M\xfcller"), "AR", "hl7.encoding"),
        (adt("A01", 1, one("^^icu-1")) * 2, "AR", "one message"),
        (adt("A01", 1, one("W9^1^4")), "AA", "not a monitored bed"),
        (adt("A04", 1, one("^^icu-1")), "AA", "changes nothing"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_message_that_admits_nobody_is_told_why(site, message, code, reason):
    answer = answer_to(site, message)
    assert (code_of(answer), patients(site)) == (code, {})
    assert reason in answer.decode()
    assert [reason in each.reason for each in asked(site)] == [True] * (code != "AA")


def test_a_message_is_rejected_for_now_while_the_database_is_down(site):
    with site.store.writing() as db:
        db.exec_driver_sql("DROP TABLE hl7_receipts")
    answer = answer_to(site, adt("A01", 1, one("^^icu-1")))
    assert (code_of(answer), b"send it again" in answer) == ("AR", True)


def test_messages_as_senders_really_write_them_read_the_same():
    clean = adt("A01", 1, one("ICU^1^icu-1"))
    expected = read_adt(clean, Hl7Settings())
    for variant in (
        clean.replace(b"\r", b"\r\n"),
        clean.replace(b"\r", b"\n"),
        clean.replace(b"PID|", b"EVN|A01\rZZ1|x\rPID|") + b"OBX|1|" + b"^" * 500_000,
        clean.replace(b"|111|", b"|999^^^NHS^NH~111^^^^MR|"),
        clean.replace(b"One^Patient", b'One^Patient^""^^^^L~Alias^Other'),
        clean.replace(b"One^", b"One\\.sp999999999999\\^"),
        clean.replace(b"One^Patient", b"Maiden^Patient^^^^^M~One^Patient^^^^^L"),
        clean.replace(b"One^Patient", b"Nick^^^^^^N~~One^Patient"),
        clean.replace(b"One^", b"\\H\\\\X4F6E\\e\\N\\\\X0D0A\\^"),
        clean.replace(b"icu-1", b"icu-1^^^N"),
        clean.replace(b"ADT^A01", b"ADT").replace(b"PID|", b"EVN|A01\rPID|"),
        b"\xef\xbb\xbf" + clean,
    ):
        assert read_adt(variant, Hl7Settings()) == expected
    assert b"MSA|AA|1" in acknowledgement(b"\xef\xbb\xbf" + clean)


@pytest.mark.parametrize(
    ("family", "encoding", "declared", "expected"),
    [
        (b"M\xfcller", "iso-8859-1", "", "Müller"),
        (b"M\xfcller", "utf-8", "8859/1", "Müller"),
        ("Müller".encode(), "utf-8", "8859/1", "Müller"),
        ("Müller".encode(), "cp1252", "UNICODE UTF-8", "Müller"),
        (rb"M\XC3BC\ller", "utf-8", "", "Müller"),
        (rb"M\XC3\\XBC\ller", "utf-8", "", "Müller"),
        (rb"M\Xfc\ller", "utf-8", "", "Müller"),
        (rb"\X8A\imon", "cp1252", "", "Šimon"),
        (rb"O\T\X41\T\\X7C5E\e", "utf-8", "", "O&X41&|^e"),
    ],
)
def test_letters_are_read_in_the_senders_character_set(family, encoding, declared, expected):
    message = adt("A01", 1, one("^^icu-1")).replace(b"|2.5", f"|2.5||||||{declared}".encode())
    read = read_adt(message.replace(b"One", family), Hl7Settings(encoding=encoding))
    assert read.visits[0].name == f"Patient {expected}"


@settings(max_examples=200)
@given(st.data())
def test_any_damage_to_a_message_gets_an_answer(data):
    block = bytearray(adt("A01", 1, one("ICU^1^icu-1"), more="MRG|1\r"))
    for _ in range(data.draw(st.integers(1, 4))):
        at, cut = data.draw(st.integers(0, len(block))), data.draw(st.sampled_from([0, 1, 9, 200]))
        pieces = st.sampled_from([b"", b"|", b"^", b"~", b"\\", b"&", b"\r"]) | st.binary(
            max_size=3
        )
        block[at : at + cut] = data.draw(pieces)
    try:
        read_adt(bytes(block), Hl7Settings())
    except AdtError as error:
        answer = acknowledgement(bytes(block), error)
    else:
        answer = acknowledgement(bytes(block))
    assert answer.startswith(b"MSH")
    assert b"\rMSA" in answer


def test_a_bed_number_that_every_ward_has_needs_its_ward(tmp_path):
    with Site(tmp_path, beds=[mqtt_bed("4", ward="ICU"), mqtt_bed("w7-2-a")]) as site:
        found = [bed_at(place, site.settings) for place in ("icu^1^4", "W9^1^4", "4", "W7^2^A")]
        assert found == ["4", None, None, "w7-2-a"]
        site.configure(hl7={"locations": {"CC^1^D": "4"}})
        assert [bed_at(place, site.settings) for place in ("CC^1^D", "ICU^1^4")] == ["4", None]


def test_only_named_machines_may_connect(site):
    allowed = Hl7Settings(allow_from=["192.0.2.0/28"])
    assert [may_connect(peer, allowed) for peer in ("192.0.2.7", "192.0.2.99")] == [True, False]
    assert not site.settings.integrations.in_use
    with pytest.raises(SettingsError, match="allow_from"):
        site.configure(hl7={"enabled": True, "host": "0.0.0.0"})


def test_a_message_that_changes_a_patient_is_in_the_audit_log_under_her(site, send):
    bed = site.settings.beds[0].id
    place = f"{site.settings.beds[0].ward}^1^{bed}"
    send("A01", "1", one(place))
    send("A08", "2", one(place))
    send("A08", "3", ("111", "Renamed^Patient", place))
    stay = ward(site)[bed]
    send("A03", "4", one(place))

    with site.store.reading() as db:
        entries = audit.entries(db, stay_ids=[stay.id])
    assert [(each.actor, each.bed, each.stay_id, each.detail) for each in reversed(entries)] == [
        ("HL7", bed, stay.id, detail) for detail in ("A01 1", "A08 3", "A03 4")
    ]
