import os
import resource
from contextlib import ExitStack

from smartbed_core.mqtt import connected_client
from smartbed_core.settings.ingest import MqttSettings
from tests.support.servers import Mosquitto


def test_a_process_with_over_1024_open_files_can_still_publish():
    with Mosquitto() as broker, ExitStack() as stack:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        for _ in range(1024):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        with connected_client(MqttSettings(url=broker.url), "test") as client:
            sent = client.publish("alerts", b"{}", qos=1)
            sent.wait_for_publish(10)
            assert sent.is_published()
