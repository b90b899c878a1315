"""`smartbed demo`."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import tomli_w
import typer

from smartbed_core.errors import SettingsError
from smartbed_core.settings import Settings, SettingsFile
from smartbed_core.settings.server import ServerSettings
from smartbed_service.cli.logs import start_logging
from smartbed_service.cli.stages import STAGES, run_here, stage_mains

_RATE_HZ = 2.0


def demo(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="8000, or a free one if that is taken.")
    ] = None,
) -> None:
    """Run a simulated ward through the real pipeline. It keeps nothing."""
    typer.echo("Simulating a ward and its last days. The first time takes longest.")
    from smartbed_service.api.auth.links import sign_in_link
    from smartbed_service.cli import ingest_stage
    from smartbed_service.cli.demo.simulated_mats import play
    from smartbed_service.cli.demo.ward import DemoWard

    with TemporaryDirectory(prefix="smartbed-demo-") as folder:
        config = Path(folder, "smartbed.toml")
        table = {
            "simulated": True,
            "log_level": "warning",
            "server": {"port": port or _free_port(), "sign_out_after": "12h"},
            # The earlier days have few pictures, and a replay shows each for two heartbeats.
            "care": {"pose_heartbeat": "15m"},
            "beds": DemoWard.beds(),
        }
        config.write_text(tomli_w.dumps(table), encoding="utf-8")
        file = SettingsFile(config)
        _check_apart(file.current, config.parent)
        start_logging(file.current)
        ward = DemoWard(file.current)
        link = sign_in_link(file.current, "demo", "admin")
        mains = stage_mains(*STAGES)
        ward.write_history()

        def mats(deliver: Callable[[str, bytes], None], stop: threading.Event) -> None:
            play(ward.live_mats(_RATE_HZ), _RATE_HZ, deliver, stop)

        mains["ingest"] = partial(ingest_stage.run, simulated=mats)
        threading.Thread(target=_invite, args=(file.current, link), daemon=True).start()
        run_here(file, mains, "demo")


def _check_apart(settings: Settings, folder: Path) -> None:
    """Variables meant for a real service must not bring simulated patients into it."""
    shared = {
        "DATA_DIR": not settings.data_dir.is_relative_to(folder),
        "DATABASE_URL": settings.database_url,
        "REDIS_URL": settings.redis_url,
        "INTEGRATIONS": settings.integrations.in_use,
    }
    if names := [f"SMARTBED_{name}" for name, is_set in shared.items() if is_set]:
        raise SettingsError(f"the demo would mix with a real ward; unset {' and '.join(names)}")


def _free_port() -> int:
    usual = ServerSettings()
    with suppress(OSError), socket.create_server((usual.host, usual.port)):
        return usual.port
    with socket.create_server((usual.host, 0)) as server:
        return int(server.getsockname()[1])


def _invite(settings: Settings, link: str) -> None:
    """Print the link once it works."""
    while True:
        try:
            socket.create_connection((settings.server.host, settings.server.port)).close()
            break
        except OSError:
            time.sleep(0.1)
    typer.echo(
        f"\nThe simulated ward is live. Open it here, and stop it with Ctrl-C:\n\n  {link}\n"
    )
