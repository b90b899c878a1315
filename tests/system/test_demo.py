import re
import subprocess

import httpx2

from tests.support.service import SMARTBED, smartbed
from tests.support.waiting import free_port, wait_for


def test_the_printed_link_opens_a_live_ward_with_history_and_every_story():
    port = free_port()
    command = [*SMARTBED, "demo", "--port", str(port)]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", follow_redirects=True) as browser,
    ):
        try:
            link = next(found[0] for line in demo.stdout if (found := re.search(r"http\S+", line)))
            assert browser.get("/api/v1/beds").status_code == 401
            assert "Simulated" in browser.get(link).raise_for_status().text

            def items(path):
                return browser.get(f"/api/v1/{path}").json()["items"]

            told = {
                ("1", "prolonged_posture"),
                ("4", "site_not_relieved"),
                ("5", "bed_exit"),
                ("6", "no_signal"),
            }
            is_open = "alerts?state=active&state=acknowledged"
            wait_for(lambda: told <= {(a["bed"], a["kind"]) for a in items(is_open)}, 60)
            assert [bed["id"] for bed in items("beds") if bed["status"] != "live"] == ["6"]
            assert len([episode for episode in items("beds/1/episodes") if episode["turn"]]) >= 3

            [found] = browser.get("/api/v1/stays?admitted=true&current=false").json()["items"]
            review = browser.get(f"/stays/{found['id']}").text
            hours = re.search(r"Left heel was not relieved.*?longest for (\d+) h", review)
            assert int(hours[1]) >= 48
            assert "New injury" in review
            report = browser.get("/api/v1/report").json()
            assert sum(day["totals"]["patient_days"] > 8 for day in report["dates"]) >= 4
            assert len(report["wards"]) == 2
        finally:
            demo.terminate()
    assert demo.returncode == 0


def test_the_demo_keeps_out_of_a_real_database(tmp_path, monkeypatch):
    monkeypatch.setenv("SMARTBED_DATA_DIR", str(tmp_path))
    result = smartbed("demo")
    assert "unset SMARTBED_DATA_DIR" in result.stderr
    assert list(tmp_path.iterdir()) == []
