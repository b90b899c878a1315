"""A ward that is set up from an empty folder, while the service runs."""

import os
from datetime import UTC, datetime, timedelta

import httpx2
import psutil

from tests.support.mats import Mats, publisher
from tests.support.service import SMARTBED, smartbed
from tests.support.waiting import free_port, wait_for


def test_an_added_mat_gives_an_overdue_alert_by_its_wards_night_rule(tmp_path, mosquitto):
    assert "has not run in this folder" in smartbed("token", "list", cwd=tmp_path).stderr
    port = free_port()
    variables = {
        "SMARTBED_SERVER__PORT": str(port),
        "SMARTBED_MQTT__URL": mosquitto.url,
        "SMARTBED_CARE__CONFIRM_AFTER": "1s",
    }
    service = psutil.Popen([*SMARTBED, "run"], cwd=tmp_path, env=os.environ | variables)
    try:
        wait_for(lambda: any(each.laddr.port == port for each in service.net_connections()), 90)
        wait_for((tmp_path / "data").exists)
        token = smartbed("token", "create", "t", "--role", "admin", cwd=tmp_path).stdout.split()[-1]
        with (
            httpx2.Client(
                base_url=f"http://127.0.0.1:{port}/api/v1",
                headers={"Authorization": f"Bearer {token}"},
                event_hooks={"response": [lambda response: response.raise_for_status()]},
                timeout=30,
            ) as api,
            publisher(mosquitto) as publish,
            Mats(publish) as mats,
        ):
            begins, ends = (f"{datetime.now(UTC) + timedelta(hours=h):%H:%M}" for h in (-1, 1))
            night = {"turn_every_s": 3, "begins": begins, "ends": ends, "time_zone": "UTC"}
            source = {"type": "mqtt", "topic": "smartbed/m1/frames"}
            api.post("/beds", json={"id": "n1", "ward": "North"})
            api.put("/wards/North/rules", json={"night": night})
            api.post(
                "/mats", json={"id": "m1", "size": "32x64", "seen_from": "above", "source": source}
            )
            mats.lay("m1", "left")
            api.put("/beds/n1/mat", json={"mat": "m1"})
            query = {"kind": "prolonged_posture"}
            [alert] = wait_for(lambda: api.get("/alerts", params=query).json()["items"], 60)
            assert (alert["bed"], "3 s" in alert["detail"]) == ("n1", True)
            wait_for(lambda: api.get("/beds/n1").json()["posture"] == "left")
    finally:
        service.terminate()
        service.wait(30)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
