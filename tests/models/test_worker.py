import threading

import numpy as np

from smartbed_core.bus import MemoryBus
from smartbed_core.settings import SettingsFile
from smartbed_core.settings.beds import MatSettings
from smartbed_core.stage import FRAMES, OBSERVATIONS, Stage
from smartbed_core.state_files import StateFiles
from smartbed_ingest.frames import frames_of_recording
from smartbed_models.occupancy import OccupancyState
from smartbed_models.worker import _Worker


def test_a_bed_that_another_worker_has_taken_is_inferred_no_further(tmp_path):
    (config := tmp_path / "smartbed.toml").write_text('model.provider = "cpu"')
    stage = Stage("infer", "infer", SettingsFile(config), MemoryBus(), threading.Event())
    assert stage.running()
    worker, held = _Worker(stage, StateFiles(OccupancyState)), stage.partitions
    chunk = np.zeros((4, 64, 32), np.float32), np.arange(4.0)
    mat = MatSettings(size="32x64", seen_from="above")
    stage.send(FRAMES, next(frames_of_recording([chunk], mat)))
    worker.step()  # The first batch is one frame, so two still wait.
    stage.partitions = frozenset()
    worker.step()
    stage.partitions = held
    assert len(stage.receive(OBSERVATIONS, 0)) == 1
