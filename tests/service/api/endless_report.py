"""A stand-in for a report that takes too long. It is apart, so that a process can import it."""

import os
import time


def ward_report(_db, settings, **_):
    (settings.data_dir / "pid.new").write_text(str(os.getpid()))
    (settings.data_dir / "pid.new").rename(settings.data_dir / "pid")
    time.sleep(600)
