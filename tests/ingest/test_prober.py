import threading
from contextlib import closing

from smartbed_core.bus import MemoryBus
from smartbed_core.probes import QUESTIONS, Look, ask
from smartbed_core.settings import SettingsFile
from smartbed_core.stage import Stage
from smartbed_ingest.probing.answering import Prober
from tests.support.waiting import wait_for


def test_a_question_that_cannot_be_read_does_not_end_the_answers(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("smartbed_core.probes._PATIENCE_S", 0.1)
    monkeypatch.setattr("smartbed_ingest.probing.answering._WAIT_S", 0.02)
    (config := tmp_path / "smartbed.toml").write_text("")
    bus = MemoryBus()
    stage = Stage("ingest", "ingest", SettingsFile(config), bus, threading.Event())
    with closing(Prober(stage, load_model=None)):
        wait_for(lambda: bus.broadcast(QUESTIONS, b"?") or caplog.records, 5)
        wait_for(lambda: ask(bus, Look("none"), workers=1), 5)
