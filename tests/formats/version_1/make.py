"""Writes the files beside it. It runs only with the packages of commit d8b7419 on the path.

A short shift on simulated frames goes through that release's filter, model, rules and store. Its
API is then asked for everything, with the clock held at the shift's end.
"""

import gzip
import json
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np
import tomli_w
from smartbed_service.store.backfill import Backfill
from smartbed_service.store.database import database_url
from smartbed_service.store.passwords import hash_password
from starlette.testclient import TestClient

from smartbed_core.bus import MemoryBus
from smartbed_core.messages import Observation
from smartbed_core.pose import Posture
from smartbed_core.settings import SettingsFile, load_settings
from smartbed_core.settings.server import Role
from smartbed_core.stage import Stage
from smartbed_ingest.frames import frames_of_recording
from smartbed_models.reader import PoseReader
from smartbed_service.api.app import create_app
from smartbed_service.api.service import Service
from smartbed_service.care.records import ChartKind, Patient, PauseReason, Plan, Site
from smartbed_service.store import (
    admissions,
    alerts,
    backup,
    charting,
    credentials,
    my_patients,
    open_store,
    poses,
    users,
)
from smartbed_simulator.bed import SimulatedBed
from smartbed_simulator.script import Step

HERE = Path(__file__).parent
START, EVERY_S, MINUTES = 1_790_000_000.0, 20, 240
END = START + MINUTES * 60
SCRIPTS = {
    "a": [(60, "left"), (90, "supine"), (10, "right"), (75, "supine"), (9, "left")],
    "b": [(100, "supine"), (150, "empty")],
    "c": [(102, "empty"), (30, "supine"), (120, "left")],
    "d": [(50, "right"), (40, "empty"), (100, "supine"), (60, "right")],
    "e": [(250, "supine")],
    "f": [(70, "left"), (130, "supine"), (50, "empty")],
}
UNPLUGGED = {"e": (150, 999), "a": (20, 30)}
SETTINGS = {
    "care": {"stale_after": "60s"},
    "beds": [
        {
            "id": bed,
            "ward": "East" if bed < "d" else "West",
            "mat": {"size": "27x64" if bed == "d" else "32x64", "seen_from": "above"},
            "source": {"type": "mqtt", "topic": f"beds/{bed}"},
        }
        for bed in SCRIPTS
    ],
}


def observations(settings):
    reader = PoseReader(settings.model)
    for seed, bed in enumerate(settings.beds):
        steps = [Step(minutes * 60, Posture(name)) for minutes, name in SCRIPTS[bed.id]]
        times = np.arange(0, MINUTES * 60 + 1, EVERY_S, dtype=float)
        off, on = UNPLUGGED.get(bed.id, (0, 0))
        times = times[(times <= off * 60) | (times >= on * 60)]
        frames = SimulatedBed(steps, seed + 1, bed.mat.grid).at(times).frames
        for batch in frames_of_recording([(frames, times + START)], bed.mat, bed.id, 60):
            yield from map(Observation, (f.reading for f in batch), reader.read(batch))


def shift(store, settings):
    waiting = sorted(observations(settings), key=lambda seen: seen.reading.time)
    past = Backfill(store, settings, START)

    def at(minute, action, *arguments, **options):
        while waiting and waiting[0].reading.time <= START + minute * 60:
            past.observe([waiting.pop(0)])
        with past.acting(START + minute * 60, "Simulated nurse") as act:
            return action(act, *arguments, **options)

    def admit(minute, bed, number, **plan):
        patient = Patient(f"Simulated patient {number}", f"SIM-{number}")
        return at(minute, admissions.admit, bed, patient, Plan(**plan)).id

    def answer(act, action, stay_id, kind):
        return action(act, alerts.alerts(act.db, stay_id=stay_id, kind=kind).items[0].id)

    one = admit(0, "a", 1, wounds=(Site.SACRUM,), risk_scale="Braden", risk_score=11)
    two = admit(0, "b", 2, turn_every_s=4 * 3600)
    three = admit(5, "d", 3, fall_risk=True)
    four = admit(6, "e", 4)
    five = admit(7, "f", 5, forbidden=(Posture.LEFT,), notes="A note")
    at(25, charting.chart, one, ChartKind.TURNED, posture=Posture.LEFT)
    at(52, answer, charting.acknowledge, three, "bed_exit")
    at(54, answer, charting.resolve, three, "bed_exit")
    at(60, admissions.discharge, three)
    wrong = at(62, charting.chart, one, ChartKind.TURNED, posture=Posture.RIGHT, note="First")
    at(64, charting.correct, wrong.id, ChartKind.TURNED, posture=Posture.SUPINE)
    at(80, charting.pause, two, PauseReason.PROCEDURE, note="Dressing")
    at(90, charting.resume, two)
    at(110, admissions.transfer, two, "c")
    at(125, answer, charting.acknowledge, four, "prolonged_posture")
    at(170, charting.chart, four, ChartKind.TURNED, posture=Posture.LEFT)
    at(180, admissions.change_plan, two, Plan(turn_every_s=5400))
    at(199, charting.pause, five, PauseReason.IN_CHAIR)
    at(235, answer, charting.acknowledge, two, "prolonged_posture")
    at(MINUTES, charting.chart, one, ChartKind.SKIN_CHECKED)
    with store.writing() as db:
        poses.drop_poses(db, END - 12 * 60, 100_000)
        user = users.add(db, "Simulated nurse", Role.NURSE, hash_password("correct horse battery"))
        my_patients.mark(db, user.id, "b", two)
        return credentials.issue(db, credentials.Kind.TOKEN, "reader", Role.ADMIN)[1]


def answers(config, store, token):
    stage = Stage("serve", "serve", SettingsFile(config), MemoryBus(), None)
    app = create_app(Service(stage, store))
    client = TestClient(app, "http://127.0.0.1:8000", headers={"Authorization": f"Bearer {token}"})
    found = {}

    def get(path):
        found[path] = client.get(path).raise_for_status().json()
        return found[path]

    for path in ("beds", "handovers", "report", "users"):
        get(f"/api/v1/{path}")
    for alert in get("/api/v1/alerts")["items"]:
        get(f"/api/v1/alerts/{alert['id']}/history")
    for stay in get("/api/v1/stays")["items"]:
        for path in ("", "/episodes", "/charted", "/pauses", "/frames", "/handover"):
            get(f"/api/v1/stays/{stay['id']}{path}")
    for kind in ("Patient", "Device", "Observation", "Procedure", "Flag"):
        get(f"/fhir/{kind}?_count=200")
    return found


def main():
    with tempfile.TemporaryDirectory() as name, patch.object(time, "time", lambda: END):
        folder = Path(name)
        (config := folder / "smartbed.toml").write_text(tomli_w.dumps(SETTINGS))
        settings = load_settings(config)
        with closing(open_store(settings)) as store:
            token = shift(store, settings)
            asked = {"time": END, "token": token, "answers": answers(config, store, token)}
        url = database_url(settings)
        backup.back_up(url, folder / "backup.db")
        with closing(sqlite3.connect(url.database)) as db:
            db.execute("VACUUM")
        for file, data in (
            ("smartbed.db", Path(url.database).read_bytes()),
            ("backup.db", (folder / "backup.db").read_bytes()),
            ("answers.json", json.dumps(asked).encode()),
        ):
            (HERE / f"{file}.gz").write_bytes(gzip.compress(data, mtime=0))
        (HERE / "smartbed.toml").write_text(config.read_text())


if __name__ == "__main__":
    main()
