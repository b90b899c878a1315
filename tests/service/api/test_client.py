"""A client's queue, with a connection that takes messages only when told to."""

import asyncio
import time

from smartbed_service.api.live.client import BEHIND_AFTER_S, DEADLINE_S, Client, View


class Connection:
    def __init__(self):
        self.sent = []
        self.open = asyncio.Event()

    async def send_text(self, data):
        await self.open.wait()
        self.sent.append(data)


def test_a_client_that_is_behind_gets_every_alert_first_and_each_beds_latest_pose():
    async def scenario():
        client, connection = Client(View(), "id"), Connection()
        sending = asyncio.create_task(client.send_forever(connection))
        client.offer_pose("a", "in flight", b"", time.monotonic())
        await asyncio.sleep(0)
        later = time.monotonic() + 2 * BEHIND_AFTER_S
        for number in range(1000):
            client.offer_pose("a", f"a {number}", b"", later)
            client.offer_pose("b", f"b {number}", b"", later)
            client.offer_alert(f"alert {number}")
        assert client.is_stalled(later + DEADLINE_S)
        connection.open.set()
        await asyncio.sleep(0)
        assert not client.is_stalled(later + 2 * DEADLINE_S)
        sending.cancel()
        return connection.sent

    alerts = [f"alert {number}" for number in range(1000)]
    assert asyncio.run(scenario()) == ["in flight", *alerts, "a 999", "b 999"]


def test_every_s_thins_a_fast_mat_and_keeps_a_jittery_one_whole():
    async def taken(times):
        client = Client(View(every_s=1), "id")
        return sum(client.takes_pose("a", at) for at in times)

    assert 10 <= asyncio.run(taken([n / 10 for n in range(100)])) <= 13
    assert asyncio.run(taken([n + 0.05 * (-1) ** n for n in range(1, 11)])) == 10
