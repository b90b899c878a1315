"""A receiver or the database is down while the service stops and starts, and no alert is lost.

OUTAGE_S=60 makes the receiver's outage a whole minute.
"""

import os
import time

from tests.support.breakages import stopped
from tests.support.mats import Mats, publisher
from tests.support.service import Service, mqtt_bed
from tests.support.waiting import wait_for
from tests.support.webhooks import Webhook, is_signed


def test_a_receiver_that_is_down_across_a_restart_gets_every_alert(tmp_path, mosquitto):
    with (
        Webhook(up=False) as hook,
        publisher(mosquitto) as publish,
        Mats(publish) as mats,
        Service(
            tmp_path,
            beds=[mqtt_bed("a"), mqtt_bed("b")],
            mqtt={"url": mosquitto.url},
            care={"stale_after": "2s", "confirm_after": "1s", "turn_every": "3s"},
            integrations={"receivers": {"desk": hook.settings()}},
        ) as service,
    ):

        def alerts(**filters):
            return service.items("alerts", **filters)

        mats.lay("a", "supine")
        process = service.start()
        service.wait_until_ready()
        up_again_at = time.monotonic() + float(os.environ.get("OUTAGE_S", 0))
        wait_for(lambda: alerts(kind="prolonged_posture") and alerts(bed="b", kind="no_signal"))
        wait_for(lambda: service.get("status")["failed_deliveries"] >= 2)
        queued_before = {delivery["id"] for delivery in service.items("deliveries")}
        process.kill()
        process.wait()

        service.start()
        service.wait_until_ready()
        mats.lay("b", "empty")
        wait_for(lambda: alerts(bed="b", kind="no_signal", state="resolved"), 60)
        time.sleep(max(0, up_again_at - time.monotonic()))
        assert not hook.attempts
        wanted = {(alert["id"], "alert.raised") for alert in alerts()}
        wanted |= {(alert["id"], "alert.resolved") for alert in alerts(state="resolved")}
        hook.start()
        wait_for(lambda: wanted <= {(b["alert"]["id"], b["type"]) for b in hook.bodies}, 90)
        wait_for(lambda: service.get("status")["failed_deliveries"] == 0, 60)

    ids = [body["id"] for body in hook.bodies]
    assert len(wanted) >= 3
    assert len(ids) == len(set(ids))
    assert queued_before <= set(ids)
    assert all(is_signed(*attempt) for attempt in hook.attempts)


def test_a_start_and_an_orderly_stop_with_no_database_lose_no_exit(tmp_path, mosquitto, postgres):
    with (
        Webhook() as hook,
        publisher(mosquitto) as publish,
        Mats(publish, rate_hz=4) as mats,
        Service(
            tmp_path,
            database_url=postgres.new_database(),
            beds=[mqtt_bed("a")],
            mqtt={"url": mosquitto.url},
            care={"confirm_after": "1s"},
            integrations={"receivers": {"desk": hook.settings()}},
        ) as service,
    ):

        def exits_paged():
            raised = (body["alert"] for body in hook.bodies if body["type"] == "alert.raised")
            return [alert["id"] for alert in raised if alert["kind"] == "bed_exit"]

        mats.lay("a", "supine")
        service.start()
        service.wait_until_ready()
        wait_for(lambda: service.get("beds/a")["posture"] == "supine")
        body = {"patient": {"name": "Simulated patient 1"}, "plan": {"fall_risk": True}}
        service.api.post("/api/v1/beds/a/admit", json=body).raise_for_status()
        service.stop()

        with stopped(postgres):
            mats.lay("a", "empty")
            service.start()
            paged = wait_for(exits_paged, 90)
            service.stop()

        mats.lay("a", "supine")
        service.start()
        service.wait_until_ready()
        recorded = wait_for(lambda: service.items("alerts", kind="bed_exit"))
        assert [alert["id"] for alert in recorded] == paged == exits_paged()
