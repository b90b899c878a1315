"""Who is told what, on a clock that the test moves."""

import random
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smartbed_core.settings.integrations import Route
from smartbed_service.care.records import Change, Priority
from smartbed_service.store import alerts
from smartbed_service.workers.delivery.routing import Past, Step, step_for
from tests.service.integrations.site import Site, event_of, new_alert

T0 = 1_900_000_000.0
MEDIUM = {"priority": Priority.MEDIUM}
IGNORED_TURN = [
    (0, "raised"),
    (15, "priority_changed", MEDIUM),
    (30, "escalated"),
    (40, "resolved"),
]
ANSWERED_TURN = [(0, "raised"), (2, "acknowledged"), (17, "silence_over"), (19, "resolved")]


def told(site, route, story, bed="icu-1"):
    """(minute, change) of each delivery that goes out, as a story plays minute by minute."""
    (_, sync), alert = site.queue(**route), new_alert(bed, at=T0)
    sync.catch_up(site.settings, T0)
    changes = {minute: rest for minute, *rest in story}
    for minute in sorted({*changes, *(minute + 5 for minute in changes), 60}):
        now = T0 + 60 * minute
        if minute in changes:
            change, *fields = changes[minute]
            alert = site.record(alert, change, at=now, **(fields[0] if fields else {}))
        sync.catch_up(site.settings, now)
    sync.catch_up(site.settings, now)
    with site.store.reading() as db:
        history = {event.seq: event.change for event in alerts.alert_events(db, 0)}
    return [
        (round((d.queued_at - T0) / 60), "unacknowledged" if d.was_held else history[d.event])
        for d in site.deliveries()
        if d.state == "pending"
    ]


@pytest.mark.parametrize(
    ("route", "story", "expected"),
    [
        ({}, ANSWERED_TURN, ANSWERED_TURN),
        ({"follow_up": False}, ANSWERED_TURN, [(0, "raised"), (17, "silence_over")]),
        ({"wards": ["East"]}, IGNORED_TURN, []),
        ({"min_priority": "high"}, IGNORED_TURN, []),
        (
            {"min_priority": "medium"},
            IGNORED_TURN,
            [(15, "priority_changed"), (30, "escalated"), (40, "resolved")],
        ),
        ({"escalation": True}, IGNORED_TURN, [(30, "escalated"), (40, "resolved")]),
        ({"escalation": True}, ANSWERED_TURN, []),
        (
            {"escalation": True, "follow_up": False},
            [(0, "raised"), (20, "acknowledged"), (30, "escalated")],
            [(30, "escalated")],
        ),
        ({"unacknowledged_for": "5m"}, ANSWERED_TURN, []),
        (
            {"unacknowledged_for": "5m"},
            [(0, "raised"), (3, "priority_changed", MEDIUM), (9, "resolved")],
            [(5, "unacknowledged"), (9, "resolved")],
        ),
        (
            {"unacknowledged_for": "5m", "follow_up": False},
            [(0, "raised"), (6, "acknowledged"), (21, "silence_over")],
            [(5, "unacknowledged"), (26, "unacknowledged")],
        ),
        (
            {"wards": ["East"], "follow_up": False},
            [(0, "raised"), (3, "moved", {"bed": "east-1"})],
            [(3, "moved")],
        ),
        (
            {"wards": ["ICU"], "unacknowledged_for": "5m"},
            [(0, "raised"), (3, "moved", {"bed": "east-1"})],
            [],
        ),
    ],
)
def test_a_receiver_is_told_what_its_route_says(site, route, story, expected):
    assert told(site, route, story) == expected


@settings(max_examples=200)
@given(st.sampled_from(Change), st.sampled_from(Priority), st.booleans(), st.booleans())
def test_the_default_route_gets_everything_and_another_ward_nothing(change, priority, held, pages):
    event = event_of(new_alert(priority=priority), change)
    assert step_for(Route(), None, event, Past()) is Step.SEND
    elsewhere = Route(
        wards=["East"], follow_up=not pages, unacknowledged_for="1m" if held else None
    )
    assert step_for(elsewhere, "ICU", event, Past(held=held)) is Step.SKIP


def test_a_new_receiver_gets_what_rings_now_and_not_the_history(site):
    site.record(site.record(new_alert("icu-1")), "resolved")
    site.record(site.record(new_alert("icu-2")), "acknowledged")
    ringing = site.record(site.record(new_alert("east-1")), "escalated")
    site.queue()[1].catch_up(site.settings, time.time())
    assert [delivery.alert_id for delivery in site.deliveries()] == [ringing.id]


def test_a_receiver_that_was_away_for_a_month_is_not_paged_for_it(site):
    (_, sync), month_ago = site.queue(), time.time() - 30 * 86400
    sync.catch_up(site.settings, month_ago)
    site.record(site.record(new_alert("icu-1"), at=month_ago), "resolved", at=month_ago + 60)
    still_open = site.record(new_alert("icu-2"), at=month_ago)
    sync.catch_up(site.settings, time.time())
    assert [delivery.alert_id for delivery in site.deliveries()] == [still_open.id]


def test_a_held_alert_is_released_although_the_clock_is_stepped_back(site):
    _, sync = site.queue(unacknowledged_for="5m")
    sync.catch_up(site.settings, T0)
    site.record(new_alert(), at=T0)
    sync.catch_up(site.settings, T0)
    for _ in range(2):
        sync.catch_up(site.settings, T0 - 3600)
    assert [delivery.state for delivery in site.deliveries()] == ["pending"]


_CHANGES = ["priority_changed", "escalated", "acknowledged", "silence_over", "resolved", "reopened"]
_ROUTES = [{}, {"follow_up": False}, {"min_priority": "medium"}, {"unacknowledged_for": "5m"}]


@pytest.mark.parametrize("seed", range(12))
def test_an_outage_of_the_database_changes_no_message(tmp_path, seed):
    """It lasts for a random part of a random story. Either of two processes may see it end."""
    chance = random.Random(seed)
    events = [event_of(new_alert(at=T0), "raised", T0)]
    for step in range(1, 8):
        change = chance.choice(_CHANGES)
        fields = MEDIUM if change == "priority_changed" else {}
        events.append(event_of(events[-1].alert, change, T0 + 200 * step, **fields))

    def sent(folder, outage):
        folder.mkdir()
        messages, unstored = [], []
        with Site(folder) as site:
            route = _ROUTES[seed % len(_ROUTES)]
            (queue, sync), (_, other) = site.queue(**route), site.queue("two", **route)
            sync.catch_up(site.settings, T0)
            for step, event in enumerate([*events, None]):
                now = T0 + 200 * step
                unstored += [event] if event else []
                if step in outage:
                    queue.add([event], {}, site.settings, now)
                    queue.release(now)
                else:
                    site.store_events(unstored)
                    unstored = []
                    for each in chance.sample([sync, other], 2):
                        each.catch_up(site.settings, now)
                while entries := queue.next_message(now, lambda _: True):
                    messages.append((step, entries[0].delivery.id))
                    queue.record([entries[0].delivered(now)])
            sync.catch_up(site.settings, now)
            saved = {delivery.id for delivery in site.deliveries() if delivery.state == "delivered"}
        assert saved == {id_ for _, id_ in messages}
        return messages

    outage = range(*sorted(chance.sample(range(len(events) + 1), 2)))
    assert sent(tmp_path / "outage", outage) == sent(tmp_path / "well", ())
