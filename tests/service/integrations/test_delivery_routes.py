"""Failed delivery, as staff and administrators see it."""

from smartbed_service.workers import integrations
from tests.service.api.ward import Ward, ok
from tests.support.stages import running_stage
from tests.support.waiting import wait_for


def test_the_board_warns_of_failed_delivery_until_an_admin_deals_with_it(tmp_path, hook):
    hook.answer = lambda _: 410
    table = {
        "receivers": {"desk": hook.settings(wards=["West"])},
        "give_up_after": "1s",
    }
    with (
        Ward(tmp_path, integrations=table, care={"stale_after": "1s"}) as ward,
        running_stage("integrations", integrations.run, ward.config, ward.bus),
    ):

        def failed():
            return [
                d for d in ward.get("deliveries", failing=True)["items"] if d["state"] == "failed"
            ]

        wait_for(lambda: ward.get("status")["failed_deliveries"] == 1)
        [delivery] = wait_for(failed)
        assert (delivery["bed"], delivery["error"]) == ("d", "it answered HTTP 410")
        wait_for(lambda: "smartbed_deliveries_given_up_total" in ward.viewer.get("/metrics").text)

        assert ward.nurse.post("/api/v1/deliveries/retry").status_code == 403
        assert ok(ward.admin.post("/api/v1/deliveries/retry")) == {"count": 1}
        wait_for(lambda: len(hook.attempts) == 2 and failed())
        assert ok(ward.admin.post("/api/v1/deliveries/dismiss?receiver=desk")) == {"count": 1}
        wait_for(lambda: ward.get("status")["ok"])
