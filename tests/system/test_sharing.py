"""Two of every stage share the beds over Redis and PostgreSQL, and take over from each other."""

import json
from collections import defaultdict
from contextlib import closing
from datetime import datetime

from smartbed_core.bus.redis import RedisBus
from smartbed_core.stage import PARTITIONS, PIPELINE_STAGES, living_workers
from tests.support.mats import Mats, publisher
from tests.support.service import Service, mqtt_bed
from tests.support.waiting import free_port, wait_for

BEDS = [f"bed-{number}" for number in range(8)]
# Silence for this long is a gap. None may show, so every takeover is quicker.
CARE = {"confirm_after": "1s", "stale_after": "10s"}


def shares(bus, stage):
    return [len(worker.claims) for worker in living_workers(bus) if worker.stage == stage]


def watch_until_all_lie(live, posture, times):
    waiting = set(BEDS)
    while waiting:
        if (message := json.loads(live.recv(timeout=30)))["type"] == "pose":
            times[message["bed"]].append(datetime.fromisoformat(message["time"]))
            if message["posture"] == posture:
                waiting.discard(message["bed"])


def test_workers_share_the_beds_and_take_over(tmp_path, mosquitto, redis_server, postgres):
    with (
        Service(
            tmp_path,
            redis_url=redis_server.url,
            database_url=postgres.new_database(),
            mqtt={"url": mosquitto.url},
            care=CARE,
            beds=[mqtt_bed(bed) for bed in BEDS],
        ) as service,
        closing(RedisBus(redis_server.url)) as bus,
        publisher(mosquitto) as publish,
        Mats(publish, rate_hz=4) as mats,
    ):
        other_port = free_port()
        doomed = [service.start(stage) for stage in PIPELINE_STAGES]
        doomed.append(service.start("serve", {"SMARTBED_SERVER__PORT": str(other_port)}))
        for stage in (*PIPELINE_STAGES, "serve"):
            service.start(stage)
        halves = [PARTITIONS // 2] * 2
        wait_for(lambda: all(shares(bus, stage) == halves for stage in PIPELINE_STAGES), 90)
        service.wait_until_ready()

        def all_are_confirmed(posture):
            return all(bed["posture"] == posture for bed in service.items("beds"))

        times = defaultdict(list)
        with service.live() as live:
            for bed in BEDS:
                mats.lay(bed, "supine")
            watch_until_all_lie(live, "supine", times)
            wait_for(lambda: all_are_confirmed("supine"))
            wait_for(
                lambda: all(
                    worker.counters.get("frames_received")
                    or worker.counters.get("frames_inferred")
                    or worker.counters.get("observations")
                    for worker in living_workers(bus)
                    if worker.stage in PIPELINE_STAGES
                ),
                what="every worker to have done some of the work",
            )
            wait_for(lambda: len(shares(bus, "serve")) == 2)
            elsewhere = service.api.get(f"http://127.0.0.1:{other_port}/api/v1/beds").json()
            assert [bed["posture"] for bed in elsewhere["items"]] == ["supine"] * len(BEDS)

            for process in doomed:
                process.kill()
            for bed in BEDS:
                mats.lay(bed, "left")
            watch_until_all_lie(live, "left", times)

        wait_for(lambda: all_are_confirmed("left"))
        for bed in BEDS:
            assert times[bed] == sorted(set(times[bed]))
            episodes = [episode["posture"] for episode in service.items(f"beds/{bed}/episodes")]
            assert episodes[episodes.index("supine") :] == ["supine", "left"]
