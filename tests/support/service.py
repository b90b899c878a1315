"""The real `smartbed` command, run as a user would run it."""

import json
import os
import subprocess
import sys
from contextlib import AbstractContextManager, suppress

import httpx2
import psutil
import tomli_w
from websockets.sync.client import connect

from tests.support.waiting import free_port, wait_for

SMARTBED = [sys.executable, "-m", "smartbed_service"]


def smartbed(*arguments, **options):
    """Run a command to its end."""
    command = [*SMARTBED, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def mqtt_bed(bed, size="32x64", seen_from="above", format="json", **more):
    """A `[[beds]]` block."""
    return {
        "id": bed,
        "mat": {"size": size, "seen_from": seen_from},
        "source": {"type": "mqtt", "topic": f"smartbed/{bed}/frames", "format": format},
        **more,
    }


class Service(AbstractContextManager):
    """A settings file in `folder`, and the processes started on it, which end with the block."""

    def __init__(self, folder, **settings):
        self.folder = folder
        self.config = folder / "smartbed.toml"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = {**settings, "server": {"port": self.port, **settings.get("server", {})}}
        self.processes = []
        self.write_settings()
        self.token = self.new_token("tester", "admin")
        self.api = httpx2.Client(base_url=self.url, headers=self.headers, timeout=30)

    def __exit__(self, failure, *_):
        self.api.close()
        self.stop()
        if failure:
            print(self.log[-6000:], file=sys.stderr)

    @property
    def headers(self):
        return {"Authorization": f"Bearer {self.token}"}

    @property
    def log(self):
        return (self.folder / "service.log").read_text()

    def write_settings(self):
        self.config.write_text(tomli_w.dumps(self.settings))

    def new_token(self, name, role):
        made = smartbed("token", "create", name, "--role", role, "--config", self.config)
        assert made.returncode == 0, made.stderr
        return made.stdout.splitlines()[-1]

    def start(self, command="run", env=None):
        """Start `run` or one stage, without waiting for it."""
        with (self.folder / "service.log").open("ab") as log:
            process = psutil.Popen(
                [*SMARTBED, command, "--config", str(self.config)],
                stdout=log,
                stderr=log,
                env={**os.environ, **(env or {})},
            )
        self.processes.append(process)
        return process

    def is_ready(self):
        try:
            return self.api.get("/healthz").status_code == 200
        except httpx2.TransportError:
            return False

    def wait_until_ready(self):
        wait_for(self.is_ready, 90, "/healthz")

    def stop(self):
        for process in self.processes:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        for process in self.processes:
            process.wait(30)
        self.processes.clear()

    def get(self, path, **query):
        response = self.api.get(f"/api/v1/{path}", params=query)
        response.raise_for_status()
        return response.json()

    def items(self, path, **query):
        """Every page of a list."""
        page = self.get(path, **query)
        items = page["items"]
        while page["next"]:
            page = self.get(path, **query, cursor=page["next"])
            items += page["items"]
        return items

    def live(self):
        url = f"ws://127.0.0.1:{self.port}/api/v1/live"
        return connect(url, additional_headers=self.headers, max_queue=None)


def next_message(socket, wanted, most=5000):
    """The next message on a live socket that `wanted` accepts."""
    for _ in range(most):
        if wanted(message := json.loads(socket.recv(timeout=30))):
            return message
    raise AssertionError(f"none of {most} messages was the wanted one")
