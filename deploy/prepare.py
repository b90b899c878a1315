"""Makes the secrets of docker-compose.yml, and an account on the broker for each mat.

It runs before the other containers. A secret is made once and then kept; the broker's accounts
follow the beds in the settings.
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
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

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
    postgres, redis, broker = (
        _kept_secret(folder / path)
        for path in ("postgres/password", "redis/password", "mosquitto/password")
    )
    # Frames are perishable and the database holds the truth, so Redis saves nothing.
    (folder / "redis/redis.conf").write_text(f'port 6379\nsave ""\nrequirepass {redis}\n')
    (folder / "smartbed/smartbed.env").write_text(
        f"SMARTBED_DATABASE_URL=postgresql://smartbed:{postgres}@postgres:5432/smartbed\n"
        f"SMARTBED_REDIS_URL=redis://:{redis}@redis:6379/0\n" + _broker_sign_in("smartbed", broker)
    )
    _write_accounts(settings, folder, broker)
    _keep_certificate(folder / "tls", urlsplit(settings.server.url).hostname or "localhost")


def _kept_secret(path: Path) -> str:
    if not path.exists():
        draft = path.with_name(".draft")
        draft.write_text(secrets.token_hex(24))
        draft.replace(path)
    return path.read_text()


def _broker_sign_in(user: str, password: str) -> str:
    return (
        "SMARTBED_MQTT__URL=mqtt://mosquitto:1883\n"
        f"SMARTBED_MQTT__USERNAME={user}\nSMARTBED_MQTT__PASSWORD={password}\n"
    )


def _write_accounts(settings: Settings, folder: Path, own_password: str) -> None:
    frames = {
        bed.id: bed.source.topic_of(bed.id)
        for bed in settings.beds
        if isinstance(bed.source, MqttSource)
    }
    alerts = [
        "/".join("+" if "{bed}" in level else level for level in receiver.topic.split("/"))
        for receiver in settings.integrations.receivers.values()
        if isinstance(receiver, MqttReceiver)
    ]
    rights = {f"mat-{bed}": [f"write {topic}"] for bed, topic in frames.items()}
    if alerts:
        rights["alerts"] = [f"read {topic}" for topic in alerts]
    if settings.simulated:
        rights["simulator"] = [f"write {topic}" for topic in frames.values()]
    passwords = {user: _kept_secret(folder / "mats" / f"{user}.password") for user in rights}
    (folder / "mats/accounts.json").write_text(json.dumps(passwords, indent=2) + "\n")
    (folder / "mats/simulator.env").write_text(
        _broker_sign_in("simulator", passwords["simulator"]) if settings.simulated else ""
    )

    rights["smartbed"] = ["read #", *(f"write {topic}" for topic in alerts)]
    passwords["smartbed"] = own_password
    (folder / "mosquitto/passwords").write_text(
        "".join(f"{user}:{_hashed(password)}\n" for user, password in passwords.items()), "utf-8"
    )
    (folder / "mosquitto/acl").write_text(
        "\n".join(
            f"user {user}\n" + "".join(f"topic {right}\n" for right in allowed)
            for user, allowed in rights.items()
        ),
        "utf-8",
    )


def _hashed(password: str) -> str:
    """A password as `mosquitto_passwd` writes it."""
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _HASH_ROUNDS)
    return (
        f"$7${_HASH_ROUNDS}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"
    )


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
