"""What the server knows of the screens that sound its alerts."""

import json
import time
from contextlib import closing

import numpy as np
import pytest
from pydantic import SecretStr

from smartbed_core.settings.integrations import AppriseReceiver, IntegrationSettings
from smartbed_core.sites import SITE_INDEX, SITES, STATE_CODE, Site, SiteState, sites_json
from smartbed_service.api import server
from smartbed_service.api.live import encoding
from smartbed_service.api.live.latest import Latest
from smartbed_service.api.live.unheard import UNHEARD_AFTER_S, UnheardWards
from smartbed_service.api.schemas.live import LiveMessage, WallMessage
from smartbed_service.care.poses.pictures import Snapshot
from tests.service.api.ward import Ward, messages, observation
from tests.support.service import mqtt_bed
from tests.support.stages import running_stage
from tests.support.waiting import wait_for


def test_a_ward_is_unheard_only_with_a_patient_and_neither_screen_nor_receiver(ward):
    def unheard(sounding=(), receiver_wards=("North",), after_s=UNHEARD_AFTER_S, **route):
        url = SecretStr("json://a")
        pager = AppriseReceiver(type="apprise", url=url, wards=receiver_wards, **route)
        integrations = IntegrationSettings(receivers={"pager": pager})
        settings = ward.settings.model_copy(update={"integrations": integrations})
        found, now = UnheardWards(Latest()), round(time.monotonic())
        with ward.store.reading() as db:
            for at in (now, now + after_s):
                found.update(db, settings, sounding, at)
        return found.wards

    ward.admit("d")

    assert unheard() == unheard(sounding={"East"}) == ["West"]
    assert unheard(after_s=UNHEARD_AFTER_S - 1) == unheard(sounding={"West"}) == []
    assert unheard(receiver_wards=("West",)) == unheard(receiver_wards=None) == []
    assert unheard(receiver_wards=None, min_priority="high") == ["West"], "no turn is ever high"


def test_a_sounding_screen_is_known_to_every_api_process(ward, tmp_path):
    other = Ward(tmp_path, data_dir=str(ward.settings.data_dir))
    with closing(other), running_stage("serve", server.run, other.config, ward.bus, "other"):
        other.stranger = other.client()
        wait_for(other.answers)
        path = "/api/v1/live?ward=East&poses=false&screen=true"
        with other.socket(ward.viewer, path) as screen:

            def is_known():
                screen.send("sounding")
                return ward.get("status")["sounding_wards"] == ["East"]

            wait_for(is_known)
        wait_for(lambda: ward.get("status")["sounding_wards"] == [])


@pytest.mark.parametrize("path", ["/api/v1/live?poses=false&screen=true", "/wall/live?ward=West"])
def test_a_screen_sounds_for_no_ward_that_it_may_not_see(ward, path):
    wait_for(lambda: ward.get("status")["sounding_wards"] == [])
    with ward.socket(ward.signed_in(f"Nurse at {path}", wards=("East",)), path) as screen:

        def sounding():
            screen.send("sounding")
            return ward.get("status")["sounding_wards"]

        assert wait_for(sounding) == ["East"]


def test_the_schema_describes_every_message_whole(ward):
    ward.admit("a", turn_every_s=0.5)
    ward.lie("a", "supine")
    ward.open_alert("a", "prolonged_posture")
    for path, schema, kinds in (
        ("/api/v1/live?states=true&pictures=true", LiveMessage, ("status", "bed", "alert", "pose")),
        ("/wall/live", WallMessage, ("status", "bed", "alert")),
    ):
        with ward.socket(ward.viewer, path) as socket:
            stream = messages(socket)
            for kind in kinds:
                message = next(each for each in stream if each["type"] == kind)
                assert schema.model_validate(message).model_dump().keys() == message.keys()


def test_a_sites_mmhg_is_by_the_calibration_of_the_mat_that_sensed_it(tmp_path):
    beds = [mqtt_bed("a"), mqtt_bed("b")]
    beds[1]["mat"]["mmhg_per_count"] = 0.5
    ward = Ward(tmp_path, beds=beds)
    pose = observation("a", "supine").pose
    rows = np.tile(np.float16([9, 9, 1.5, STATE_CODE[SiteState.LOADED]]), (len(SITES), 1))
    rows[SITE_INDEX[Site.LEFT_HEEL], 3] = STATE_CODE[SiteState.UNSEEN]
    pose.sites, pose.mean_contact = rows, 40.0
    messages = encoding.PoseMessages()

    def mmhg(mat, site):
        snapshot = Snapshot("a", "stay", 0.0, pose, None, mat)
        message = messages.with_sites(snapshot, ward.settings)
        return json.loads(message)["sites"][site].get("mmhg")

    assert [mmhg("b", "sacrum"), mmhg("b", "left_heel"), mmhg("a", "sacrum")] == [30, None, None]


def test_a_pose_message_follows_each_change_though_a_still_beds_is_kept(tmp_path):
    settings, messages = Ward(tmp_path).settings, encoding.PoseMessages()
    pose = observation("a", "supine").pose
    pose.keypoints, pose.heights_mm = np.ones((14, 3), np.float32), np.ones(14, np.float32)
    pose.sites = np.ones((len(SITES), 4), np.float16)
    for changed in pose.keypoints, pose.heights_mm, pose.sites, np.ones(1), np.ones(1):
        changed.flat[0] += 1
        sent = json.loads(messages.with_sites(Snapshot("a", "stay", 0.0, pose, None), settings))
        assert sent.items() >= (pose.to_json() | {"sites": sites_json(pose.sites)}).items()


def test_a_star_on_a_free_bed_goes_with_the_patient_who_is_admitted_to_it(tmp_path, database_url):
    with Ward(tmp_path, stages=(), database_url=database_url) as ward:
        nurse = ward.signed_in("Nurse")

        def starred():
            return nurse.get("/api/v1/me/beds").json()["items"]

        nurse.put("/api/v1/me/beds/a")
        stay = ward.admit("a")["id"]
        ward.post(f"stays/{stay}/transfer", to_bed="b")
        assert starred() == ["b"]
        ward.post(f"stays/{stay}/discharge")
        assert starred() == ["b"]
        nurse.delete("/api/v1/me/beds/b")
        assert starred() == []
