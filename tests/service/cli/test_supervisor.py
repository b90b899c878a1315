"""A stage that hangs is replaced, whether it is a thread or a process."""

import os
import signal
import sys

import psutil
import pytest

from tests.support.waiting import wait_for

# Each start adds the process's id to a file. While the file `hang` exists, the stage is stuck.
SERVICE = """
import os, sys, time
from pathlib import Path
from smartbed_core.settings import SettingsFile
from smartbed_service.cli import stages, supervisor

def work(stage):
    while stage.running():
        if stage.passes == 10:
            with open("starts", "a") as starts:
                print(os.getpid(), file=starts)
        if Path("hang").exists():
            Path("hang").unlink()
            time.sleep(600)
        stage.stop.wait(0.05)

def run(kind, pulse=None):
    stages.run_here(SettingsFile(Path("smartbed.toml")), {kind: work}, "here", pulse)

supervisor.HUNG_AFTER_S = 2
if sys.argv[1] == "threads":
    run("infer")
else:
    supervisor.run_processes(run, ["infer"], supervisor.stop_on_signals())
"""


@pytest.mark.parametrize(
    ("form", "fault"), [("threads", "hang"), ("processes", "hang"), ("processes", "SIGSTOP")]
)
def test_a_hung_stage_is_replaced(tmp_path, capfd, form, fault):
    for name in ("smartbed.toml", "starts"):
        (tmp_path / name).touch()

    def starts():
        return (tmp_path / "starts").read_text().split()

    with psutil.Popen([sys.executable, "-c", SERVICE, form], cwd=tmp_path) as service:
        try:
            [pid] = wait_for(starts)
            if fault == "hang":
                (tmp_path / "hang").touch()
            else:
                os.kill(int(pid), signal.SIGSTOP)
            wait_for(lambda: len(starts()) == 2)
        finally:
            service.terminate()
        assert service.wait(30) == 0
    assert "The infer stage hangs" in capfd.readouterr().err
