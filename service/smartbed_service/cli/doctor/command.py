"""`smartbed doctor`."""

import logging
from collections.abc import Iterator
from functools import partial
from typing import Annotated

import typer

from smartbed_core.errors import SmartbedError
from smartbed_core.settings import Settings
from smartbed_service.cli.doctor import Check, Finding
from smartbed_service.cli.options import DEFAULT_CONFIG, Config, service_settings

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


def doctor(
    config: Config = DEFAULT_CONFIG,
    send_test: Annotated[
        bool, typer.Option("--send-test", help="Send a test message to each receiver of alerts.")
    ] = False,
) -> None:
    """Check the settings, mats, broker, Redis, database, GPU and clock."""
    from smartbed_service.cli.doctor import integrations, mats, servers

    logging.disable(logging.ERROR)  # The findings say it all, once.
    try:
        settings = service_settings(config)
    except SmartbedError as error:
        _show("settings", Finding("FAIL", str(error)))
        raise typer.Exit(1) from None
    found = f"{config} is valid" if config.exists() else f"there is no {config}, so defaults hold"
    _show("settings", Finding("ok", f"{found}; beds: {len(settings.beds)}"))
    checks: dict[str, Check] = {
        "disk": servers.check_disk,
        "database": servers.check_database,
        "Redis": servers.check_redis,
        "broker": servers.check_broker,
        "clock": servers.check_clock,
        "model, GPU": servers.check_model,
        "receivers": partial(integrations.check_integrations, send_test=send_test),
        "mats": mats.check_mats,
    }
    failed = False
    for part, check in checks.items():
        for finding in _findings(check, settings):
            _show(part, finding)
            failed |= finding.verdict == "FAIL"
    raise typer.Exit(int(failed))


def _findings(check: Check, settings: Settings) -> Iterator[Finding]:
    try:
        yield from check(settings)
    except SmartbedError as error:
        yield Finding("FAIL", str(error))


def _show(part: str, finding: Finding) -> None:
    verdict = typer.style(f"{finding.verdict:<4}", fg=_COLOURS[finding.verdict], bold=True)
    typer.echo(f"{verdict}  {part:<10}  {finding.text}")
