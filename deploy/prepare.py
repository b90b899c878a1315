"""Makes the secrets of docker-compose.yml, and an account on the broker for each mat.

It runs before the other containers. A secret is made once and then kept; the broker's accounts
follow the beds in the settings, and those that were made on the Mats page stay.
"""

import base64
import hashlib
import json
import os
import secrets
import sys
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from smartbed_core.broker_accounts import CONTROL, MADE_ON_PAGE, role, user_name
from smartbed_core.errors import SmartbedError
from smartbed_core.settings import Settings, load_settings
from smartbed_core.settings.integrations import MqttReceiver
from smartbed_core.settings.sources import MqttSource

# Mosquitto's own default. It hashes on its only thread, and these passwords are random.
_HASH_ROUNDS = 101
_CERTIFICATE_LASTS = timedelta(days=825)  # The longest that Apple's browsers accept.
_RENEW_WITHIN = timedelta(days=30)
_OUR_MARK = x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, "smartbed, self-signed")


def prepare(settings: Settings, folder: Path) -> None:
    """Fill `folder`, each of whose folders is a volume that only its own readers mount."""
    postgres, redis, broker, key = (
        _kept_secret(folder / path)
        for path in (
            "postgres/password",
            "redis/password",
            "mosquitto/password",
            "smartbed/secret.key",
        )
    )
    # Frames are perishable and the database holds the truth, so Redis saves nothing.
    (folder / "redis/redis.conf").write_text(f'port 6379\nsave ""\nrequirepass {redis}\n')
    (folder / "smartbed/smartbed.env").write_text(
        f"SMARTBED_DATABASE_URL=postgresql://smartbed:{postgres}@postgres:5432/smartbed\n"
        f"SMARTBED_REDIS_URL=redis://:{redis}@redis:6379/0\n"
        f"SMARTBED_SECRET_KEY={key}\n"
        "SMARTBED_MQTT__DYNAMIC_SECURITY=true\n" + _broker_sign_in("smartbed", broker)
    )
    _write_accounts(settings, folder, broker)
    _keep_certificate(folder / "tls", urlsplit(settings.server.url).hostname or "localhost")


def _kept_secret(path: Path) -> str:
    if not path.exists():
        _replace(path, secrets.token_hex(24))
    return path.read_text()


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(".draft")
    draft.write_text(text)
    draft.replace(path)


def _broker_sign_in(user: str, password: str) -> str:
    return (
        "SMARTBED_MQTT__URL=mqtt://mosquitto:1883\n"
        f"SMARTBED_MQTT__USERNAME={user}\nSMARTBED_MQTT__PASSWORD={password}\n"
    )


def _write_accounts(settings: Settings, folder: Path, own_password: str) -> None:
    frames = {
        bed.id: bed.source.topic_of(bed.id)
        for bed in settings.blocks
        if isinstance(bed.source, MqttSource)
    }
    alerts = [
        "/".join("+" if "{bed}" in level else level for level in receiver.topic.split("/"))
        for receiver in settings.integrations.receivers.values()
        if isinstance(receiver, MqttReceiver)
    ]
    path = folder / "mosquitto/accounts.json"
    clients, roles = _made_on_page(path)
    taken = {client["username"] for client in clients}
    own = [role(user_name(bed), write=[topic]) for bed, topic in frames.items()]
    own = [each for each in own if each["rolename"] not in taken]
    if alerts:
        own.append(role("alerts", read=alerts))
    if settings.simulated:
        own.append(role("simulator", write=frames.values()))
    users = [each["rolename"] for each in own]
    passwords = {user: _kept_secret(folder / "mats" / f"{user}.password") for user in users}
    (folder / "mats/accounts.json").write_text(json.dumps(passwords, indent=2) + "\n")
    (folder / "mats/simulator.env").write_text(
        _broker_sign_in("simulator", passwords["simulator"]) if settings.simulated else ""
    )

    # A receiver that is added on the page may have any topic.
    own.append(role("smartbed", write=["#", CONTROL], read=["#", f"{CONTROL}/response"]))
    clients += [_client(*each) for each in (passwords | {"smartbed": own_password}).items()]
    closed = dict.fromkeys(("publishClientSend", "publishClientReceive", "subscribe"), False)
    everything = {"clients": clients, "groups": [], "roles": roles + own}
    _replace(path, json.dumps(everything | {"defaultACLAccess": closed | {"unsubscribe": True}}))


def _made_on_page(path: Path) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The clients and roles that the broker has added to its file."""
    old = json.loads(path.read_text("utf-8")) if path.exists() else {"clients": [], "roles": []}
    clients = [each for each in old["clients"] if each.get("textdescription") == MADE_ON_PAGE]
    names = {client["username"] for client in clients}
    return clients, [each for each in old["roles"] if each["rolename"] in names]


def _client(user: str, password: str) -> dict[str, Any]:
    """An account as the dynamic security plugin writes it."""
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _HASH_ROUNDS)
    return {
        "username": user,
        "password": base64.b64encode(digest).decode(),
        "salt": base64.b64encode(salt).decode(),
        "iterations": _HASH_ROUNDS,
        "roles": [{"rolename": user}],
    }


def _keep_certificate(folder: Path, host: str) -> None:
    """Sign a certificate for `host`, unless there is a good one or the hospital's own."""
    subject = x509.Name([_OUR_MARK, x509.NameAttribute(x509.NameOID.COMMON_NAME, host[:64])])
    now = datetime.now(UTC)
    if (path := folder / "cert.pem").exists():
        old = x509.load_pem_x509_certificate(path.read_bytes())
        is_good = old.subject == subject and old.not_valid_after_utc > now + _RENEW_WITHIN
        if is_good or _OUR_MARK not in list(old.issuer):
            return
    try:
        name: x509.GeneralName = x509.IPAddress(ip_address(host.strip("[]")))
    except ValueError:
        name = x509.DNSName(host)
    key = ec.generate_private_key(ec.SECP256R1())
    certificate = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now - timedelta(days=1) + _CERTIFICATE_LASTS)
        .add_extension(x509.SubjectAlternativeName([name]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.SERVER_AUTH]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    path.write_bytes(certificate.public_bytes(pem))
    print(f"Made a self-signed certificate for {host}")


if __name__ == "__main__":
    os.umask(0o077)
    try:
        prepare(load_settings(Path(os.environ["SMARTBED_CONFIG"])), Path(sys.argv[1]))
    except SmartbedError as error:
        sys.exit(f"Error: {error}")
