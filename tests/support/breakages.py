"""Ways to break a running service. Each lasts for a `with` block."""

import os
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.servers import IS_ROOT, unavailable


@contextmanager
def stopped(server):
    server.stop()
    try:
        yield
    finally:
        server.start()


@contextmanager
def suspended(pid):
    """SIGSTOP of a process and its children. Whatever has been killed meanwhile stays dead."""
    parent = psutil.Process(pid)
    parent.suspend()
    family = [parent, *parent.children(recursive=True)]
    try:
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        yield
    finally:
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.resume()


@contextmanager
def swallowed(proxy):
    proxy.swallow()
    try:
        yield
    finally:
        proxy.mend()


@contextmanager
def locked(sqlite_file):
    with closing(sqlite3.connect(sqlite_file, timeout=30)) as db:
        db.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def small_disk(folder):
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder]
    if not IS_ROOT or subprocess.run(mount, capture_output=True, check=False).returncode:
        unavailable("mounting a small disk to fill needs root")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(small_folder):
    ballast = small_folder / "ballast"
    with suppress(OSError), ballast.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(65536))
    try:
        yield
    finally:
        ballast.unlink()


def stepped_clock(file):
    """Variables that make a process's wall clock follow the offset in `file`."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    file.write_text("+0")
    paths = [str(Path(__file__).with_name("stepped_clock")), os.environ.get("PYTHONPATH")]
    return {
        "LD_PRELOAD": str(library or unavailable("libfaketime is not installed")),
        "FAKETIME_TIMESTAMP_FILE": str(file),
        "FAKETIME_CACHE_DURATION": "1",
        "DONT_FAKE_MONOTONIC": "1",
        "NO_FAKE_STAT": "1",
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
    }
