"""A long report runs apart from the alerts, and only while its client waits."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import psutil

from smartbed_service.actions.reporting import reports
from smartbed_service.api import long_reads
from tests.service.api import endless_report
from tests.service.api.ward import HTML
from tests.support.waiting import wait_for


def test_a_long_report_is_the_same_from_its_own_process(ward, monkeypatch):
    ward.admit("a")
    now = datetime.now(UTC)
    year = {"from": (now - timedelta(days=365)).isoformat(), "to": now.isoformat()}
    monkeypatch.setattr(long_reads, "_MOST_BED_DAYS_IN_A_THREAD", 0)
    apart = ward.get("report", **year)
    assert ward.viewer.get("/report?days=365", headers=HTML).status_code == 200
    monkeypatch.setattr(long_reads, "_MOST_BED_DAYS_IN_A_THREAD", float("inf"))
    assert apart == ward.get("report", **year)
    assert apart["totals"]["patient_s"] > 0


def test_it_has_a_low_priority_and_ends_when_its_client_leaves(ward, monkeypatch):
    monkeypatch.setattr(long_reads, "_MOST_BED_DAYS_IN_A_THREAD", 0)
    monkeypatch.setattr(reports, "ward_report", endless_report.ward_report)
    pid_file, token = ward.settings.data_dir / "pid", ward.viewer.headers["Authorization"]
    with socket.create_connection(("127.0.0.1", ward.port)) as client:
        request = f"GET /report?days=365 HTTP/1.1\r\nHost: a\r\nAuthorization: {token}\r\n\r\n"
        client.sendall(request.encode())
        wait_for(pid_file.exists, 90)
        worker = psutil.Process(int(pid_file.read_text()))
        assert worker.pid != os.getpid()
        assert worker.nice() >= 10
        assert ward.get("beds")["items"]
    wait_for(lambda: not worker.is_running())


def test_many_reviews_at_once_do_not_wait_for_each_other_for_ever(ward):
    path, many = f"/stays/{ward.admit('b')['id']}", 12
    with ThreadPoolExecutor(many) as pool:
        pages = pool.map(lambda _: ward.viewer.get(path, headers=HTML), range(many))
        assert {page.status_code for page in pages} == {200}
