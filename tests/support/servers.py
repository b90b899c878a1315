"""Private Redis, Mosquitto and PostgreSQL servers that can be stopped and started again."""

import getpass
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest

from tests.support.waiting import free_port, is_listening, wait_for

TOOLS = Path(__file__).parents[2] / ".tools" / "bin"
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0


def unavailable(reason):
    """Skip the test, or fail it in CI, where nothing may be missing."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    """A program's path. Debian keeps some servers off an ordinary user's PATH."""
    folders = [TOOLS, os.environ["PATH"], "/usr/sbin", *Path("/usr/lib/postgresql").glob("*/bin")]
    path = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    return path or unavailable(f"{name} is not installed")


def dynamic_security_plugin():
    """Debian keeps it in another folder than Mosquitto's own image does."""
    found = Path("/usr/lib").glob("*/mosquitto_dynamic_security.so")
    return next(found, None) or unavailable("Mosquitto's dynamic security plugin is not installed")


class Server:
    """A server on a loopback port of its own. As a context manager it starts and cleans up."""

    user = None
    stop_signal = signal.SIGKILL

    def __init__(self):
        self.port = free_port()
        self.process = None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="smartbed-server-"))
        self.prepare()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        """Write what the server needs into its folder."""

    def is_ready(self):
        return is_listening(self.port)

    def start(self):
        log_path = self.folder / "log"
        with log_path.open("ab") as log:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, stdout=log, stderr=log, user=self.user
            )
        wait_for(lambda: self.process.poll() is not None or self.is_ready(), 60)
        assert self.process.poll() is None, log_path.read_text()

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()


class Redis(Server):
    """It saves nothing, so it restarts empty."""

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [program("redis-server"), "--bind", "127.0.0.1", f"--port {self.port}", "--save", ""]


class Mosquitto(Server):
    """`config` holds the lines that follow the listener's."""

    def __init__(self, config="allow_anonymous true"):
        super().__init__()
        self.config = config

    @property
    def url(self):
        return f"mqtt://127.0.0.1:{self.port}"

    def prepare(self):
        (self.folder / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\nset_tcp_nodelay true\n"
            f"listener {self.port} 127.0.0.1\n{self.config}\n"
        )

    def command(self):
        return [program("mosquitto"), "-c", "mosquitto.conf"]


class Postgres(Server):
    """Stopping it is a crash: it recovers from its log when started again."""

    user = "nobody" if IS_ROOT else None  # PostgreSQL refuses to run as root.
    stop_signal = signal.SIGQUIT

    def __init__(self, *options):
        super().__init__()
        self.options = options

    def prepare(self):
        if self.user:
            shutil.chown(self.folder, self.user)
        subprocess.run(
            [program("initdb"), "-D", "data", "-U", "smartbed", "-A", "trust", "-E", "UTF8", "-N"],
            cwd=self.folder,
            user=self.user,
            check=True,
            capture_output=True,
        )

    def command(self):
        return [
            program("postgres"),
            "-D",
            "data",
            "-p",
            str(self.port),
            "-h",
            "127.0.0.1",
            "-k",
            "",
            *self.options,
        ]

    def is_ready(self):
        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        """The URL of a new, empty database."""
        name = f"ward_{uuid.uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://smartbed@127.0.0.1:{self.port}/{database}"
