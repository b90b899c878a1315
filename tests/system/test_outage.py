"""A receiver is down while alerts come and go and the service is killed, and misses none.

OUTAGE_S=60 makes the outage a whole minute.
"""

import os
import time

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
