"""A real care worker in a thread, with mats that send to it."""

import threading
import time
from contextlib import ExitStack, closing, contextmanager
from itertools import count

from smartbed_core.errors import BusError
from smartbed_core.messages import decode
from smartbed_core.packing import Packer
from smartbed_core.settings import load_settings
from smartbed_core.stage import OBSERVATIONS
from smartbed_service.actions import board
from smartbed_service.actions.transaction import staff_transaction
from smartbed_service.live import LIVE_TOPIC, Live
from smartbed_service.store import alerts, history
from smartbed_service.workers.care import worker
from tests.service.care.scenes import observation
from tests.support.databases import ready_store
from tests.support.stages import running_stage
from tests.support.waiting import wait_for

QUICK = {"turn_every": "1h", "confirm_after": "0.4s", "relief_after": "1h", "stale_after": "30s"}


class LiveWard(ExitStack):
    """`postures` says what each bed's mat sends, 20 times a second."""

    def __init__(self, folder, database_url, bus, beds="a", **care):
        super().__init__()
        self.config, self.bus, self.postures = folder / "ward.toml", bus, {}
        self._head = f'database_url = "{database_url}"\n[care]\n' + "".join(
            f'{key} = "{value}"\n' for key, value in (QUICK | care).items()
        )
        self.set_beds(beds)
        self.store = self.enter_context(closing(ready_store(self.settings)))
        self.heard = Live()
        self._listener = self.enter_context(closing(bus.listener(LIVE_TOPIC)))
        self._stop = threading.Event()
        mats = threading.Thread(target=self._send_frames)
        mats.start()
        self.callback(mats.join)
        self.callback(self._stop.set)

    def set_beds(self, beds):
        self.config.write_text(
            self._head
            + "".join(
                f'[[beds]]\nid = "{bed}"\nmat = {{ size = "32x64", seen_from = "above" }}\n'
                f'source = {{ type = "mqtt", topic = "beds/{bed}" }}\n'
                for bed in beds
            )
        )
        self.settings = load_settings(self.config)

    @contextmanager
    def worker(self, name="care", bus=None):
        with running_stage("care", worker.run, self.config, bus or self.bus, name) as stage:
            wait_for(lambda: "database" in stage.status.details)
            yield stage

    def send(self, *observations):
        self.bus.send(OBSERVATIONS.name, OBSERVATIONS.entries(observations, Packer()))

    def hear(self):
        for data in self._listener.receive(0):
            news = decode(data, Live)
            self.heard.poses += news.poses
            self.heard.alerts += news.alerts
            self.heard.beds += news.beds
        return self.heard

    def heard_of(self, kind, change):
        events = self.hear().alerts
        return [e.alert for e in events if e.alert.kind == kind and e.change == change]

    def read(self, query, *arguments, **options):
        with self.store.reading() as db:
            return query(db, *arguments, **options)

    def do(self, action, *arguments, bus=None, **options):
        with staff_transaction(self.store, self.settings, bus, "Nurse") as act:
            return action(act, *arguments, **options)

    def state(self, bed="a"):
        return self.read(board.bed_state, self.settings, bed)

    def episodes(self, bed="a"):
        """From the first frame on."""
        found = self.read(history.episodes, self.state(bed).stay.id).items
        return found[1:] if found and found[0].gap == "no_signal" else found

    def alerts(self, kind, bed="a"):
        return self.read(alerts.alerts, bed=bed, kind=kind).items

    def lie(self, posture, bed="a"):
        """Have a mat send a posture, and wait until the store shows it as confirmed."""
        self.postures[bed] = posture
        wait_for(lambda: (now := self.state(bed)).observed and now.posture == posture)
        return self.state(bed)

    def _send_frames(self):
        for seq in count():
            if self._stop.wait(0.05):
                return
            frames = [
                observation(posture, time.time(), bed, seq, interval_s=0.05)
                for bed, posture in tuple(self.postures.items())
            ]
            try:
                self.send(*frames)
            except BusError:
                continue
