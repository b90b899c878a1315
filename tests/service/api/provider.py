"""A local OpenID Connect provider that checks its client, and can be told to give bad tokens."""

import base64
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey

CLIENT = {"client_id": "beds", "client_secret": "the-secret"}


def new_key():
    return RSAKey.generate_key(2048, {"kid": "the only one"})


class Provider(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.key = new_key()
        self.grants = {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def authorize(self, url, key=None, userinfo=None, **claims):
        """Somebody signs in at this URL. The result is where their browser is sent back to."""
        asked = dict(parse_qsl(urlsplit(url).query))
        assert url.startswith(f"{self.issuer}/authorize?")
        assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
        now, code = int(time.time()), secrets.token_hex()
        claims = {
            "iss": self.issuer,
            "aud": asked["client_id"],
            "nonce": asked["nonce"],
            "iat": now,
            "auth_time": now,
            "exp": now + 600,
        } | claims
        token = jwt.encode({"alg": "RS256", "kid": self.key.kid}, claims, key or self.key)
        self.grants[code] = asked, token, {"sub": claims["sub"], **(userinfo or {})}
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer = self.server.issuer
        if self.path == "/keys":
            self._answer(KeySet([self.server.key]).as_dict(private=False))
        elif self.path == "/userinfo":
            self._answer(self.server.grants[self.headers["Authorization"].split()[1]][2])
        else:
            assert self.path == "/.well-known/openid-configuration"
            names = {"authorization": "authorize", "token": "token", "userinfo": "userinfo"}
            endpoints = {f"{name}_endpoint": f"{issuer}/{path}" for name, path in names.items()}
            self._answer({"issuer": issuer, "jwks_uri": f"{issuer}/keys", **endpoints})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked, id_token, _ = self.server.grants[form["code"]]
        client = base64.b64decode(self.headers["Authorization"].split()[1]).decode()
        if (
            client == ":".join(CLIENT.values())
            and form["redirect_uri"] == asked["redirect_uri"]
            and create_s256_code_challenge(form["code_verifier"]) == asked["code_challenge"]
        ):
            tokens = {"access_token": form["code"], "id_token": id_token}
            self._answer({"token_type": "Bearer", **tokens})
        else:
            self._answer({"error": "invalid_grant"}, 400)

    def log_message(self, *_):
        pass

    def _answer(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
