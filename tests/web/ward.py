"""A real service with simulated mats and a made-up past, for a browser to look at."""

import json
import re
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np
import paho.mqtt.client as mqtt

from smartbed_core.messages import Observation, Reading
from smartbed_core.pose import Posture
from smartbed_core.settings import SettingsFile
from smartbed_service.actions import admissions, charting
from smartbed_service.actions.board import current_stay_id
from smartbed_service.care.records import ChartKind, Patient, Plan
from smartbed_service.cli.demo.simulated_mats import play
from smartbed_service.workers.care.backfill import Backfill
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.script import Step
from smartbed_simulator.true_poses import true_poses
from tests.support.databases import ready_store
from tests.support.servers import Mosquitto
from tests.support.service import Service, mqtt_bed

PASSWORD = "a long enough password"
MARKUP_NAME = "<script>alert(1)</script><img src=x>"
PAST_S = 4 * 3600
SAMPLE_EVERY_S = 60
UNPLUGGED_SAMPLES = 5

HIGH_HZ, MEDIUM_HZ = 880, 660
NOTE_PITCHES = """
    window.pitches = [];
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (at) {
        pitches.push(this.frequency.value);
        start.call(this, at);
    };"""
# A driven browser counts every script as a tap, so the audio is held back by hand.
BLOCK_SOUND = """
    window.AudioContext = class extends AudioContext {
        constructor() { super(); this.suspend(); }
    };"""


@dataclass
class Occupant:
    """`past` is (minutes, posture) up to now, and the last posture goes on."""

    past: list[tuple[float, Posture]]
    name: str | None = None
    plan: Plan = field(default_factory=Plan)
    ward: str = "North"
    plugged_in: bool = True

    def script(self):
        """The bed is empty before that: time with no frames would be charged to the patient."""
        steps = [Step(60 * minutes, posture) for minutes, posture in self.past]
        return [Step(PAST_S - sum(step.duration_s for step in steps), Posture.EMPTY), *steps]


class Ward:
    def __init__(self, service, occupants):
        self.service = service
        self.url = service.url
        self.settings = SettingsFile(service.config).current
        self.occupants = occupants
        self.bodies = {
            bed: SimulatedBed(occupant.script(), seed)
            for seed, (bed, occupant) in enumerate(occupants.items(), 1)
        }
        self.frames = {bed: body.frames(1, PAST_S) for bed, body in self.bodies.items()}

    def lay(self, bed, posture):
        """From now on the bed's mat shows this posture."""
        self.frames[bed] = SimulatedBed([Step(60, posture)], seed=1).frames(1)

    def post(self, path, **body):
        return self.service.api.post(f"/api/v1/{path}", json=body).raise_for_status().json()

    def write_past(self):
        """The simulator's true poses stand in for the model's, which would take longer."""
        now = time.time()
        past = sorted(self._observations(now), key=lambda seen: seen.reading.time)
        care = self.settings.care.model_copy(update={"stale_after": timedelta(minutes=2)})
        settings = self.settings.model_copy(update={"care": care})
        named = {bed: o for bed, o in self.occupants.items() if o.name}
        with closing(ready_store(settings)) as store:
            backfill = Backfill(store, settings, past[0].reading.time)
            with backfill.staff_transaction(past[0].reading.time, "nurse") as act:
                for bed, occupant in named.items():
                    admissions.admit(act, bed, Patient(occupant.name, f"R-{bed}"), occupant.plan)
            backfill.observe([seen for seen in past if seen.reading.time < now - 1200])
            with backfill.staff_transaction(now - 1200, "nurse") as act:
                stay_id = current_stay_id(act.db, settings, next(iter(named)))
                charting.chart(act, stay_id, ChartKind.TURNED, posture=Posture.LEFT)
            backfill.observe([seen for seen in past if seen.reading.time >= now - 1200])
            backfill.finish(now)

    def _observations(self, now):
        times_s = np.arange(0, PAST_S + 1, SAMPLE_EVERY_S, dtype=float)
        for bed, body in self.bodies.items():
            clip, grid = body.at(times_s), self.settings.beds_by_id[bed].mat.grid
            heard = times_s if self.occupants[bed].plugged_in else times_s[:-UNPLUGGED_SAMPLES]
            for seq, (time_s, pose) in enumerate(zip(heard, true_poses(clip), strict=False)):
                at = float(now - PAST_S + time_s)
                yield Observation(
                    Reading(bed, seq, at, grid, clip.frames[seq], SAMPLE_EVERY_S), pose
                )

    def send_frames(self, client, rate_hz, stop):
        def latest(bed):
            while True:
                yield next(self.frames[bed])

        beds = [bed for bed in self.settings.beds if self.occupants[bed.id].plugged_in]
        mats = [(bed, latest(bed.id)) for bed in beds]
        play(mats, rate_hz, lambda bed, data: client.publish(f"smartbed/{bed}/frames", data), stop)


@contextmanager
def running_ward(folder, occupants, rate_hz=2, **settings):
    """It has a user for each role, named after the role."""
    beds = [mqtt_bed(bed, format="binary", ward=o.ward) for bed, o in occupants.items()]
    with ExitStack() as stack:
        broker = stack.enter_context(Mosquitto())
        service = Service(folder, beds=beds, mqtt={"url": broker.url}, simulated=True, **settings)
        ward = Ward(stack.enter_context(service), occupants)
        ward.write_past()
        service.start()

        client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
        stack.callback(client.loop_stop)
        stack.callback(client.disconnect)
        stop = threading.Event()
        mats = threading.Thread(target=ward.send_frames, args=(client, rate_hz, stop))
        mats.start()
        stack.callback(mats.join)
        stack.callback(stop.set)

        service.wait_until_ready()
        for role in ("viewer", "nurse", "admin"):
            ward.post("users", name=role, role=role, password=PASSWORD)
        yield ward


def sign_in(page, name):
    page.goto("/")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_selector("body[data-link=live] .card")
    return page


def sign_out(page):
    page.get_by_role("button", name="Account: ").click()
    press(page, "Sign out")


def visit(page, path):
    """Open a page, and wait until it has all that it will show."""
    page.goto(path)
    page.wait_for_selector("body[data-link=live]")
    if path.partition("?")[0] == "/":
        page.wait_for_selector(".card")
    if path.startswith("/beds/"):
        page.wait_for_selector("#timeline .plot", state="attached")
    return page


def card(page, bed):
    return page.locator(f".card[data-bed='{bed}']")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def save(page, button):
    """Send the dialog of a page that then loads again."""
    with page.expect_event("load"):
        press(page.get_by_role("dialog"), button)
    page.wait_for_selector("body[data-link=live]")


def rewrite_messages(page, rewrite):
    """Let `rewrite` change each live message in place, for states that are slow to bring about."""

    def relay(socket):
        def pass_on(data):
            if isinstance(data, str):
                messages = json.loads(data)
                for message in messages:
                    rewrite(message)
                data = json.dumps(messages)
            socket.send(data)

        socket.connect_to_server().on_message(pass_on)

    page.route_web_socket(re.compile("/live"), relay)
