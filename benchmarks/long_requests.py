"""Whether long requests cost poses or delay a bed exit, in the single process of `smartbed run`.

    python -m benchmarks.long_requests

Simulated mats send over MQTT, and each bed has had a patient for a year, who moved every half
hour. Four clients repeat one request, while patients at risk of falling leave their beds in turn.
"""

import json
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import typer

from smartbed_core.pose import Posture
from smartbed_core.settings import Settings, load_settings
from smartbed_service.actions import admissions
from smartbed_service.actions.transaction import staff_transaction
from smartbed_service.care.records import Episode, Patient, new_id
from smartbed_service.store import open_store, tables
from smartbed_service.store.rows import add
from tests.support.mats import Mats, publisher
from tests.support.servers import Mosquitto
from tests.support.service import Service, mqtt_bed
from tests.support.waiting import wait_for
from tests.support.webhooks import Webhook

DAY_S = 86400
EPISODE_S = 1800
CLIENTS = 4
RATE_HZ = 4


def write_a_year(settings: Settings) -> str:
    """It gives one of the stays."""
    start, end = time.time() - 365 * DAY_S, time.time() - DAY_S
    postures = [Posture.SUPINE, Posture.LEFT, Posture.RIGHT]
    with closing(open_store(settings)) as store:
        for bed in settings.beds_by_id:
            with staff_transaction(store, settings, None, "Nurse", now=start) as act:
                stay = admissions.admit(act, bed, Patient("Simulated patient"))
            with staff_transaction(store, settings, None, "Nurse", now=end) as act:
                admissions.discharge(act, stay.id)
            times = enumerate(range(int(start) + 1, int(end) - EPISODE_S, EPISODE_S))
            episodes = [
                Episode(new_id(), stay.id, bed, postures[number % 3], at, at + EPISODE_S)
                for number, at in times
            ]
            with store.writing() as db:
                db.execute(tables.episodes.delete().where(tables.episodes.c.stay_id == stay.id))
                add(db, tables.episodes, episodes)
    return stay.id


def measure(service: Service, mats: Mats, hook: Webhook, beds: list[str], path: str | None) -> str:
    """Each of `beds` has one exit while the clients ask for `path`."""
    stop, counts, delays_s = threading.Event(), Counter[str](), []

    def ask() -> None:
        while path and not stop.is_set():
            service.api.get(path, timeout=600).raise_for_status()
            counts["answers"] += 1

    def watch() -> None:
        with service.live() as socket:
            while not stop.is_set():
                counts["poses"] += json.loads(socket.recv())["type"] == "pose"

    with ThreadPoolExecutor(CLIENTS + 1) as pool:
        began_s, sent = time.monotonic(), mats.sent
        jobs = [pool.submit(watch), *(pool.submit(ask) for _ in range(CLIENTS))]
        time.sleep(2)
        for bed in beds:
            left_s = time.monotonic()
            mats.lay(bed, "empty")
            wait_for(lambda bed=bed: (bed, "raised") in hook.changes(), 120)
            delays_s.append(time.monotonic() - left_s)
            mats.lay(bed, "supine")
            time.sleep(0.37)  # Out of step with the mats.
        stop.set()
        sent, took_s = mats.sent - sent, time.monotonic() - began_s
    for job in jobs:
        job.result()
    return (
        f"an exit takes {mean(delays_s):.2f} s (at most {max(delays_s):.2f}); "
        f"{counts['poses']} poses for {sent} frames in {took_s:.0f} s; {counts['answers']} answers"
    )


def main(exits: int = 5) -> None:
    """Print a line for each kind of request."""
    year_ago = f"{datetime.now(UTC) - timedelta(days=365):%FT%TZ}"
    week_ago = f"{datetime.now(UTC) - timedelta(days=6.9):%FT%TZ}"
    paths = {
        "no requests": None,
        "year-long reports": f"/api/v1/report?from={year_ago}",
        "a year's episodes as CSV": "/api/v1/stays/{stay}/episodes.csv",
        "a week's handovers": f"/api/v1/handovers?from={week_ago}",
    }
    beds = [f"bed-{number}" for number in range(exits * len(paths))]
    with ExitStack() as stack:
        broker, hook = stack.enter_context(Mosquitto()), stack.enter_context(Webhook())
        service = stack.enter_context(
            Service(
                Path(stack.enter_context(TemporaryDirectory())),
                beds=[mqtt_bed(bed) for bed in beds],
                mqtt={"url": broker.url},
                care={"confirm_after": "2s"},
                integrations={"receivers": {"desk": hook.settings(min_priority="high")}},
            )
        )
        stay = write_a_year(load_settings(service.config))
        mats = stack.enter_context(Mats(stack.enter_context(publisher(broker)), RATE_HZ))
        service.start()
        service.wait_until_ready()
        for bed in beds:
            mats.lay(bed, "supine")
            body = {"patient": {"name": "Simulated patient"}, "plan": {"fall_risk": True}}
            service.api.post(f"/api/v1/beds/{bed}/admit", json=body).raise_for_status()
        wait_for(lambda: {bed["posture"] for bed in service.items("beds")} == {"supine"})
        for number, (name, path) in enumerate(paths.items()):
            theirs = beds[number * exits :][:exits]
            print(
                f"{name}: {measure(service, mats, hook, theirs, path and path.format(stay=stay))}"
            )
        lost = re.findall(
            r"(?m)^smartbed_(?:frames_dropped|observations_stale)_total.* (\S+)$",
            service.api.get("/metrics").text,
        )
        print(f"frames dropped or stale: {sum(map(float, lost)):.0f}")


if __name__ == "__main__":
    typer.run(main)
