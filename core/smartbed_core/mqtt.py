"""A client for the broker, set up the same way for everything that talks to it."""

import secrets
import selectors
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from smartbed_core.errors import SettingsError, SmartbedError
from smartbed_core.settings.ingest import MqttSettings

KEEPALIVE_S = 10
CONNECT_TIMEOUT_S = 5.0
_TEND_EVERY_S = 1.0
LARGEST_PACKET_BYTES = 16 * 2**20
"""An MQTT 5 broker is asked to discard anything larger, so that it never fills our memory."""

_Client = TypeVar("_Client", bound=Client)


class BrokerError(SmartbedError):
    """The MQTT broker cannot be reached, or refuses us."""


def mqtt_client(settings: MqttSettings, purpose: str, kind: type[_Client]) -> _Client:
    """A client with TLS, sign-in and address set. `loop_start()` or `reconnect()` connects it."""
    is_v5 = settings.protocol == "5"
    client = kind(
        CallbackAPIVersion.VERSION2,
        client_id=f"smartbed-{purpose}-{secrets.token_hex(4)}",
        protocol=MQTTProtocolVersion.MQTTv5 if is_v5 else MQTTProtocolVersion.MQTTv311,
    )
    url = urlsplit(settings.url)
    if username := settings.username or unquote(url.username or ""):
        password = settings.password.get_secret_value() if settings.password else None
        client.username_pw_set(username, password or unquote(url.password or "") or None)
    if settings.uses_tls:
        client.tls_set_context(_tls_context(settings))
    client.connect_timeout = CONNECT_TIMEOUT_S
    client.reconnect_delay_set(1, 2)
    properties = None
    if is_v5:
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.MaximumPacketSize = LARGEST_PACKET_BYTES
    client.connect_async(settings.host, settings.port, KEEPALIVE_S, properties=properties)
    return client


@contextmanager
def connected_client(settings: MqttSettings, purpose: str) -> Iterator[Client]:
    """A client that the broker has accepted, with its network thread running, or a BrokerError."""
    client = mqtt_client(settings, purpose, Client)
    answered = threading.Event()
    answers: list[ReasonCode] = []

    def on_connect(_client: Client, _data: Any, _flags: Any, reason: ReasonCode, _: Any) -> None:
        answers.append(reason)
        answered.set()

    client.on_connect = on_connect
    try:
        client.reconnect()
    except (OSError, UnicodeError) as error:
        raise BrokerError(unreachable(settings, error)) from error
    with _served(client):
        if not answered.wait(CONNECT_TIMEOUT_S):
            raise BrokerError(unanswered(settings))
        if answers[0].is_failure:
            raise BrokerError(refused(settings, answers[0]))
        yield client


def has_decrypted_bytes(client: Client) -> bool:
    """Whether TLS holds bytes for the client, which no selector would report."""
    connection = client.socket()
    return isinstance(connection, ssl.SSLSocket) and connection.pending() > 0


@contextmanager
def _served(client: Client) -> Iterator[None]:
    """Run the client's socket in a thread, and disconnect at the end.

    paho's own thread uses select(), which fails in a process with over 1,023 open files.
    """
    bell, ringer = socket.socketpair()

    def serve() -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(bell, selectors.EVENT_READ)
            if connection := client.socket():
                selector.register(connection, selectors.EVENT_READ)
            while connection := client.socket():
                writes = selectors.EVENT_WRITE if client.want_write() else 0
                selector.modify(connection, selectors.EVENT_READ | writes)
                ready = selector.select(0 if has_decrypted_bytes(client) else _TEND_EVERY_S)
                if any(key.fileobj is bell for key, _ in ready) and not bell.recv(4096):
                    return
                client.loop_write()
                client.loop_read()
                client.loop_misc()

    # With this set, a call from another thread leaves the writing to ours.
    client.on_socket_register_write = lambda *_: ringer.sendall(b"!")
    thread = threading.Thread(target=serve, name="mqtt", daemon=True)
    thread.start()
    with bell, ringer:
        try:
            yield
        finally:
            client.disconnect()
            thread.join(CONNECT_TIMEOUT_S)
            client.on_socket_register_write = None
            ringer.shutdown(socket.SHUT_WR)
            thread.join()
            if connection := client.socket():
                connection.close()


def unreachable(settings: MqttSettings, error: Exception) -> str:
    """Say why no connection was made."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"the certificate of the broker at {settings.address} is not trusted "
            f"({error.verify_message}); check mqtt.ca_file and the name in mqtt.url"
        )
    return f"the broker at {settings.address} cannot be reached: {error}"


def unanswered(settings: MqttSettings) -> str:
    """Say what it may mean that a broker took the connection and gave no answer."""
    need = "a client certificate that it trusts" if settings.uses_tls else "mqtts://"
    return f"the broker at {settings.address} did not accept the connection; does it need {need}?"


def refused(settings: MqttSettings, reason: ReasonCode) -> str:
    """Say why the broker turned us away."""
    keys = "mqtt.protocol" if "protocol" in str(reason) else "mqtt.username and mqtt.password"
    return f"the broker at {settings.address} refused the connection ({reason}); check {keys}"


class _TidySocket(ssl.SSLSocket):
    """paho leaves its socket open when a handshake fails, and we try again each second."""

    def do_handshake(self, block: bool = False) -> None:
        try:
            super().do_handshake(block)
        except OSError:
            self.close()
            raise


def _tls_context(settings: MqttSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise SettingsError(f"mqtt.ca_file: {settings.ca_file} cannot be used: {error}") from error
    context.sslsocket_class = _TidySocket
    if settings.cert_file:
        # With no password at all, OpenSSL would stop to ask for one on the terminal.
        password = settings.key_password.get_secret_value() if settings.key_password else ""
        try:
            context.load_cert_chain(settings.cert_file, settings.key_file, password)
        except OSError as error:
            raise SettingsError(
                f"mqtt.cert_file: {settings.cert_file} and its key cannot be used: {error}"
            ) from error
    return context
