"""What the first release stored opens whole, and gives the answers that it gave."""

import gzip
import json
import re
import shutil
import threading
import time
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import URL, delete, text
from starlette.testclient import TestClient

from smartbed_core.bus import MemoryBus
from smartbed_core.errors import StoreError
from smartbed_core.settings import SettingsFile
from smartbed_core.sites import Site
from smartbed_core.stage import Stage
from smartbed_service.actions import (
    admissions,
    board,
    caches,
    charting,
    corrections,
)
from smartbed_service.actions.reporting import outcomes
from smartbed_service.api.app import create_app
from smartbed_service.api.schemas import care
from smartbed_service.api.service import Service
from smartbed_service.care.limits import limits_of
from smartbed_service.care.records import ChartKind, Patient, WoundEntry
from smartbed_service.care.records import Stage as WoundStage
from smartbed_service.store import history, open_store, tables
from smartbed_service.store.connecting import database
from smartbed_service.store.files import backup
from smartbed_service.store.migrations import migrate
from smartbed_service.workers.care.backfill import Backfill
from tests.service.care.scenes import observation

FROZEN = Path(__file__).with_name("version_1")
ASKED = json.loads(gzip.decompress((FROZEN / "answers.json.gz").read_bytes()))
END = ASKED["time"]


def unpacked(name, folder):
    (folder / name).write_bytes(gzip.decompress((FROZEN / f"{name}.gz").read_bytes()))
    return folder / name


def as_it_was(url, file):
    """Put the frozen database in place, still at migration 0003."""
    if url.get_backend_name() == "sqlite":
        shutil.copy(file, url.database)
        return
    with closing(database.connect(url)) as server:
        migrate(server, to="0003")
        source = database.connect(URL.create("sqlite", database=str(file)))
        with closing(source), source.reading() as rows, server.writing() as target:
            backup._copy_rows(rows, target)


@contextmanager
def upgraded(folder, database_url, how="in place"):
    config = folder / "ward.toml"
    config.write_text(f'database_url = "{database_url}"\n{(FROZEN / "smartbed.toml").read_text()}')
    file, old = SettingsFile(config), folder / "old"
    old.mkdir()
    url = database.database_url(file.current)
    if how == "in place":
        as_it_was(url, unpacked("smartbed.db", old))
    else:
        backup.restore(unpacked("backup.db", old), url, replace=False, keep_in=old)
    with closing(open_store(file.current)) as store:
        yield file, store


@pytest.fixture
def ward(tmp_path):
    with upgraded(tmp_path, f"sqlite:///{tmp_path / 'new.db'}") as (file, store):
        yield file.current, store


def differences(old, new, path=""):
    """Where the new answer lacks or changes something of the old. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for bundle in (old, new):  # A FHIR search with no `_sort` has no order.
            bundle.get("entry", []).sort(key=lambda entry: entry["fullUrl"])
        for key, value in old.items():
            yield from differences(value, new.get(key, "missing"), f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif old != new and not abs(number(old) - number(new)) < 0.1:
        yield f"{path}: was {old!r:.100}, is {new!r:.100}"


def number(value):
    if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\dT.*", value):
        return datetime.fromisoformat(value).timestamp()
    return value if isinstance(value, float | int) else float("nan")


def changed_answers(file, store):
    stage = Stage("serve", "serve", file, MemoryBus(), threading.Event())
    token = {"Authorization": f"Bearer {ASKED['token']}"}
    client = TestClient(create_app(Service(stage, store)), "http://127.0.0.1:8000", headers=token)

    def answer(path):
        new = client.get(path).json()
        if path == "/api/v1/handovers":  # It now also has those discharged during the shift.
            new["items"] = [each for each in new["items"] if each["stay"]["end"] is None]
        return new

    return [
        difference
        for path, old in ASKED["answers"].items()
        for difference in differences(old, answer(path), path)
        # No care worker runs here, and the words for a gap are now those of the pages.
        if not re.search(r"\.(monitored|dataAbsentReason\.text):", difference)
    ]


@pytest.mark.parametrize("how", ["in place", "from its backup"])
def test_it_gives_the_same_answers_and_due_times(tmp_path, database_url, how, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: END)
    with upgraded(tmp_path, database_url, how) as (file, store):
        with store.reading() as db:
            assert compare_metadata(MigrationContext.configure(db), tables.metadata) == []
        assert changed_answers(file, store) == []
        if how == "in place":
            with store.writing() as db:
                db.execute(delete(tables.episodes).where(~tables.episodes.c.imported))
                for cache in (tables.folds, tables.occupancies, tables.placements):
                    db.execute(delete(cache))
            caches.restore(store, limits_of(file.current.care), END)
            assert changed_answers(file, store) == []


@pytest.mark.parametrize(
    ("table", "schema"),
    [("episodes", "Episode"), ("charted", "ChartedEvent"), ("pauses", "Pause")],
)
def test_a_csv_file_keeps_its_columns_in_their_places(table, schema):
    """The columns are a schema's fields, which the first release also gave in that order."""
    lists = (answer for path, answer in ASKED["answers"].items() if path.endswith(f"/{table}"))
    released = list(next(item for answer in lists for item in answer["items"]))
    assert list(getattr(care, schema).model_fields)[: len(released)] == released


def test_banked_load_and_open_alerts_carry_on(ward):
    settings, store = ward
    before = {bed["id"]: bed for bed in ASKED["answers"]["/api/v1/beds"]["items"]}
    assert before["a"]["surfaces"]["back"]["loaded_s"] > 5400
    past = Backfill(store, settings, END + 30)
    past.observe([observation("supine", END + 30 + second) for second in range(1, 90)])
    past.observe([observation("left", END + 30 + second, "c") for second in range(1, 90)])
    past.finish(END + 120)
    with store.reading() as db:
        one, two = board.bed_states(db, settings, "ac", END + 120)
        newest = history.episodes(db, two.stay.id).items[-1]
    assert (one.turn_state, [a.kind for a in one.alerts]) == ("overdue", ["prolonged_posture"])
    assert two.turn_due_at == pytest.approx(number(before["c"]["turn_due_at"]))
    assert [alert.id for alert in two.alerts] == [alert["id"] for alert in before["c"]["alerts"]]
    assert newest.id == ASKED["answers"][f"/api/v1/stays/{two.stay.id}/episodes"]["items"][-1]["id"]


def test_a_plans_wound_and_score_are_the_stays_first(ward):
    settings, store = ward
    with store.reading() as db:
        bed = board.bed_state(db, settings, "a", END)
        wounds, scores = outcomes.assessments(db, bed.stay.id)
    assert (wounds, scores) == ([*bed.wounds], [bed.risk])
    assert [(w.site, w.stage, w.present_on_admission) for w in wounds] == [("sacrum", None, None)]
    assert (bed.risk.scale, bed.risk.score) == ("Braden", 11)


def test_what_it_stored_can_be_corrected(ward):
    settings, store = ward
    past = Backfill(store, settings, END)
    with past.staff_transaction(END + 5, "Nurse") as act:
        blind, body = board.bed_states(act.db, settings, "ed", act.now)
        (turn,) = history.charted(act.db, settings, blind.stay.id).items
        charting.correct(act, turn.id, None)
        (left,) = history.stays(act.db, current=False, admitted=True).items
        corrections.reopen(act, left.id, "b")
        named = admissions.name_stay(act, body.stay.id, Patient("Simulated patient 6"))
    with store.reading() as db:
        struck, back, same = board.bed_states(db, settings, "ebd", END + 5)
    assert (blind.turn_state, struck.turn_state, struck.surface) == ("ok", "overdue", "back")
    assert (back.stay.id, back.stay.plan.fall_risk) == (left.id, True)
    assert (same.stay, same.turn_due_at) == (named, body.turn_due_at)


def test_an_entry_that_bears_on_no_clock_rewrites_none_of_its_hours(ward):
    settings, store = ward
    with Backfill(store, settings, END).staff_transaction(END, "Nurse") as act:
        before = board.bed_states(act.db, settings, "ae", END)
        episodes = history.episodes(act.db, None, limit=1000).items
        stay, heel = before[0].stay, WoundEntry(Site.LEFT_HEEL, WoundStage.STAGE_1, True)
        charting.chart(act, stay.id, ChartKind.WOUND, wound=heel, time=stay.start)
        (turn,) = history.charted(act.db, settings, before[1].stay.id).items
        charting.correct(act, turn.id, turn.kind, note="With a slide sheet")
    with store.reading() as db:
        after = board.bed_states(db, settings, "ae", END)
        assert history.episodes(db, None, limit=1000).items == episodes
    assert [(bed.surfaces, bed.sites) for bed in after] == [(b.surfaces, b.sites) for b in before]
    assert [wound.site for wound in after[0].wounds] == ["sacrum", "left_heel"]


@pytest.mark.parametrize(
    "damage",
    [
        """UPDATE openings SET opening = replace(opening, '"format": 1', '"format": 2')""",
        "UPDATE openings SET opening = replace(opening, 'banked_s', 'saved_s')",
        "UPDATE plans SET plan = replace(plan, 'fall_risk', 'falls')",
    ],
)
def test_what_this_version_does_not_know_is_refused_and_never_read_as_nothing(ward, damage):
    settings, store = ward
    with store.writing() as db:
        db.execute(text(damage))
    with store.reading() as db, pytest.raises(StoreError, match="cannot be read"):
        board.bed_states(db, settings, now=END)
