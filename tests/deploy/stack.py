"""The services of docker-compose.yml as plain processes, since tests have no Docker engine.

Each service gets a folder for a root, with copies of just what it mounts. Paths are moved under
that root, and each address to a free port on this machine. All else is as Compose would have it.
"""

import getpass
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.support.servers import dynamic_security_plugin, program
from tests.support.service import SMARTBED
from tests.support.waiting import free_port

ROOT = Path(__file__).parents[2]
_PORTS = ("1883", "6379", "8000", "8443", "8883")
_PLUGIN = "/usr/lib/mosquitto_dynamic_security.so"
_PATH = re.compile(r"(?<![\w/])/(?=secrets|etc/|mosquitto/|var/lib/smartbed|tmp\b)")


def compose_config(*options):
    command = [program("docker-compose"), *options, "config", "--format", "json"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def image_variables():
    runtime = (ROOT / "Dockerfile").read_text().split(" AS runtime")[1].split("\nFROM ")[0]
    return dict(re.findall(r"(SMARTBED_\w+)=(\S+)", runtime)) | {"SMARTBED_SERVER__PORT": "8000"}


class Stack(ExitStack):
    def __init__(self, folder, database_url):
        super().__init__()
        self.folder = folder
        self.services = compose_config()["services"]
        self.ports = {port: free_port() for port in _PORTS}
        self.volumes = folder / "prepare" / "secrets"
        self._database_url = database_url

    def prepare(self):
        self._mount("prepare")
        return self.run("prepare", *self.services["prepare"]["command"])

    def start(self, name):
        self._mount(name)
        command = self._command(name, self.services[name]["command"])
        if name == "redis":
            command += ["--bind", "127.0.0.1"]
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, **self._place(name))
        self.enter_context(process)
        self.callback(process.kill)

    def run(self, name, *command):
        """As `docker compose exec` would."""
        options = {"capture_output": True, "text": True, **self._place(name)}
        return subprocess.run(self._command(name, command), check=False, **options)

    def is_healthy(self, name):
        test = self.services[name].get("healthcheck", {}).get("test")
        kind, *command = test or ["CMD", "sh", "/opt/deploy/healthcheck"]
        command = ["sh", "-c", *command] if kind == "CMD-SHELL" else command
        return self.run(name, *command).returncode == 0

    def logs(self):
        return "\n".join(f"{path.name}:\n{path.read_text()}" for path in self.folder.glob("*.log"))

    def _mount(self, name):
        root = self.folder / name
        for path in ("tmp", "var/lib/smartbed"):
            (root / path).mkdir(parents=True, exist_ok=True)
        made_by_prepare = {
            volume["source"]: self.folder / "prepare" / volume["target"][1:]
            for volume in self.services["prepare"]["volumes"]
            if volume["type"] == "volume"
        }
        for volume in self.services[name]["volumes"]:
            target = root / volume["target"][1:]
            if volume["type"] == "bind":
                self._copy(name, Path(volume["source"]), target)
            elif name == "prepare":
                target.mkdir(parents=True, exist_ok=True)
            elif volume["source"] in made_by_prepare and not volume.get("read_only"):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.symlink_to(made_by_prepare[volume["source"]])
            elif volume["source"] in made_by_prepare:
                self._copy(name, made_by_prepare[volume["source"]], target)

    def _copy(self, name, source, target):
        if source.is_dir():
            for path in source.iterdir():
                self._copy(name, path, target / path.name)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.suffix not in (".conf", ".env", ".toml") and source.name != "Caddyfile":
            shutil.copy(source, target)
            return
        text = self._moved(name, source.read_text()).replace("\ttls ", "\tbind 127.0.0.1\n\ttls ")
        if source.name == "mosquitto.conf":
            text = text.replace(_PLUGIN, str(dynamic_security_plugin()))
            text = f"user {getpass.getuser()}\n{text}"
        target.write_text(text)

    def _moved(self, name, text):
        text = _PATH.sub(f"{self.folder / name}/", text).replace(
            "/opt/deploy", str(ROOT / "deploy")
        )
        text = re.sub(r"postgresql://smartbed:\w+@postgres:5432/smartbed", self._database_url, text)
        text = re.sub(r"\b(mosquitto|redis|serve)(?=:\d)|0\.0\.0\.0", "127.0.0.1", text)
        return re.sub(rf"\b({'|'.join(_PORTS)})\b", lambda port: str(self.ports[port[0]]), text)

    def _command(self, name, command):
        first, *rest = (self._moved(name, str(part)) for part in command)
        ours = {"smartbed": SMARTBED, "python": [sys.executable]}
        return [*(ours.get(first) or [program(first)]), *rest]

    def _place(self, name):
        service = self.services[name]
        variables = image_variables() if service["image"].startswith("smartbed:") else {}
        variables |= service.get("environment", {})
        moved = {key: self._moved(name, value) for key, value in variables.items()}
        return {"env": os.environ | moved, "cwd": self.folder / name / "var/lib/smartbed"}
