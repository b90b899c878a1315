"""`smartbed run` in an empty folder, with a real broker."""

import os
import re
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.support.service import SMARTBED
from tests.support.waiting import free_port, is_listening, wait_for


@pytest.fixture
def ward(tmp_path, mosquitto):
    """Its `start` runs another command there until the test ends."""
    port, folder, log = free_port(), tmp_path / "empty", tmp_path / "log"
    folder.mkdir()
    variables = {
        "SMARTBED_SERVER__PORT": str(port),
        "SMARTBED_MQTT__URL": mosquitto.url,
        "SMARTBED_CARE__CONFIRM_AFTER": "1s",
        "SMARTBED_CARE__TURN_PRESETS": '["3s", "2h"]',
        "SMARTBED_CARE__TIME_ZONE": "UTC",
    }
    with ExitStack() as stack, log.open("w") as output:

        def start(*command):
            place = {"cwd": folder, "env": os.environ | variables, "stderr": output}
            process = stack.enter_context(subprocess.Popen([*SMARTBED, *command], **place))
            stack.callback(process.terminate)

        start("run")
        link = wait_for(lambda: re.search(r"http\S+/sign-in/setup\S+", log.read_text()), 90)[0]
        wait_for(lambda: is_listening(port))
        yield SimpleNamespace(url=f"http://127.0.0.1:{port}", link=link, folder=folder, start=start)
        print(log.read_text())
