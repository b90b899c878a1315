"""The schema's history. Each file in `versions` is named for its revision: `0001_care.py`."""

import threading
import time
from pathlib import Path

from sqlalchemy import Connection, exc, inspect, text

from smartbed_core.errors import StoreError
from smartbed_service.store.connecting.transactions import Store

_FOLDER = Path(__file__).parent
_ADVISORY_LOCK = 0x736D617274626564
_WAL_TRIES = 100
_ALEMBIC_LOCK = threading.Lock()  # Alembic keeps the running migration in a global.


def revisions() -> list[str]:
    """Every revision, oldest first. File names give them, since Alembic is slow to import."""
    return sorted(path.name[:4] for path in (_FOLDER / "versions").glob("[0-9]*.py"))


def current_revision(db: Connection) -> str | None:
    """The database's revision, or None if it is new."""
    if not inspect(db).has_table("alembic_version"):
        return None
    revision: str | None = db.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def migrate(store: Store, to: str | None = None) -> None:
    """Bring the database to a revision, by default the last, in one transaction."""
    known = revisions()
    target = to or known[-1]
    with store.reading() as db:
        revision = current_revision(db)
    if revision is not None and revision not in known:
        raise StoreError(f"the database (revision {revision}) was made by a newer smartbed")
    if store.engine.dialect.name == "sqlite":
        _use_write_ahead_log(store)
    if revision == target:
        return

    from alembic import command
    from alembic.config import Config

    with store.writing(bulk=True) as db:
        if db.dialect.name == "postgresql":
            db.execute(text(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})"))
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
        with _ALEMBIC_LOCK:
            command.upgrade(config, target)


def _use_write_ahead_log(store: Store) -> None:
    """Let readers and a writer work at once. SQLite does not wait for the lock that this needs."""
    for _ in range(_WAL_TRIES):
        try:
            with store.engine.connect() as db:
                db.exec_driver_sql("PRAGMA journal_mode = WAL")
        except exc.OperationalError as error:
            reason = error.orig
            time.sleep(0.05)
        else:
            return
    raise StoreError(f"the database failed: {reason}")
