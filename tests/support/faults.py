"""The fault run: break one part after another under a live ward, and check that nothing is lost."""

import itertools
import math
import os
import random
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path

import httpx2

from smartbed_core.bus.redis import RedisBus
from smartbed_core.stage import living_workers
from tests.support.mats import Mats, publisher
from tests.support.servers import IS_ROOT, Mosquitto, Postgres, Redis, unavailable
from tests.support.service import Service, mqtt_bed
from tests.support.waiting import wait_for

STALE_AFTER_S = 3
OUTAGE_S = STALE_AFTER_S + 2
STAGES = ("ingest", "infer", "care", "serve")
FAULTS = (
    *(f"kill {stage}" for stage in STAGES),
    "kill everything",
    "restart redis",
    "restart broker",
    "step clock forward",
    "step clock back",
)
FAULTS_OF = {"postgresql": ("restart database",), "sqlite": ("fill disk",)}

# `overdue` lies still with an acknowledged alert, `waiting` lies still with hours to go, and
# `turning` is turned during each fault.
BEDS = ("overdue", "waiting", "turning")


@contextmanager
def small_disk(folder):
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder]
    if not IS_ROOT or subprocess.run(mount, capture_output=True, check=False).returncode:
        unavailable("mounting a small disk to fill needs root")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def stepped_clock(file):
    """Variables that make a process's wall clock follow the offset in `file`."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    file.write_text("+0")
    return {
        "LD_PRELOAD": str(library or unavailable("libfaketime is not installed")),
        "FAKETIME_TIMESTAMP_FILE": str(file),
        "FAKETIME_CACHE_DURATION": "1",
        "DONT_FAKE_MONOTONIC": "1",
        "NO_FAKE_STAT": "1",
        "PYTHONPATH": str(Path(__file__).with_name("stepped_clock")),
    }


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


class FaultRun(ExitStack):
    """`smartbed run` on Redis, Mosquitto and a database, and what it must never forget."""

    def __init__(self, folder, database, seed):
        super().__init__()
        self.folder = folder
        self.database = database
        self.random = random.Random(seed)
        self.turns = ["supine"]
        self.sides = itertools.cycle(["left", "supine", "right", "supine"])
        self.charted = []
        self.episodes = {}
        self.alerts = set()
        self.clock_offset_s = 0

    def __enter__(self):
        with ExitStack() as stack:
            stack.push(self)
            self._start()
            stack.pop_all()
        return self

    def _start(self):
        self.env = stepped_clock(self.folder / "clock")
        self.redis = self.enter_context(Redis())
        self.broker = self.enter_context(Mosquitto())
        if self.database == "postgresql":
            self.postgres = self.enter_context(Postgres())
            store = {"database_url": self.postgres.new_database()}
        else:
            self.enter_context(small_disk(self.folder / "data"))
            store = {}
        care = {"confirm_after": "1s", "stale_after": f"{STALE_AFTER_S}s", "silence_for": "12h"}
        self.service = service = self.enter_context(
            Service(
                self.folder,
                redis_url=self.redis.url,
                mqtt={"url": self.broker.url},
                care=care,
                beds=[mqtt_bed(bed) for bed in BEDS],
                **store,
            )
        )
        self.mats = self.enter_context(Mats(self.enter_context(publisher(self.broker)), rate_hz=4))
        for bed in BEDS:
            self.mats.lay(bed, "supine")
        self.process = service.start(env=self.env)
        service.wait_until_ready()
        self.stays = {bed: self._admit(bed) for bed in BEDS}
        self._wait_until_well()
        (self.overdue,) = wait_for(lambda: self._turn_alerts("overdue"))
        service.api.post(f"/api/v1/alerts/{self.overdue['id']}/acknowledge").raise_for_status()
        self.due_on_our_clock_s = self._due_on_our_clock_s()

    def survive(self, fault):
        """Break something at a random moment while a patient turns, and check what follows."""
        began_s = time.monotonic()
        gaps = self._gaps()
        self.turns.append(next(self.sides))
        self.mats.lay("turning", self.turns[-1])
        self._chart()
        time.sleep(self.random.uniform(0, 2))
        self._check_records()
        verb, _, what = fault.partition(" ")
        getattr(self, f"_{verb}")(what)
        self._wait_until_well()
        self._check_records()
        self._check_history()
        if fault in ("restart redis", "restart broker", "kill everything"):
            assert self._gaps() > gaps, "the outage does not show as a gap"
        return time.monotonic() - began_s

    def _kill(self, stage):
        if stage == "everything":
            for process in [self.process, *self.process.children()]:
                process.kill()
            time.sleep(OUTAGE_S)
            self.process = self.service.start(env=self.env)
            return
        pid = self.pid_of(stage)
        os.kill(pid, 9)
        wait_for(lambda: self.pid_of(stage) not in (None, pid), 60, f"a new {stage} process")

    def _restart(self, name):
        server = getattr(self, {"database": "postgres"}.get(name, name))
        server.stop()
        self._chart()
        time.sleep(OUTAGE_S)
        server.start()

    def _fill(self, _):
        ballast = self.folder / "data" / "ballast"
        with suppress(OSError), ballast.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(65536))
        wait_for(lambda: not self._chart(), 60, "the full disk to refuse a write")
        self.turns.append(next(self.sides))
        wait_for(lambda: self._live_posture() == self.turns[-2])
        time.sleep(3)
        self.mats.lay("turning", self.turns[-1])
        time.sleep(3)
        ballast.unlink()

    def _step(self, how):
        self.clock_offset_s += 3 * 3600 if how == "clock forward" else -4 * 3600
        staged = self.folder / "clock.new"
        staged.write_text(f"{self.clock_offset_s:+d}")
        staged.replace(self.folder / "clock")
        time.sleep(3)

    def pid_of(self, stage):
        bus = RedisBus(self.redis.url)
        workers = [worker for worker in living_workers(bus) if worker.stage == stage]
        bus.close()
        return workers[0].pid if workers else None

    def _admit(self, bed):
        plan = {"turn_every_s": 2} if bed == "overdue" else {}
        body = {"patient": {"name": f"Simulated patient {bed}"}, "plan": plan}
        response = self.service.api.post(f"/api/v1/beds/{bed}/admit", json=body)
        return response.raise_for_status().json()["id"]

    def _chart(self):
        """Chart something. What the service accepts, it must keep; it may also say 503."""
        path = f"/api/v1/stays/{self.stays['waiting']}/charted"
        response = self.service.api.post(path, json={"kind": "skin_checked"})
        if response.status_code != 503:
            self.charted.append(response.raise_for_status().json()["id"])
        return response.is_success

    def _live_posture(self):
        return (self.service.get("beds/turning")["pose"] or {}).get("posture")

    def _wait_until_well(self):
        def is_well():
            try:
                seen = [(bed["status"], bed["posture"], bed["observed"]) for bed in self._beds()]
                is_ok = self.service.get("status")["ok"]
            except httpx2.HTTPError:
                return False
            lying = ("supine", "supine", self.turns[-1])
            return is_ok and seen == [("live", posture, True) for posture in lying]

        wait_for(is_well, 60, "every bed to be live and right again")

    def _beds(self):
        return self.service.items("beds")

    def _turn_alerts(self, bed):
        return [a for a in self.service.items("alerts", bed=bed) if a["kind"] != "no_signal"]

    def _gaps(self):
        return sum(bool(episode["gap"]) for episode in self.service.items("beds/waiting/episodes"))

    def _due_on_our_clock_s(self):
        due = seconds(self.service.get("beds/waiting")["turn_due_at"])
        return due - self.clock_offset_s

    def _check_records(self):
        """Whatever the service has once shown is still there, and there once."""
        service = self.service
        charted = [entry["id"] for entry in service.items("beds/waiting/charted")]
        assert sorted(charted) == sorted(self.charted)
        episodes = {
            episode["id"]: episode["posture"]
            for bed in BEDS
            for episode in service.items(f"beds/{bed}/episodes")
            if not episode["gap"]
        }
        assert self.episodes.items() <= episodes.items()
        alerts = {alert["id"] for alert in service.items("alerts")}
        assert self.alerts <= alerts
        self.episodes, self.alerts = episodes, alerts
        kept = [(alert["id"], alert["state"]) for alert in self._turn_alerts("overdue")]
        assert kept == [(self.overdue["id"], "acknowledged")]

    def _check_history(self):
        """Each turn is there in its order, and no clock has moved."""
        episodes = self.service.items("beds/turning/episodes")
        seen = (episode["posture"] for episode in episodes if not episode["gap"])
        assert [posture for posture, _ in itertools.groupby(seen)] == self.turns
        for earlier, later in itertools.pairwise(episodes):
            # Each begins as the last ends, but for the whole hours by which the clock was stepped.
            assert (
                abs(math.remainder(seconds(earlier["end"]) - seconds(later["start"]), 3600)) < 0.1
            )
            assert (earlier["posture"], earlier["gap"]) != (later["posture"], later["gap"])
        assert abs(self._due_on_our_clock_s() - self.due_on_our_clock_s) < 1
        assert self._turn_alerts("waiting") == self._turn_alerts("turning") == []
