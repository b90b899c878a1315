"""A message finds its ward by its bed's name, so it must have the name that the bed has now."""

from contextlib import closing
from datetime import timedelta

import pytest

from smartbed_core.settings.beds import Bed
from smartbed_core.settings.integrations import Route
from smartbed_service.actions import mats, registry
from smartbed_service.workers.delivery.notice import notice_of
from smartbed_service.workers.delivery.queueing import DeliveryQueue
from smartbed_service.workers.delivery.syncing import QueueSync
from tests.service.care.scenes import MIN, START, Scene


@pytest.mark.parametrize("then", ["receiver is new", "not routed", "held", "failed"])
def test_an_alert_that_waits_goes_out_under_its_beds_new_name(tmp_path, then):
    route = Route(unacknowledged_for=timedelta(minutes=1), wards=("Elm",), min_priority="high")
    with (
        closing(Scene(f"sqlite:///{tmp_path / 'ward.db'}")) as scene,
        closing(DeliveryQueue("pager", route, tmp_path / "spool.db")) as queue,
    ):
        sync = QueueSync(scene.store, queue)

        def due(after_s=0):
            scene.wait(after_s)
            sync.catch_up(scene.settings, START + scene.t)
            return queue.next_message(START + scene.t, lambda _: True)

        def fail(entries):
            queue.record([entry.failed("it is down", START + scene.t, 3600) for entry in entries])

        scene.do(registry.add_bed, Bed(id="old", ward="Elm"))
        scene.do(mats.place_mat, "old", "a")
        scene.admit("old", fall_risk=True)
        if then != "receiver is new":
            due()
        scene.lie("supine", 2 * MIN)
        scene.get_up(10)
        if then in ("held", "failed"):
            assert not due()
        if then == "failed":
            fail(due(2 * MIN))
        scene.do(registry.change_bed, "old", Bed(id="new", ward="Elm"))

        for _ in range(2):
            entries = due(2 * MIN)
            notice = notice_of(entries, scene.settings, with_patient=False)
            assert (notice.bed, notice.wards_by_bed) == ("new", {"new": "Elm"})
            fail(entries)
