"""A message changes only the patient, visit and hospital that it is about, or staff are asked."""

import itertools
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from smartbed_service.actions import admissions
from smartbed_service.care.records import Patient
from smartbed_service.workers.hl7.message import Adt
from smartbed_service.workers.hl7.settling import apply_as_staff
from smartbed_service.workers.hl7.times import event_time
from tests.service.api.ward import Ward, ok
from tests.service.integrations.adt import answer_to, asked, code_of, patients, ward

ONE = Patient("Patient One", "111", "NORTH", "V1")
_control_ids = itertools.count()


def about(
    place="ICU^^1", kind="I", visit="V1", number="111^^^NORTH^MR", name="One^Patient", **more
):
    merge = f"MRG|{more['was']}||||{more.get('was_visit', '')}\r" if "was" in more else ""
    before = more.get("before", "")
    return f"PID|1||{number}||{name}\r{merge}PV1|1|{kind}|{place}|||{before}{'|' * 13}{visit}\r"


def other(place="ICU^^1", **more):
    return about(place, **{"visit": "V2", "number": "222^^^NORTH^MR", "name": "Two^Patient"} | more)


def southern(place="MED^1^A^SOUTH", **more):
    return other(place, **{"number": "111^^^SOUTH^MR"} | more)


def send(site, event, *groups, sender="NORTH", ago_s=0):
    now, then = (
        f"{datetime.fromtimestamp(time.time() - s, UTC):%Y%m%d%H%M%S%z}" for s in (0, ago_s)
    )
    header = f"MSH|^~\\&|PAS|{sender}|SB|W|{now}||ADT^{event}|{next(_control_ids)}|P|2.5\r"
    return code_of(
        answer_to(site, f"{header}EVN|{event}|{now}||||{then}\r{''.join(groups)}".encode())
    )


def apply(site):
    [question] = asked(site)
    with site.staff_transaction() as act:
        apply_as_staff(act, question.id)


@pytest.fixture
def admitted(site):
    assert send(site, "A01", about()) == "AA"
    assert patients(site) == {"icu-1": ONE}
    return site


def test_other_visits_and_other_hospitals_change_nothing_and_ask_nobody(admitted):
    x_ray = [about("XRAY", "O", "V9"), about("XRAY", "O", ""), about("XRAY", "R", "V9")]
    for event in ("A01", "A02", "A03", "A04", "A08", "A11", "A12", "A13", "A31"):
        for group in (
            *x_ray,
            southern(),
            southern(visit="V1"),
            southern("MED", name="One^Patient"),
        ):
            assert send(admitted, event, group) == "AA"
            assert (patients(admitted), asked(admitted)) == ({"icu-1": ONE}, []), (event, group)
    for was in ("111^^^SOUTH^MR", "111"):
        send(admitted, "A40", southern(number="9^^^SOUTH^MR", was=was), sender="SOUTH")
    assert (patients(admitted), asked(admitted)) == ({"icu-1": ONE}, [])


@pytest.mark.parametrize(
    ("event", "group", "applied"),
    [
        ("A03", about(visit="V0"), {}),
        ("A03", about("MED^1^A", visit=""), {}),
        ("A03", about("XRAY", "", ""), {}),
        ("A03", about("XRAY", "O"), {}),
        ("A03", about(number="111^^^ELSE^MR"), {}),
        ("A03", southern(number="111"), {}),
        ("A02", about("MED^1^A", visit="", before="EYE^1^A"), {}),
        ("A01", about("MED^1^A", visit="V5"), {}),
        ("A08", about("MED^1^A"), {}),
        ("A02", about("ICU^^2", "O", "V9"), {"icu-2": "111"}),
        ("A08", other("ICU^^2"), {"icu-1": "111", "icu-2": "222"}),
    ],
    ids=lambda value: value if str(value).startswith("A") else "",
)
def test_a_doubtful_message_waits_for_staff(admitted, event, group, applied):
    for _ in range(2):
        assert send(admitted, event, group, sender="SOUTH") == "AA"
    assert patients(admitted) == {"icu-1": ONE}
    assert [(each.messages, each.can_apply) for each in asked(admitted)] == [(2, True)]
    apply(admitted)
    assert {bed: each.record_number for bed, each in patients(admitted).items()} == applied
    assert asked(admitted) == []


@pytest.mark.parametrize(
    ("event", "group", "beds"),
    [
        ("A03", about("LOUNGE"), []),
        ("A03", about(visit=""), []),
        ("A03", about(number="111"), []),
        ("A03", about(number="7^^^SOUTH^MR~111^^^north&1.2.3&ISO^MR"), []),
        ("A07", about("CLINIC", "O"), []),
        ("A07", about("CLINIC", "O", ""), []),
        ("A07", about("CLINIC", "O", "V7", was="111", was_visit="V1"), []),
        ("A07", about(kind="O"), ["icu-1"]),
        ("A08", about("ICU^^2"), ["icu-2"]),
        ("A08", about("ICU^^2", visit="V0"), ["icu-1"]),
        ("A02", about("ICU^^2", "E", ""), ["icu-2"]),
    ],
    ids=lambda value: value if str(value).startswith("A") else "",
)
def test_a_message_about_their_own_visit_moves_them(admitted, event, group, beds):
    assert send(admitted, event, group) == "AA"
    assert (list(patients(admitted)), asked(admitted)) == (beds, [])


def test_an_update_with_the_old_bed_does_not_undo_a_nurses_transfer(admitted):
    with admitted.staff_transaction() as act:
        admissions.transfer(act, ward(admitted)["icu-1"].id, "icu-2")
    send(admitted, "A08", about(name="One^Renamed"))
    assert {bed: each.name for bed, each in patients(admitted).items()} == {"icu-2": "Renamed One"}
    assert [each.bed for each in asked(admitted)] == ["icu-2"]
    send(admitted, "A02", about("ICU^^2"))
    assert asked(admitted) == []


def test_a_patient_admitted_by_hand_is_known_by_bed_or_name_and_not_by_number_alone(site):
    with site.staff_transaction() as act:
        admissions.admit(act, "icu-1", Patient("ONE, Patient", "111"))
    send(site, "A03", southern())
    assert [each.bed for each in asked(site)] == list(patients(site)) == ["icu-1"]
    send(site, "A02", about("ICU^^2"))
    assert patients(site) == {"icu-2": ONE}


def test_two_hospitals_numbers_can_be_in_our_beds_at_once(admitted):
    assert send(admitted, "A01", southern("ICU^^2")) == "AA"
    send(admitted, "A03", southern("ICU^^2"))
    assert (patients(admitted), asked(admitted)) == ({"icu-1": ONE}, [])


def test_a_bed_of_another_facility_is_not_ours(site):
    site.configure(hl7={"facility": "NORTH"})
    assert (
        send(site, "A01", other("ICU^^1^SOUTH")) == send(site, "A01", about("ICU^^1^North")) == "AA"
    )
    assert (patients(site), asked(site)) == ({"icu-1": ONE}, [])


def test_with_no_facility_set_and_two_seen_nothing_changes(site_on_each_database):
    site = site_on_each_database
    assert send(site, "A08", southern()) == send(site, "A01", about("ICU^^1^NORTH")) == "AA"
    for event, group in (("A01", other("ICU^^2^SOUTH")), ("A03", about("ICU^^1^NORTH"))):
        assert send(site, event, group) == "AE"
    assert patients(site) == {"icu-1": ONE}
    assert [each.bed for each in asked(site)] == ["icu-2", "icu-1"]
    assert "more than one facility has such a bed: NORTH, SOUTH" in asked(site)[0].reason


@pytest.mark.parametrize("event", ["A18", "A30", "A34", "A36", "A39", "A40", "A47"])
def test_every_merge_renumbers_every_pair(admitted, event):
    send(admitted, "A01", other("ICU^^2"))
    pairs = [
        about(number="5^^^NORTH^MR", was="404^^^NORTH^MR"),
        about(number="111^^^NORTH^MR~7^^^NORTH^MR", was="111^^^NORTH^MR"),
        other("", number="8^^^NORTH^MR", was="9^^^NORTH^MR~222^^^^MR"),
    ]
    assert send(admitted, event, *pairs) == "AA"
    assert [patients(admitted)[bed].record_number for bed in ("icu-1", "icu-2")] == ["7", "8"]
    send(admitted, "A03", about(number="7^^^NORTH^MR"))
    assert list(patients(admitted)) == ["icu-2"]


def test_a_merge_of_two_patients_in_beds_is_refused_and_shown(admitted):
    send(admitted, "A01", other("ICU^^2"))
    assert send(admitted, "A40", other("", was="111")) == "AE"
    assert patients(admitted)["icu-1"] == ONE
    assert [each.bed for each in asked(admitted)] == ["icu-1"]


@pytest.mark.parametrize("event", ["A42", "A45", "A50"])
def test_a_visit_that_is_renumbered_is_still_theirs(admitted, event):
    send(admitted, event, about(visit="V8", was="", was_visit="V9"))
    assert patients(admitted) == {"icu-1": ONE}
    send(admitted, event, about(visit="V7", was="", was_visit="V1"))
    send(admitted, "A03", about(visit="V7"))
    assert (patients(admitted), asked(admitted)) == ({}, [])


def test_a_late_message_takes_effect_when_it_happened_if_that_fits(site_on_each_database):
    site = site_on_each_database
    send(site, "A01", about(), ago_s=3600)
    assert ward(site)["icu-1"].start == pytest.approx(time.time() - 3600, abs=60)
    with site.staff_transaction() as act:
        admissions.transfer(act, ward(site)["icu-1"].id, "icu-2")
    assert send(site, "A01", other(), ago_s=1800) == send(site, "A03", about(), ago_s=900) == "AA"
    assert ward(site)["icu-1"].start == pytest.approx(time.time(), abs=60)
    assert [(each.bed, "older" in each.reason) for each in asked(site)] == [("icu-2", True)]


@pytest.mark.parametrize(
    ("happened", "sent", "zone", "age_s"),
    [
        ("203001311100+0000", "", None, 3600),
        ("203001310600", "203001310630-0500", None, 3600),
        ("203001310600", "", "America/New_York", 3600),
        ("203001310600", "203001310630", None, 1800),
        ("203001310600", "203001310600", None, None),
        ("203001311300+0000", "", None, None),
        ("202901311100+0000", "", None, None),
        ("20300131", "", "UTC", None),
        ("203013451100+9999", "", "UTC", None),
        ("203001311100+9999", "", "UTC", None),
    ],
)
def test_an_events_time_is_used_only_where_it_can_be_believed(happened, sent, zone, age_s):
    now = datetime(2030, 1, 31, 12, tzinfo=UTC).timestamp()
    message = Adt("A01", "", "", "1", True, (), happened, sent)
    assert event_time(message, zone and ZoneInfo(zone), now) == (age_s and now - age_s)


@pytest.mark.parametrize(("event", "was_there"), [("A01", True), ("A02", True), ("A01", False)])
def test_staff_are_told_when_a_message_gives_away_a_bed_that_was_not_left(
    tmp_path, event, was_there
):
    with Ward(tmp_path) as live:
        live.lie("a", "supine" if was_there else "empty")
        send(live, "A01", about("East^^a"))
        send(live, "A03", about("East^^a"))
        send(live, "A01", about("East^^a"))
        send(live, "A03", about("East^^a"))
        if event == "A02":
            send(live, "A01", other("East^^b"))
        assert asked(live) == [], "the same patient may come back to their own body"

        assert send(live, event, other("East^^a")) == "AA"
        assert patients(live)["a"].name == "Patient Two"
        send(live, "A02", other("East^^b"))
        told = [(each.bed, each.was_applied, each.can_apply) for each in asked(live)]
        assert told == [("a", True, False)] * was_there


@pytest.mark.parametrize("event", ["A01", "A02"])
@pytest.mark.parametrize("keep_watching", [False, True])
def test_a_message_does_not_make_a_discharged_body_the_next_patient(tmp_path, event, keep_watching):
    with Ward(tmp_path) as live:
        live.lie("a", "supine")
        send(live, "A01", about("East^^a"))
        path = f"/api/v1/stays/{live.get('beds/a')['stay']['id']}/discharge"
        ok(live.nurse.post(path, json={"keep_watching": keep_watching}))
        if event == "A02":
            send(live, "A01", other("East^^b"))
        assert send(live, event, other("East^^a")) == "AA"
        bed = live.get("beds/a")
        assert (bed["stay"]["patient"]["name"], bed["gap"]) == ("Patient Two", "awaited")


def test_on_a_live_ward_clocks_outlast_a_swap_and_a_discharge_by_message(tmp_path):
    with Ward(tmp_path) as live:
        for bed, group, posture in (("a", about, "supine"), ("b", other, "left")):
            live.lie(bed, posture)
            send(live, "A01", group(f"East^^{bed}"))
        stay = live.get("beds/a")["stay"]["id"]
        ok(live.nurse.put(f"/api/v1/stays/{stay}/plan", json={"turn_every_s": 1}))
        alert = live.open_alert("a", "prolonged_posture")

        def overdue_bed():
            now = live.get(f"alerts/{alert['id']}")
            bed = live.get(f"beds/{now['bed']}")
            assert (now["state"], bed["turn_state"]) == ("active", "overdue")
            return bed["id"], (bed["stay"]["patient"] or {}).get("name")

        send(live, "A03", about("East^^a"))
        assert overdue_bed() == ("a", None)
        send(live, "A13", about("East^^a"))
        assert overdue_bed() == ("a", "Patient One")
        assert live.get("beds/a")["stay"]["id"] == stay
        live.lying = {"a": "left", "b": "supine"}
        send(live, "A17", about("East^^b"), other("East^^a"))
        assert overdue_bed() == ("b", "Patient One")

        assert send(live, "A01", other("East^^a", number="3")) == "AE"
        assert live.get("hl7/questions", ward="West")["items"] == []
        [question] = live.get("hl7/questions", ward="East")["items"]
        path = f"/api/v1/hl7/questions/{question['id']}"
        assert live.viewer.post(f"{path}/dismiss").status_code == 403
        assert live.nurse.post(f"{path}/apply").status_code == 409
        ok(live.nurse.post(f"{path}/dismiss"))
        assert live.nurse.post(f"{path}/dismiss").status_code == 404
