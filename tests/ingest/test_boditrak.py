import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.waiting import wait_for


class DataPort(HTTPServer):
    """A stand-in, built from a description of the device. It holds two old frames at first."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.source = {"type": "boditrak", "url": f"http://127.0.0.1:{self.server_port}/api"}
        self.source |= {"poll_every": "30ms"}
        self.sensors = [{"rows": 64, "columns": 32, "units": "mmHg"}]
        self.frames = []
        self.garbage = None
        self.measure(99, 99)

    def measure(self, *levels):
        for level in levels:
            number = len(self.frames) + 1
            time = f"2001-01-01 00:00:00.{number:03}"
            self.frames.append({"id": number, "time": time, "readings": [[level] * 2048]})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        frames = list(self.server.frames)
        answer = {"sensors": self.server.sensors, "frames": frames[-1:]}
        if self.path != "/api":
            answer = frames[int(self.path.removeprefix("/api/frames?after=")) :]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.garbage or json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def dataport():
    with DataPort() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def test_only_new_frames_are_taken_each_once(dataport, ingest):
    ingest.start({"a": dataport.source})
    dataport.measure(1, 2, 3, 4)
    assert wait_for(lambda: len(ingest.levels("a")) >= 3 and ingest.levels("a")) == [1, 2, 3]


def test_it_follows_a_dataport_that_restarts_and_counts_afresh(dataport, ingest):
    dataport.measure(*[99] * 900)
    ingest.start({"a": dataport.source})
    dataport.frames.clear()
    wait_for(lambda: dataport.measure(5) or ingest.levels("a"))
    assert ingest.levels("a")[0] == 5


def test_a_wrong_size_or_answer_is_named(dataport, ingest):
    dataport.sensors[0]["columns"] = 27
    ingest.start({"a": dataport.source})
    wait_for(lambda: "has 27 columns and 64 rows, but the mat is 32x64" in ingest.problem("a"))
    dataport.garbage = b"<html>"
    wait_for(lambda: "does not answer as a DataPort" in ingest.problem("a"))
