"""A ready database for tests that are not about making one."""

import tempfile
from functools import cache
from pathlib import Path

from smartbed_core.settings import Settings
from smartbed_service.store import open_store
from smartbed_service.store.connecting.database import (
    SQLITE_FILE,
    create_private_file,
    database_url,
)


def ready_store(settings):
    """`open_store`, but a new SQLite file is a copy of one that was migrated once."""
    url = database_url(settings)
    if url.drivername == "sqlite" and not (path := Path(url.database)).exists():
        create_private_file(path)
        path.write_bytes(_migrated_sqlite())
    return open_store(settings)


@cache
def _migrated_sqlite():
    with tempfile.TemporaryDirectory() as folder:
        open_store(Settings(data_dir=folder)).close()
        return Path(folder, SQLITE_FILE).read_bytes()
