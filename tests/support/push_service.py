"""A stand-in for a browser maker's push service, which also holds each phone's keys.

It follows RFC 8291 and RFC 8292 by hand, so that it shares no library with the sender.
"""

import base64
import json
import os
import re
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat


class PushService(ThreadingHTTPServer):
    """`messages[phone]` is what it was sent, and `statuses[phone]` what the service answers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.messages = defaultdict(list)
        self.statuses = {}
        self.phones = {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def subscribe(self, phone, server_key):
        key, auth = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
        self.phones[phone] = key, auth, server_key
        keys = {"p256dh": _text(_point(key)), "auth": _text(auth)}
        return {"endpoint": f"{self.origin}/{phone}", "keys": keys}

    def titles(self, phone):
        return [message["title"] for message in self.messages[phone]]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        phone, body = self.path[1:], self.rfile.read(int(self.headers["Content-Length"]))
        key, auth, server_key = self.server.phones[phone]
        self._check_signature(server_key)
        assert (self.headers["Content-Encoding"], self.headers["TTL"]) == ("aes128gcm", "3600")
        if (status := self.server.statuses.get(phone, 201)) == 201:
            self.server.messages[phone].append(json.loads(_decrypted(body, key, auth)))
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass

    def _check_signature(self, server_key):
        pattern = r"vapid t=(\S+\.(\S+))\.(\S+), k=(\S+)"
        signed, claims, signature, key = re.fullmatch(
            pattern, self.headers["Authorization"]
        ).groups()
        assert key == server_key
        halves = (int.from_bytes(_bytes(signature)[start : start + 32]) for start in (0, 32))
        signature = utils.encode_dss_signature(*halves)
        _public(_bytes(key)).verify(signature, signed.encode(), ec.ECDSA(hashes.SHA256()))
        claims = json.loads(_bytes(claims))
        assert claims["aud"] == self.server.origin
        assert 0 < claims["exp"] - time.time() < 86400


def _decrypted(body, key, auth):
    salt, sender, record = body[:16], body[21:86], body[86:]

    def derived(length, salt, info, secret):
        return HKDF(hashes.SHA256(), length, salt, info).derive(secret)

    shared = key.exchange(ec.ECDH(), _public(sender))
    secret = derived(32, auth, b"WebPush: info\0" + _point(key) + sender, shared)
    cipher = AESGCM(derived(16, salt, b"Content-Encoding: aes128gcm\0", secret))
    padded = cipher.decrypt(derived(12, salt, b"Content-Encoding: nonce\0", secret), record, None)
    return padded.rstrip(b"\0").removesuffix(b"\2")


def _point(key):
    return key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)


def _public(point):
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)


def _text(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _bytes(text):
    return base64.urlsafe_b64decode(f"{text}==")
