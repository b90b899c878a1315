"""`smartbed simulate`."""

from typing import Annotated

import typer
from paho.mqtt.client import Client

from smartbed_core.errors import SettingsError
from smartbed_core.mqtt import mqtt_client
from smartbed_core.settings import load_settings
from smartbed_core.settings.sources import MqttSource
from smartbed_service.cli.demo.simulated_mats import play
from smartbed_service.cli.logs import start_logging
from smartbed_service.cli.options import DEFAULT_CONFIG, Config
from smartbed_service.cli.recording_options import positive
from smartbed_service.cli.supervisor import stop_on_signals


def simulate(
    config: Config = DEFAULT_CONFIG,
    rate: Annotated[float, typer.Option(help="Frames a second.", callback=positive)] = 1.0,
) -> None:
    """Send simulated patients' frames over MQTT, one patient for each MQTT bed."""
    from smartbed_simulator.ward import endless_frames

    settings = load_settings(config)
    if not settings.simulated:
        raise SettingsError(
            f"{config} is for real beds, and made-up frames would pass for real patients; "
            "set `simulated = true` in a settings file for trials"
        )
    topics = {
        bed.id: bed.source.topic_of(bed.id)
        for bed in settings.blocks
        if isinstance(bed.source, MqttSource)
    }
    if not topics:
        raise SettingsError(f"{config} has no bed whose source is MQTT")
    start_logging(settings)
    stop = stop_on_signals()
    turn_every_s = settings.care.turn_every.total_seconds()
    beds = [settings.mats_by_id[bed] for bed in topics]
    mats = [
        (bed, endless_frames(seed, bed.mat.grid, turn_every_s, rate))
        for seed, bed in enumerate(beds)
    ]
    client = mqtt_client(settings.mqtt, "simulate", Client)
    client.loop_start()
    typer.echo(f"Sending {len(mats)} simulated mats to {settings.mqtt.address}", err=True)
    play(mats, rate, lambda bed, message: client.publish(topics[bed], message), stop)
    client.disconnect()
    client.loop_stop()
