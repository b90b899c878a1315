"""Turns, skin, wounds and risk over REST."""

import pytest

from tests.service.api.test_shift import rows
from tests.service.api.ward import Ward, ok
from tests.support.waiting import wait_for

WOUND = {"site": "left_heel", "stage": "stage_2", "present_on_admission": False}
LISTS = ("turns", "shear", "wounds", "risk-scores", "unaided")


def test_what_is_sensed_and_charted_is_listed_audited_and_kept_to_its_ward(tmp_path, database_url):
    with Ward(tmp_path, database_url=database_url, care={"relief_after": "1s"}) as ward:
        ward.details["a"] = {"bed_head_deg": 20, "roll_deg": 40}
        ward.lie("a", "supine")
        stay = f"stays/{ward.admit('a', risk_scale='Braden', risk_score=14)['id']}"
        wait_for(lambda: ward.get("beds/a")["bed_head_deg"])
        ward.lie("a", "left")
        wait_for(lambda: ward.get("beds/a")["last_turn"]["verdict"] == "worked")
        ward.post(f"{stay}/charted", kind="wound", wound=WOUND)
        ward.post(f"{stay}/charted", kind="risk_scored", risk={"scale": "Zebedee's", "score": 9})
        ward.post(f"{stay}/charted", kind="skin_checked", findings={"sacrum": "blanching"})

        turns, shear, wounds, scores, days = (ward.get(f"{stay}/{name}")["items"] for name in LISTS)
        bed = ward.get("beds/a")
        assert turns == [bed["last_turn"]] == ward.get(f"{stay}/handover")["turns"]
        assert [(each["kind"], each["bed_head_deg"]) for each in shear] == [("bed_head", 20)]
        assert wounds == bed["wounds"]
        assert WOUND.items() <= wounds[0].items()
        assert [score["score"] for score in scores] == [14, 9]
        assert sum(day["own_turns"] for day in days) == 1
        charted = rows(ward.admin.get(f"/api/v1/{stay}/charted.csv"))
        assert charted[-1]["findings"] == "sacrum: blanching"
        assert {
            "wound: left heel, stage 2, new",
            "risk score: 9",
            "skin checked: sacrum, red, blanches",
        } <= {entry["detail"] for entry in ward.get("audit")["items"]}
        other = ward.signed_in("Nurse", wards=["West"])
        assert {other.get(f"/api/v1/{stay}/{name}").status_code for name in LISTS} == {403}


@pytest.fixture(scope="module")
def stay(tmp_path_factory):
    with Ward(tmp_path_factory.mktemp("ward"), stages=()) as ward:
        yield ward.nurse, f"/api/v1/stays/{ward.admit('a')['id']}"


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ({"kind": "wound"}, "needs `wound`"),
        ({"kind": "turned", "wound": WOUND}, "belongs only"),
        ({"kind": "wound", "wound": WOUND | {"stage": "healed"}}, "none can heal"),
        ({"kind": "wound", "wound": WOUND | {"stage": "5"}}, "stage"),
        ({"kind": "skin_checked", "findings": {}}, "at least one site"),
        ({"kind": "skin_checked", "findings": {"tail": "normal"}}, "A key of findings must be"),
        ({"kind": "risk_scored", "risk": {"scale": "Braden", "score": 99}}, "from 6 to 23"),
    ],
)
def test_a_bad_entry_is_refused_with_its_reason(stay, entry, reason):
    nurse, path = stay
    refusal = nurse.post(f"{path}/charted", json=entry)
    assert (refusal.status_code, reason in refusal.text) == (422, True)
    assert ok(nurse.get(f"{path}/charted"))["items"] == []
