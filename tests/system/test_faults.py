"""The short fault run. `python -m benchmarks.faults` is the long one."""

import os
import signal

import pytest

from tests.support.faults import FAULTS, FAULTS_OF, FaultRun
from tests.support.waiting import wait_for


@pytest.mark.parametrize(
    ("database", "faults"), [("postgresql", FAULTS[::2]), ("sqlite", FAULTS[1::2])]
)
def test_nothing_is_lost_when_parts_fail(tmp_path, database, faults):
    with FaultRun(tmp_path, database, seed=1) as run:
        faults = [*faults, *FAULTS_OF[database]]
        run.random.shuffle(faults)
        for fault in faults:
            print(fault)
            run.survive(fault)


def test_hung_workers_show_on_the_board_and_no_bed_looks_live(tmp_path):
    with FaultRun(tmp_path, "postgresql", seed=1) as run:
        pids = [run.pid_of(stage) for stage in ("infer", "care")]
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        try:
            wait_for(lambda: len(run.service.get("status")["problems"]) >= 2)
            assert run.service.api.get("/healthz").json()["missing"] == ["infer", "care"]
            wait_for(lambda: {bed["status"] for bed in run.service.items("beds")} == {"no_signal"})
        finally:
            for pid in pids:
                os.kill(pid, signal.SIGCONT)
        run.service.wait_until_ready()
