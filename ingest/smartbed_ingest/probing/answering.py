"""Answering the Mats page's questions, in threads that the beds' frames never wait for."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from smartbed_core.errors import BusError, SmartbedError
from smartbed_core.messages import decode, encode
from smartbed_core.probes import ANSWERS, QUESTIONS, Answer, Question, Report, Search, Sender, Start
from smartbed_core.settings.beds import BedSettings, mqtt_place, serial_place
from smartbed_core.settings.sources import SerialSource
from smartbed_core.stage import Stage
from smartbed_ingest.probing.lying import Estimate
from smartbed_ingest.sources.inbox import Arrival

if TYPE_CHECKING:
    from smartbed_ingest.probing.probe import Probe

log = logging.getLogger(__name__)

_WAIT_S = 0.5
_LISTEN_AFRESH_S = 30.0
_MOST_PROBES = 8
_MOST_TOPICS = 50


class Prober:
    """One ingest worker's probes. It imports their libraries only when it is first asked."""

    def __init__(self, stage: Stage, load_model: Callable[[], Estimate]) -> None:
        self._stage = stage
        self._load_model = load_model
        self._probes: dict[str, Probe] = {}
        """It is replaced and never changed, so that any thread may read it."""
        self._checks: deque[tuple[BedSettings, bool]] = deque()
        self._ending = threading.Event()
        self._thread = threading.Thread(target=self._run, name="prober", daemon=True)
        self._thread.start()

    def overhear(self, arrivals: Iterable[Arrival]) -> list[tuple[BedSettings, bool]]:
        """Show the probes what their mats have sent, since a port cannot be opened twice.

        It gives the mats whose checks have just ended, and whether each passed.
        """
        for probe in self._probes.values():
            for arrival in arrivals:
                if arrival.bed == probe.mat:
                    probe.overhear(arrival.message)
        return [self._checks.popleft() for _ in range(len(self._checks))]

    def close(self) -> None:
        """End every probe."""
        self._ending.set()
        self._keep(lambda _: False)

    def _run(self) -> None:
        while not self._ending.is_set():
            try:
                self._listen_until_silent()
            except Exception as error:  # Without this thread, no probe would let go of its port.
                if not isinstance(error, BusError):
                    log.exception("A question from the Mats page could not be answered")
                self._keep(self._is_needed)
                self._ending.wait(_WAIT_S)

    def _listen_until_silent(self) -> None:
        """A subscription whose server has vanished is only silent, so silence renews it."""
        with closing(self._stage.bus.listener(QUESTIONS)) as listener:
            asked_s = time.monotonic()
            while not self._ending.is_set() and time.monotonic() - asked_s < _LISTEN_AFRESH_S:
                for data in listener.receive(_WAIT_S):
                    asked_s = time.monotonic()
                    self._take(decode(data, Question))
                self._keep(self._is_needed)

    def _take(self, question: Question) -> None:
        wanted = question.wanted
        if isinstance(wanted, Search):
            threading.Thread(target=self._search, args=(question.id, wanted), daemon=True).start()
        elif isinstance(wanted, Start):
            self._answer(Answer(question.id, self._start(wanted)))
        else:
            probe = self._probes.get(wanted.probe)
            self._answer(Answer(question.id, probe.look() if probe else None))

    def _start(self, start: Start) -> Report | None:
        from smartbed_ingest.probing.probe import Probe

        settings = self._stage.settings
        guesses = [BedSettings.model_validate(block) for block in start.guesses]
        if known := settings.mats_by_id.get(start.mat or ""):
            guesses = [known]
        # Only the worker on the right machine can open a port, so each tries.
        if not guesses or not (
            isinstance(guesses[0].source, SerialSource) or self._stage.owns(guesses[0].id)
        ):
            return None
        self._keep(lambda probe: probe.bed.place != guesses[0].place)
        if len(self._probes) >= _MOST_PROBES:
            advice = f"{_MOST_PROBES} mats are being looked at already. Close one of those pages."
            return Report(start.mat, advice, has_failed=True)
        probe = Probe(start, guesses, settings, self._load_model, self._checks.append)
        self._probes = self._probes | {start.probe: probe}
        return probe.look()

    def _is_needed(self, probe: "Probe") -> bool:
        """A new mat's probe ends once the mat is added, so as to let go of its port."""
        return probe.is_watched and (bool(probe.mat) or probe.bed.place not in self._places())

    def _keep(self, wanted: Callable[["Probe"], bool]) -> None:
        before = self._probes
        self._probes = kept = {id_: probe for id_, probe in before.items() if wanted(probe)}
        for id_ in before.keys() - kept.keys():
            before[id_].stop()

    def _search(self, id_: str, search: Search) -> None:
        from smartbed_ingest.probing.senders import heard_topics, serial_ports

        taken, answer = self._places(), Answer(id_)
        ports = serial_ports().items()
        answer.senders = [
            Sender("serial", *each) for each in ports if serial_place(each[0]) not in taken
        ]
        try:
            if self._stage.owns(id_):
                heard = heard_topics(self._stage.settings.mqtt, search.listen_s).most_common()
                answer.senders += [
                    Sender("mqtt", topic, f"{count / search.listen_s:.1f} messages a second")
                    for topic, count in heard
                    if mqtt_place(topic) not in taken
                ][:_MOST_TOPICS]
        except SmartbedError as error:
            answer.problems = [str(error)]
        with suppress(BusError):
            self._answer(answer)

    def _places(self) -> set[str]:
        return {mat.place for mat in self._stage.settings.mats_by_id.values()}

    def _answer(self, answer: Answer) -> None:
        self._stage.bus.broadcast(ANSWERS, encode(answer))
