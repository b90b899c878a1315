import json

import pytest

from smartbed_core.errors import SettingsError
from smartbed_core.settings import load_settings
from smartbed_core.settings.sources import SerialSource

MQTT = {"type": "mqtt", "topic": "beds/+"}


@pytest.mark.parametrize(
    ("beds", "cause"),
    [
        ({"a": MQTT, "b": {**MQTT, "topic": "beds/a"}}, "a and b both read topic beds/a"),
        ({"a": {**MQTT, "topic": "beds/#"}}, "bed a: .*the only wildcard is one"),
        ({"a": {**MQTT, "header": "AA"}}, 'header is not a setting of format = "json"'),
        ({"a": {**MQTT, "format": "binary", "header": "0xAA"}}, "not bytes in hexadecimal"),
        ({"a": {**MQTT, "row_order": [0, 0]}}, "row_order must hold each of 0 to 63 once"),
        ({"a": {**MQTT, "scale": 0}}, "every bed look empty"),
        ({"a": {"type": "serial", "port": "p", "format": "binary"}}, "header, trailer or packets"),
        ({"a": {"type": "boditrak", "url": "dataport"}}, "like http://"),
    ],
)
def test_a_bad_source_is_refused_with_its_cause(ingest, beds, cause):
    ingest.write(beds)
    with pytest.raises(SettingsError, match=cause):
        load_settings(ingest.config)


def test_two_names_of_one_port_are_one_port(ingest, tmp_path):
    (tmp_path / "by-id").symlink_to(tmp_path / "tty")
    ingest.write(
        {name: {"type": "serial", "port": str(tmp_path / name)} for name in ("by-id", "tty")}
    )
    with pytest.raises(SettingsError, match="both read port"):
        load_settings(ingest.config)


def test_certificates_are_never_silently_left_unused(ingest):
    ingest.write({}, mqtt={"url": "mqtt://broker", "ca_file": "ca.crt"})
    with pytest.raises(SettingsError, match="mqtts://"):
        load_settings(ingest.config)


def test_a_source_as_json_is_read_back_as_it_was():
    given = {"type": "serial", "port": "p", "format": "binary", "header": "AA 55"}
    given |= {"poll_command": "\u00aa\n", "poll_every": "0.25s"}
    source = SerialSource.model_validate(given)
    assert json.loads(source.model_dump_json(exclude_unset=True)) == given
