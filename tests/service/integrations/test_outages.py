"""A fault of the service makes one page that names it, and stops the heartbeat."""

import json
from contextlib import ExitStack

import pytest

from smartbed_core.messages import WorkerStatus
from smartbed_core.stage import living_workers
from smartbed_service.workers import heartbeat
from smartbed_service.workers.delivery import grouping
from smartbed_service.workers.delivery.notice import notice_of
from tests.service.integrations.site import Site, event_of, new_alert, wait_until_following
from tests.support.service import mqtt_bed
from tests.support.stages import running_stage
from tests.support.waiting import wait_for

T0 = 1_900_000_000.0
STAGES = ("ingest", "infer", "care", "serve")


def others_running(site, stack):
    def work(stage):
        while stage.running():
            stage.count("observations")
            stage.announce()
            stage.stop.wait(0.1)

    return {
        kind: stack.enter_context(running_stage(kind, work, site.config, site.bus))
        for kind in STAGES
    }


def lost_signal(bed, at=None, priority="low"):
    return event_of(new_alert(bed, priority, at=at, kind="no_signal"), "raised", at)


def test_a_broker_outage_under_300_beds_is_one_page_from_two_processes(tmp_path, hook):
    beds = [mqtt_bed(f"b{number:03}", ward=f"W{number % 2}") for number in range(300)]
    with Site(tmp_path, beds=beds) as site, ExitStack() as stack:
        site.configure(receivers={"desk": hook.settings()})
        others_running(site, stack)["ingest"].status.details["broker"] = "it cannot be reached"
        for name in "ab":
            wait_until_following(stack.enter_context(site.worker(name)))
        wait_for(lambda: sum(len(w.claims) == 8 for w in living_workers(site.bus)) == 2)
        raised = [lost_signal(bed["id"]) for bed in beds]
        site.store_events(raised)
        wait_for(lambda: hook.bodies)
        site.store_events([event_of(event.alert, "resolved") for event in raised])
        wait_for(lambda: [d.state for d in site.deliveries()] == ["delivered"] * 600)
    page, all_clear = hook.bodies
    assert (page["type"], page["cause"]) == ("alert.raised", "broker_down")
    assert "MQTT broker" in page["alert"]["detail"]
    assert "300 beds lost their signal: b000, b001" in page["alert"]["detail"]
    assert {each["id"] for each in page["alerts"]} == {event.alert.id for event in raised}
    assert (all_clear["type"], all_clear["alerts"]) == ("alert.resolved", page["alerts"])


def pages(site, queue, now):
    found = []
    while entries := queue.next_message(now, lambda _: True):
        queue.record([entry.delivered(now) for entry in entries])
        found.append(notice_of(entries, site.settings, with_patient=False))
    return found


@pytest.mark.parametrize(
    ("count", "outage", "titles"),
    [
        (2, None, ["No signal, bed icu-1", "No signal, bed icu-2"]),
        (3, None, ["No signal, 3 beds"]),
        (2, "infer_down", ["No signal, 2 beds"]),
    ],
)
def test_lost_signals_are_gathered_and_hold_up_no_other_alert(site, count, outage, titles):
    queue, _ = site.queue()
    queue.outage = outage
    for second, bed in enumerate(list(site.settings.beds_by_id)[:count]):
        queue.add([lost_signal(bed, T0 + second)], {}, site.settings, T0 + second)
    queue.add([event_of(new_alert(kind="bed_exit"), "raised")], {}, site.settings, T0 + count)
    assert [page.title for page in pages(site, queue, T0 + count)] == ["Bed exit, bed icu-1"]
    later = pages(site, queue, T0 + count + grouping.QUIET_S)
    assert [page.title for page in later] == titles
    assert ("Pose estimation has stopped" in later[0].text) == bool(outage)


@pytest.mark.parametrize(
    ("beds", "titles", "words"),
    [
        ("aaa", ["No signal, bed a"] * 3, "Turn."),
        ("abac", ["No signal, 3 beds"], "3 beds lost their signal: a, b, c."),
    ],
)
def test_a_bed_that_lost_its_signal_again_while_the_receiver_was_down_counts_once(
    site, beds, titles, words
):
    queue, _ = site.queue()
    queue.add([lost_signal(bed, T0) for bed in beds], {}, site.settings, T0)
    sent = pages(site, queue, T0 + 60)
    assert [page.title for page in sent] == titles
    assert words in sent[0].text


def test_a_steady_trickle_is_not_gathered_for_ever_and_takes_the_highest_priority(site):
    queue, _ = site.queue()
    for second in range(17):
        event = lost_signal(f"b{second}", T0 + second, "medium" if second == 9 else "low")
        queue.add([event], {}, site.settings, T0 + second)
    [page] = pages(site, queue, T0 + 16)
    assert (page.priority, len(json.loads(page.json)["alerts"])) == ("medium", 17)


def test_the_heartbeat_comes_only_while_the_whole_path_works(site, hook, caplog, monkeypatch):
    monkeypatch.setattr(heartbeat, "_QUIET_AT_START_S", 0)
    site.configure(heartbeat_url=hook.url, heartbeat_every="50ms")
    with ExitStack() as stack:
        ingest = others_running(site, stack)["ingest"].status
        stack.enter_context(site.worker())
        wait_for(lambda: hook.heartbeats)
        caplog.clear()
        ingest.ready = False
        wait_for(lambda: "heartbeat has stopped: ingest is down" in caplog.text)
        before = hook.heartbeats
        ingest.ready, ingest.details["broker"] = True, "lost"
        wait_for(lambda: "heartbeat has stopped: broker is down" in caplog.text)
        assert hook.heartbeats == before
        ingest.details["broker"] = "ok"
        wait_for(lambda: hook.heartbeats > before)


@pytest.mark.parametrize(
    ("stages", "details", "observations", "trouble"),
    [
        (STAGES, {}, 1, None),
        ((), {}, 1, "bus is down"),
        (STAGES[:3], {}, 1, "serve is down"),
        (STAGES, {"database": "silent"}, 1, "the database is failing"),
        (STAGES, {"receivers": "failing: desk"}, 1, "a receiver is failing"),
        (STAGES, {}, 0, "no mat is heard"),
    ],
)
def test_each_break_in_the_path_stops_the_heartbeat(site, stages, details, observations, trouble):
    beat = heartbeat.Heartbeat("https://switch.example/ping", site.settings)
    for count in (0, observations):
        counters = {"observations": count}
        workers = [WorkerStatus(kind, kind, counters=counters, details=details) for kind in stages]
        beat.review(workers or None, site.settings)
    assert beat.troubles[:1] == [trouble] * bool(trouble)
