"""The short fault run. `python -m benchmarks.faults` is the long one."""

import pytest

from tests.support.breakages import suspended
from tests.support.faults import FaultRun
from tests.support.waiting import wait_for

SHORT_RUN = {
    "postgresql": ["kill ingest", "restart broker", "step back", "swallow database + kill care"],
    "sqlite": ["kill everything", "restart redis", "step forward", "fill disk", "lock database"],
}


@pytest.mark.parametrize("database", SHORT_RUN)
def test_nothing_is_lost_when_parts_fail(tmp_path, database):
    with FaultRun(tmp_path, database, seed=1) as run:
        for fault in SHORT_RUN[database]:
            print(fault)
            run.survive(fault)
        if database == "postgresql":
            hung_workers_show_on_the_board_and_no_bed_looks_live(run)


def hung_workers_show_on_the_board_and_no_bed_looks_live(run):
    pids, service = run.pids_now(), run.service
    with suspended(pids["infer"]), suspended(pids["care"]):
        wait_for(lambda: service.api.get("/healthz").json()["missing"] == ["infer", "care"])
        assert {"infer_down", "care_down"} <= {p["code"] for p in service.get("status")["problems"]}
        wait_for(lambda: {bed["status"] for bed in service.items("beds")} == {"no_signal"})
    service.wait_until_ready()
