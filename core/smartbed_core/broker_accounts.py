"""Mats' accounts on a Mosquitto that runs its dynamic security plugin."""

import json
import queue
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from smartbed_core.mqtt import CONNECT_TIMEOUT_S, BrokerError, connected_client
from smartbed_core.settings.ingest import MqttSettings

CONTROL = "$CONTROL/dynamic-security/v1"
MADE_ON_PAGE = "made on smartbed's Mats page"

_Send = Callable[..., dict[str, Any]]


def user_name(mat: str) -> str:
    """The name under which a mat signs in."""
    return f"mat-{mat}"


def role(user: str, write: Iterable[str] = (), read: Iterable[str] = ()) -> dict[str, Any]:
    """An account's own role, as the plugin's commands and its file both have it."""
    reading = ("subscribePattern", "publishClientReceive")
    rights = [("publishClientSend", topic) for topic in write]
    rights += [(kind, topic) for topic in read for kind in reading]
    acls = [{"acltype": kind, "topic": topic, "allow": True} for kind, topic in rights]
    return {"rolename": user, "acls": acls}


def make_account(broker: MqttSettings, mat: str, topic: str) -> str:
    """Give a new password for an account that may publish to this topic and do nothing else.

    It takes the place of the mat's old account, and of any other that was made for the topic.
    """
    user, password = user_name(mat), secrets.token_hex(24)
    with _controlling(broker) as send:
        _delete(send, lambda client: client["username"] == user or _is_for(client, topic))
        if user in send("listRoles")["roles"]:  # An attempt that broke off has left it.
            send("deleteRole", rolename=user)
        send("createRole", **role(user, write=[topic]))
        about = {"textname": topic, "textdescription": MADE_ON_PAGE}
        send("createClient", username=user, password=password, roles=[{"rolename": user}], **about)
    return password


def delete_account(broker: MqttSettings, topic: str) -> None:
    """Shut out whichever mat was given an account for this topic."""
    with _controlling(broker) as send:
        _delete(send, lambda client: _is_for(client, topic))


def _is_for(client: dict[str, Any], topic: str) -> bool:
    return (client.get("textname"), client.get("textdescription")) == (topic, MADE_ON_PAGE)


def _delete(send: _Send, chosen: Callable[[dict[str, Any]], bool]) -> None:
    for client in filter(chosen, send("listClients", verbose=True)["clients"]):
        send("deleteClient", username=client["username"])
        for own in client["roles"]:
            if own["rolename"] == client["username"]:
                send("deleteRole", rolename=own["rolename"])


@contextmanager
def _controlling(broker: MqttSettings) -> Iterator[_Send]:
    answers: queue.Queue[dict[str, Any]] = queue.Queue()

    def send(command: str, **arguments: Any) -> dict[str, Any]:
        sent = {"command": command, "correlationData": secrets.token_hex(8), **arguments}
        client.publish(CONTROL, json.dumps({"commands": [sent]}))
        answer: dict[str, Any] = {}
        try:
            while answer.get("correlationData") != sent["correlationData"]:
                answer = answers.get(timeout=CONNECT_TIMEOUT_S)["responses"][0]
        except queue.Empty:
            raise BrokerError(
                f"the broker at {broker.address} does not let smartbed manage its accounts; "
                "it needs the dynamic security plugin, and the right to use it"
            ) from None
        if "error" in answer:
            raise BrokerError(f"the broker at {broker.address} refused: {answer['error']}")
        return dict(answer.get("data", {}))

    with connected_client(broker, "accounts") as client:
        client.on_message = lambda _, __, message: answers.put(json.loads(message.payload))
        client.subscribe(f"{CONTROL}/response")
        yield send
