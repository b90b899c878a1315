"""A receiver of webhooks that can be down, slow or wrong."""

import base64
import hashlib
import hmac
import json
import threading
from contextlib import AbstractContextManager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import free_port

KEY = b"a key that only these tests use."
SECRET = f"whsec_{base64.b64encode(KEY).decode()}"


class Webhook(AbstractContextManager):
    """`answer(body)` gives each status. `attempts` has every request, and `bodies` those taken."""

    def __init__(self, answer=lambda body: 200, up=True):
        self.answer = answer
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/hooks/path-is-secret"
        self.attempts = []
        self.bodies = []
        self.heartbeats = 0
        self._server = None
        if up:
            self.start()

    def __exit__(self, *_):
        self.stop()

    def settings(self, **route):
        """Its `[integrations.receivers.NAME]` table."""
        return {"type": "webhook", "url": self.url, "secret": SECRET, **route}

    def changes(self):
        return [(body["alert"]["bed"], body["type"].removeprefix("alert.")) for body in self.bodies]

    def start(self, tls=None):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                data = self.rfile.read(int(self.headers["Content-Length"]))
                receiver.attempts.append((self.headers, data))
                status = receiver.answer(body := json.loads(data))
                if status == 200:
                    receiver.bodies.append(body)
                self.send_response(status)
                self.end_headers()

            def do_GET(self):
                receiver.heartbeats += 1
                self.send_response(200)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None


def is_signed(headers, data):
    """Check a request as docs/integrations.md says to, with no webhook library."""
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + data
    digest = base64.b64encode(hmac.digest(KEY, signed, hashlib.sha256)).decode()
    return headers["webhook-signature"] == f"v1,{digest}"
