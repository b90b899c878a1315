"""The fault run: break one part after another under a live ward, and check that nothing is lost."""

import itertools
import math
import random
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime

import httpx2
import psutil

from smartbed_core.bus.redis import RedisBus
from smartbed_core.stage import living_workers
from tests.support import breakages
from tests.support.mats import Mats, publisher
from tests.support.proxy import Proxy
from tests.support.servers import Mosquitto, Postgres, Redis
from tests.support.service import Service, mqtt_bed
from tests.support.waiting import wait_for
from tests.support.webhooks import Webhook

STALE_AFTER_S = 3
OUTAGE_S = STALE_AFTER_S + 2
STAGES = ("ingest", "infer", "care", "serve")
# A fault is a verb and a part. In "A + B", B comes while A lasts.
FAULTS = (
    *(f"{verb} {stage}" for verb in ("kill", "hang") for stage in STAGES),
    *(f"{verb} {part}" for verb in ("restart", "hang", "swallow") for part in ("redis", "broker")),
    "kill everything",
    "step forward",
    "step back",
    "restart redis + kill care",
    "restart broker + hang infer",
    "hang redis + restart broker",
    "restart receiver + kill care",
)
FAULTS_OF = {
    "postgresql": (
        *(f"{verb} database" for verb in ("restart", "hang", "swallow")),
        "restart database + kill everything",
        "restart database + restart redis",
        "restart database + restart receiver",
        "hang database + hang care",
        "swallow database + kill care",
        "swallow database + kill serve",
    ),
    "sqlite": (
        "fill disk",
        "lock database",
        "lock database + kill care",
        "lock database + kill everything",
        "lock database + restart broker",
    ),
}
_BLINDING = ("restart redis", "restart broker", "kill everything")
_CAUSES = {"redis": "bus_down", "broker": "broker_down"}

# `overdue` lies still with an acknowledged alert, `waiting` lies still with hours to go, `turning`
# is turned during each fault, and `falls` leaves the bed whenever nothing can be stored.
BEDS = ("overdue", "waiting", "turning", "falls")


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
        self.exit_delays_s = []

    def __enter__(self):
        with ExitStack() as stack:
            stack.push(self)
            self._start()
            stack.pop_all()
        return self

    def _start(self):
        self.env = breakages.stepped_clock(self.folder / "clock")
        self.hook = self.enter_context(Webhook())
        self.servers, self.proxies = {"receiver": self.hook}, {}
        self.redis, self.broker = self._serve("redis", Redis()), self._serve("broker", Mosquitto())
        if self.database == "postgresql":
            url = self._serve("database", Postgres()).new_database()
            store = {"database_url": self.proxies["database"].url(url)}
        else:
            self.enter_context(breakages.small_disk(self.folder / "data"))
            store = {}
        integrations = {
            "receivers": {"desk": self.hook.settings()},
            "heartbeat_url": self.hook.url,
            "heartbeat_every": "1s",
        }
        care = {"confirm_after": "1s", "stale_after": f"{STALE_AFTER_S}s", "silence_for": "12h"}
        self.service = service = self.enter_context(
            Service(
                self.folder,
                redis_url=self.proxies["redis"].url(self.redis.url),
                mqtt={"url": self.proxies["broker"].url(self.broker.url)},
                care=care,
                integrations=integrations,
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

    def _serve(self, name, server):
        self.servers[name] = self.enter_context(server)
        self.proxies[name] = self.enter_context(Proxy(server))
        return server

    def survive(self, fault):
        """Break something at a random moment while a patient turns, and check what follows."""
        began_s = time.monotonic()
        gaps, pages, exits = self._gaps(), len(self.hook.bodies), []
        self.pids = self.pids_now()
        self.turns.append(next(self.sides))
        self.mats.lay("turning", self.turns[-1])
        self._chart()
        time.sleep(self.random.uniform(0, 2))
        self._check_records()
        with ExitStack() as broken:
            for part in fault.split(" + "):
                verb, what = part.split()
                broken.enter_context(getattr(self, f"_{verb}")(what))
                if what in ("database", "disk"):
                    exits.append(self._leave_bed())
            time.sleep(OUTAGE_S if verb in ("restart", "swallow") else 2)
        self._wait_until_well()
        self._check_records()
        self._check_history()
        self._check_pages(exits)
        if fault in _BLINDING:
            assert self._gaps() > gaps, "the outage does not show as a gap"
        if fault in _BLINDING[:2]:
            calls = [b for b in self.hook.bodies[pages:] if b["alert"]["state"] == "active"]
            assert [call.get("cause") for call in calls] == [_CAUSES[what]]
        return time.monotonic() - began_s

    @contextmanager
    def _kill(self, stage):
        if stage == "everything":
            for process in [self.process, *self.process.children()]:
                process.kill()
            time.sleep(OUTAGE_S)
            self.process = self.service.start(env=self.env)
            self.service.wait_until_ready()
        else:
            psutil.Process(self.pids[stage]).kill()
            self._wait_until_replaced(stage)
        yield

    @contextmanager
    def _hang(self, part):
        server = self.servers.get(part)
        with breakages.suspended(server.process.pid if server else self.pids[part]):
            if not server:
                self._wait_until_heartbeat_stops()
                self._wait_until_replaced(part)
            yield
            if server:
                self._wait_until_heartbeat_stops()

    @contextmanager
    def _restart(self, name):
        with breakages.stopped(self.servers[name]):
            self._chart()
            yield

    def _swallow(self, name):
        return breakages.swallowed(self.proxies[name])

    def _lock(self, _):
        return breakages.locked(self.folder / "data" / "smartbed.db")

    @contextmanager
    def _fill(self, _):
        with breakages.filled(self.folder / "data"):
            wait_for(lambda: not self._chart(), 60, "the full disk to refuse a write")
            self.turns.append(next(self.sides))
            wait_for(lambda: self._live_posture() == self.turns[-2])
            time.sleep(3)
            self.mats.lay("turning", self.turns[-1])
            yield

    @contextmanager
    def _step(self, how):
        self.clock_offset_s += 3 * 3600 if how == "forward" else -4 * 3600
        staged = self.folder / "clock.new"
        staged.write_text(f"{self.clock_offset_s:+d}")
        staged.replace(self.folder / "clock")
        time.sleep(1)
        yield

    def pids_now(self):
        with closing(RedisBus(self.redis.url)) as bus:
            return {worker.stage: worker.pid for worker in living_workers(bus)}

    def _wait_until_replaced(self, stage):
        def is_replaced():
            pids = [process.pid for process in self.process.children()]
            return len(pids) == len(STAGES) and self.pids[stage] not in pids

        wait_for(is_replaced, 60, f"a new {stage} process")

    def _wait_until_heartbeat_stops(self):
        def has_stopped():
            before = self.hook.heartbeats
            time.sleep(3)
            return self.hook.heartbeats == before

        wait_for(has_stopped, 60, "the heartbeat to stop")

    def _leave_bed(self):
        """The id of the bed exit that the receiver is told of."""
        before, began_s = len(self.hook.bodies), time.monotonic()
        self.mats.lay("falls", "empty")
        [page] = wait_for(
            lambda: [b for b in self.hook.bodies[before:] if b["alert"]["kind"] == "bed_exit"][:1],
            what="the bed exit to reach the receiver",
        )
        self.exit_delays_s.append(time.monotonic() - began_s)
        # Delivery is at least once: a sender killed before it has noted the answer sends again.
        time.sleep(1)
        self.mats.lay("falls", "supine")
        return page["alert"]["id"]

    def _admit(self, bed):
        plan = {"overdue": {"turn_every_s": 2}, "falls": {"fall_risk": True}}.get(bed, {})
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
            lying = ("supine", "supine", self.turns[-1], "supine")
            return is_ok and seen == [("live", posture, True) for posture in lying]

        wait_for(is_well, 60, "every bed to be live and right again")
        beats = self.hook.heartbeats
        wait_for(lambda: self.hook.heartbeats > beats, 60, "the heartbeat")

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
        assert kept == [(self.overdue["id"], "acknowledged")], self._turn_alerts("overdue")

    def _check_pages(self, exits):
        """Each exit is in the record, and the receiver has been told of each alert once."""
        recorded = self.service.items("alerts", kind="bed_exit", state="active")
        assert set(exits) <= {alert["id"] for alert in recorded}
        for alert in recorded:
            self.service.api.post(f"/api/v1/alerts/{alert['id']}/resolve").raise_for_status()

        def raised():
            bodies = [body for body in self.hook.bodies if body["type"] == "alert.raised"]
            return Counter(each["id"] for b in bodies for each in b.get("alerts", [b["alert"]]))

        def is_all_sent():
            states = {delivery["state"] for delivery in self.service.items("deliveries")}
            return states == {"delivered"} and self.alerts <= raised().keys()

        wait_for(is_all_sent, 60, "every alert to be sent")
        doubled = {id_ for id_, count in raised().items() if count > 1}
        assert not doubled, [body for body in self.hook.bodies if body["alert"]["id"] in doubled]
        assert len({body["id"] for body in self.hook.bodies}) == len(self.hook.bodies)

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
        needless = self._turn_alerts("waiting") + self._turn_alerts("turning")
        assert not needless, needless
