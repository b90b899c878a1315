"""Fixtures for real servers, a real browser and the real recordings."""

import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.servers import Mosquitto, Postgres, Redis, program

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


SLOW_FOLDERS = "tests/system", "tests/web", "tests/training"
# The address bar's two pop-ups take most of a second for each new window. This list replaces
# Playwright's own, so the rest are those of its features that bear on pages or call out.
UNWANTED_FEATURES = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,AimEnabled,AvoidUnnecessaryBeforeUnloadCheckSync,"
    "DestroyProfileOnBrowserClose,HttpsUpgrades,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,"
    "OptimizationHints,PaintHolding,PreconnectToSearch"
)


def pytest_collection_modifyitems(items):
    """Slow files start first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith(SLOW_FOLDERS))


def pytest_collection_finish():
    """Walking all that was imported, again and again, would take a sixth of each worker's time."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings."""
    if not (folder := os.environ.get("SMARTBED_DATA")):
        pytest.skip("SMARTBED_DATA does not name a folder of real recordings")
    return Path(folder)


@pytest.fixture
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture
def mosquitto():
    with Mosquitto() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    # Only a crash of the machine needs fsync, and a busy disk makes it take seconds.
    with Postgres("-c", "fsync=off") as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind in turn."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'smartbed.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(scope="module")
def chromium():
    """A browser. Playwright keeps an event loop in this thread, so it ends with its module."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=[f"--disable-features={UNWANTED_FEATURES}"]
        )
        yield browser
        browser.close()
