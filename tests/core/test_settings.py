from datetime import timedelta

import pytest

from smartbed_core.errors import SettingsError
from smartbed_core.settings import Settings, SettingsFile, load_settings
from smartbed_core.settings.care import CareSettings
from smartbed_core.settings.integrations import IntegrationSettings
from smartbed_core.settings.registry import Registry
from smartbed_core.settings.server import ServerSettings

BED = """
[[beds]]
id = "icu-1"
mat = { size = "32x64", seen_from = "above" }
source = { type = "mqtt", topic = "smartbed/icu-1/frames", format = "json" }
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "smartbed.toml"


def test_defaults_are_local_and_data_lies_beside_the_file(path):
    path.write_text(BED)
    settings = load_settings(path)
    assert settings.server.host == "127.0.0.1"
    assert settings.data_dir == path.parent / "data"
    assert settings.beds_by_id["icu-1"].mat.grid.shape == (64, 32)


def test_a_file_saved_by_notepad_reads_the_same(path):
    path.write_text(BED)
    plain = load_settings(path)
    path.write_text(BED, encoding="utf-8-sig", newline="\r\n")
    assert load_settings(path) == plain


@pytest.mark.parametrize(
    ("text", "seconds"), [("2h", 7200), ("1h 30m", 5400), ("1.5s", 1.5), ("1250ms", 1.25)]
)
def test_durations(path, text, seconds):
    path.write_text(f'[care]\nturn_every = "{text}"')
    assert load_settings(path).care.turn_every == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["1ms", "9999d"])
def test_every_duration_has_a_range(path, text):
    tables = {"care": CareSettings, "server": ServerSettings, "integrations": IntegrationSettings}
    keys = [
        f"{table}.{key}"
        for table, section in tables.items()
        for key, field in section.model_fields.items()
        if field.annotation is timedelta
    ]
    assert "care.stale_after" in keys
    for key in keys:
        path.write_text(f'{key} = "{text}"')
        with pytest.raises(SettingsError, match=f"{key}: it must be from"):
            load_settings(path)


def test_a_dead_line_that_the_mat_does_not_have_is_refused(path):
    path.write_text(BED.replace("seen_from", "dead_columns = [32], seen_from"))
    with pytest.raises(SettingsError, match="dead_columns holds 32, but they count from 0 to 31"):
        load_settings(path)


def test_a_variable_overrides_one_key_and_keeps_the_rest(path, monkeypatch):
    path.write_text('[care]\nturn_every = "4h"\nstale_after = "5s"')
    monkeypatch.setenv("SMARTBED_CARE__TURN_EVERY", "3h")
    care = load_settings(path).care
    assert (care.turn_every, care.stale_after) == (timedelta(hours=3), timedelta(seconds=5))


@pytest.mark.parametrize(
    ("variable", "message"),
    [("SMARTBED_SERVER_PORT", "SMARTBED_SERVER__PORT"), ("SMARTBED_SERVER__PROT", "server.prot")],
)
def test_a_misspelt_variable_is_named(path, monkeypatch, variable, message):
    path.touch()
    monkeypatch.setenv(variable, "1")
    with pytest.raises(SettingsError, match=message):
        load_settings(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[care]\nturn_evry = "2h"', "care.turn_evry: unknown key"),
        ("colour = 1", "colour: unknown key"),
        ('_env_file = "x"', "_env_file: unknown key"),
        ("[care]\nturn_every = 2", "care.turn_every: 2 is not a duration"),
        ('[care]\nturn_every = "-2h"', "not a duration"),
        ('[care]\nturn_every = "0s"', "more than zero"),
        (BED.replace(', seen_from = "above"', ""), "bed icu-1: mat: seen_from .*smartbed probe"),
        (BED.replace("32x64", "64x32"), "bed icu-1: .*is it 32x64"),
        (BED.replace('id = "icu-1"', ""), "bed number 1: id: this key is needed"),
        (BED + BED, "2 beds have the id icu-1"),
        ("[care", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(path, text, message):
    path.write_text(text)
    with pytest.raises(SettingsError, match=message):
        load_settings(path)


@pytest.mark.parametrize("url", ["http://:hunter2@host", "redis://:hunter2/x@host"])
def test_an_error_shows_no_password(path, url):
    path.write_text(f'redis_url = "{url}"')
    with pytest.raises(SettingsError, match="redis_url") as error:
        load_settings(path)
    assert "hunter2" not in str(error.value)


def test_beds_follow_the_file_but_not_into_a_mistake(path, caplog):
    path.write_text(BED)
    file = SettingsFile(path)
    assert list(file.current.beds_by_id) == ["icu-1"]
    for text in (BED + BED.replace("icu-1", "icu-2"), BED + "[oops"):
        path.write_text(text)
        file.refresh()
        file.refresh()
        assert list(file.current.beds_by_id) == ["icu-1", "icu-2"]
    assert "not valid TOML" in caplog.text


def test_an_added_mat_gives_way_to_the_files_on_the_same_port_under_another_name(tmp_path):
    (tmp_path / "by-id").symlink_to(tmp_path / "ttyUSB0")

    def block(id_, port):
        source = {"type": "serial", "port": str(tmp_path / port)}
        return {"id": id_, "mat": {"size": "32x64", "seen_from": "above"}, "source": source}

    settings = Settings(beds=[block("a", "ttyUSB0")])
    added = Registry(version=1, mats=(block("m1", "by-id"), block("m2", "ttyUSB1")))
    assert list(settings.with_beds(settings.blocks, added).mats_by_id) == ["a", "m2"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "own.env, which cannot be read"),
        ("SMARTBED_LOG_LEVEL=debug".encode("utf-16"), "own.env is not UTF-8"),
        (b"SMARTBED_SERVER_PORT=1", "own.env: smartbed_server_port: unknown key"),
    ],
)
def test_a_wrong_file_of_variables_is_named(path, monkeypatch, content, cause):
    path.write_text(BED)
    monkeypatch.setenv("SMARTBED_ENV_FILE", str(variables := path.with_name("own.env")))
    if content:
        variables.write_bytes(content)
    else:
        variables.mkdir()
    with pytest.raises(SettingsError, match=cause):
        load_settings(path)


def test_a_path_from_the_home_of_an_unknown_user_is_named(path):
    path.write_text('data_dir = "~no-such-user"')
    with pytest.raises(SettingsError, match=r"data_dir: .*home folder"):
        load_settings(path)
