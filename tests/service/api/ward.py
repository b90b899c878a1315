"""The real API and care worker in threads, fed with poses in place of ingest and inference."""

import itertools
import json
import re
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import httpx2
import numpy as np
import tomli_w
from sqlalchemy import update
from websockets.sync.client import connect

from smartbed_core import probes
from smartbed_core.bus import open_bus
from smartbed_core.mat import GRID_32X64
from smartbed_core.messages import Observation, Reading, decode, encode
from smartbed_core.pose import Pose, Posture
from smartbed_core.settings import load_settings
from smartbed_core.settings.server import Role
from smartbed_core.sites import SITES
from smartbed_core.stage import OBSERVATIONS
from smartbed_service.api import server
from smartbed_service.cli import ingest_stage
from smartbed_service.store.people import credentials, tables, users
from smartbed_service.store.people.passwords import hash_password
from smartbed_service.workers import integrations
from smartbed_service.workers.care import worker as care_worker
from tests.support.databases import ready_store
from tests.support.service import mqtt_bed
from tests.support.stages import running_stage
from tests.support.waiting import free_port, wait_for

PASSWORD = "correct horse battery"
PASSWORD_HASH = hash_password(PASSWORD)
HTML = {"Accept": "text/html"}
QUICK_CARE = {"confirm_after": "300ms", "stale_after": "30s"}

_FRAME_EVERY_S = 0.1
_ROWS = [4, 9, 11, 11, 20, 20, 28, 28, 30, 30, 44, 44, 58, 58]
_COLUMNS = [16, 16, 22, 10, 24, 8, 24, 8, 19, 13, 19, 13, 19, 13]
_KEYPOINTS = np.array([_COLUMNS, _ROWS, [0.9] * 14], np.float32).T.copy()


def observation(bed, posture, seq=0, loaded=(), down_cells=0, untrusted=None, **details):
    values = np.zeros(GRID_32X64.shape, np.float32)
    if posture != "empty":
        values[2:60, 9:24] = np.random.default_rng(seq).uniform(80, 120, (58, 15))
    reading = Reading(bed, seq, time.time(), GRID_32X64, values, interval_s=_FRAME_EVERY_S)
    reading.untrusted = untrusted
    pose = Pose(Posture(posture), 0.99, _KEYPOINTS + np.float32([0, down_cells, 0]), **details)
    if posture not in ("empty", "unknown"):
        pose.set_sites(np.float16([(0, 0, 0, site in loaded) for site in SITES]))
    return Observation(reading, pose)


class Ward(ExitStack):
    """Beds a, b and c in the East ward and d in the West. `lying` says what their mats sense.

    With `reads_mats`, ingest is the real one, for its probes. Its frames go nowhere.
    """

    def __init__(self, folder, stages=("care", "infer", "ingest"), reads_mats=False, **settings):
        super().__init__()
        self.port = settings.get("server", {}).get("port") or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.config = folder / "smartbed.toml"
        self.table = {
            "beds": [mqtt_bed(bed, ward="West" if bed == "d" else "East") for bed in "abcd"],
            **settings,
            "care": QUICK_CARE | settings.get("care", {}),
            "server": {"port": self.port, **settings.get("server", {})},
        }
        self.write_settings()
        self.settings = load_settings(self.config)
        self.lying = {}
        self.faults = {}
        self.details = defaultdict(dict)
        self.stages = {}
        self._first_stages = stages
        self._ingest = ingest_stage.run if reads_mats else _read_no_mats
        self._running = {}

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.push(super().__enter__())
            self.store = self.enter_context(closing(ready_store(self.settings)))
            self.bus = self.enter_context(closing(open_bus(self.settings)))
            self.stranger = self.client()
            self.viewer, self.nurse, self.admin = (self.client(self.token(role)) for role in Role)
            for stage in ("serve", *self._first_stages):
                self.start(stage)
            self.callback(self._stop_all_at_once)
            wait_for(lambda: self.is_ready() or (not self._first_stages and self.answers()))
            on_failure.pop_all()
        return self

    def write_settings(self):
        self.config.write_text(tomli_w.dumps(self.table))

    def start(self, kind):
        mains = {"serve": server.run, "care": care_worker.run, "infer": self._infer}
        mains |= {"integrations": integrations.run, "ingest": self._ingest}
        stack = self._running[kind] = self.enter_context(ExitStack())
        self.stages[kind] = stack.enter_context(
            running_stage(kind, mains[kind], self.config, self.bus)
        )

    def stop(self, kind):
        self._running.pop(kind).close()

    def answers(self):
        try:
            return self.stranger.get("/healthz").status_code
        except httpx2.TransportError:
            return None

    def is_ready(self):
        return self.answers() == 200

    def token(self, role, name=None):
        with self.store.writing() as db:
            return credentials.issue(db, credentials.Kind.TOKEN, name or f"{role} token", role)[1]

    def client(self, token=None, **headers):
        if token:
            headers["Authorization"] = f"Bearer {token}"
        client = httpx2.Client(base_url=self.url, headers=headers, timeout=30, verify=False)
        self.callback(client.close)
        return client

    def add_user(self, name, role="nurse", wards=None):
        with self.store.writing() as db:
            return users.add(db, name, Role(role), PASSWORD_HASH, wards=wards)

    def user_path(self, name):
        [user] = [user for user in self.get("users")["items"] if user["name"] == name]
        return f"/api/v1/users/{user['id']}"

    def signed_in(self, name, role="nurse", wards=None):
        """The browser of a new user."""
        self.add_user(name, role, wards)
        return self.sign_in_again(self.client(), name)

    def sign_in_again(self, browser, name):
        browser.cookies.clear()
        assert sign_in(browser, name).status_code == 303
        browser.headers["X-CSRF-Token"] = csrf_token(browser.get("/account"))
        return browser

    def leave_idle(self, name):
        """A user's sessions have had no use for an hour."""
        self.get("audit")  # It writes the uses that are waiting.
        theirs = update(tables.credentials).where(tables.credentials.c.name == name)
        with self.store.writing() as db:
            db.execute(theirs.values(last_used_at=time.time() - 3600))

    def socket(self, client, path="/api/v1/live", **options):
        """A WebSocket with this client's token or cookies."""
        headers = {"Cookie": "; ".join(f"{k}={v}" for k, v in client.cookies.items())}
        if "Authorization" in client.headers:
            headers = {"Authorization": client.headers["Authorization"]}
        options = {"max_queue": None, "additional_headers": headers, "open_timeout": 30} | options
        return connect(f"ws://127.0.0.1:{self.port}{path}", **options)

    def get(self, path, **query):
        return ok(self.admin.get(f"/api/v1/{path}", params=query))

    def post(self, path, **body):
        return ok(self.nurse.post(f"/api/v1/{path}", json=body or None))

    def admit(self, bed, name="Test patient", **plan):
        return self.post(f"beds/{bed}/admit", patient={"name": name}, plan=plan)

    def lie(self, bed, posture):
        self.lying[bed] = posture
        wait_for(lambda: self.get(f"beds/{bed}")["posture"] == posture, what=f"{bed}: {posture}")

    def vanish(self, bed):
        """The load goes for longer than `exit_after`, so that no later frame is a new exit."""
        self.lie(bed, "empty")
        until = datetime.now(UTC) + 2 * self.settings.care.exit_after
        wait_for(lambda: datetime.fromisoformat(self.get(f"beds/{bed}")["pose"]["time"]) > until)

    def open_alert(self, bed, kind):
        query = {"bed": bed, "kind": kind, "state": ["active", "acknowledged"]}
        return wait_for(lambda: self.get("alerts", **query)["items"], what=kind)[0]

    def _infer(self, stage):
        stage.status.details["provider"] = "CPUExecutionProvider"
        for seq in itertools.count():
            if not stage.running():
                return
            if lying := dict(self.lying):
                seen = [observation(bed, lying[bed], seq, **self.details[bed]) for bed in lying]
                for each in seen:
                    each.reading.faults = self.faults.get(each.reading.bed, ())
                stage.send(OBSERVATIONS, seen)
            stage.stop.wait(_FRAME_EVERY_S)

    def _stop_all_at_once(self):
        for stage in self.stages.values():
            stage.stop.set()


def _read_no_mats(stage):
    """It opens nothing, whatever a probe names."""
    reports = {}
    with closing(stage.bus.nearby.listener(probes.QUESTIONS)) as listener:
        while stage.running():
            for data in listener.receive(0.2):
                question = decode(data, probes.Question)
                if isinstance(wanted := question.wanted, probes.Start):
                    reports[wanted.probe] = probes.Report(wanted.mat, "No mat is read here.")
                answer = probes.Answer(question.id, reports.get(getattr(wanted, "probe", None)))
                stage.bus.broadcast(probes.ANSWERS, encode(answer))


def ok(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def csrf_token(page):
    return re.search(r'name="csrf_token" value="(\w+)"', page.text)[1]


def sign_in(browser, name, password=PASSWORD, **fields):
    token = csrf_token(browser.get("/sign-in"))
    form = {"name": name, "password": password, "csrf_token": token, **fields}
    return browser.post("/sign-in", data=form)


def messages(socket, within_s=30):
    """Each text message in turn, out of its batch if it is in one."""
    deadline = time.monotonic() + within_s
    while True:
        if isinstance(data := socket.recv(deadline - time.monotonic()), str):
            message = json.loads(data)
            yield from message if isinstance(message, list) else [message]
        assert time.monotonic() < deadline, "the wanted message did not come"


def first(stream, **fields):
    return next(message for message in stream if fields.items() <= message.items())
