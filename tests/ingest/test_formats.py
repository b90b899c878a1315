import json
import struct
import time
import tracemalloc

import hypothesis
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smartbed_core.errors import FrameError
from smartbed_core.settings.sources import FormatSettings
from smartbed_ingest.formats import MAX_MESSAGE_BYTES, format_for

SHAPE = 3, 8
CELLS = np.arange(24, dtype=np.float32) * 10
FRAME = CELLS.reshape(SHAPE)
WHOLE = CELLS.astype(int).tolist()


def decode(message, shape=SHAPE, **settings):
    message = message.encode() if isinstance(message, str) else message
    return format_for(FormatSettings(**settings), shape).decode(message)


def joined(separator, spell=str):
    return separator.join(map(spell, WHOLE))


@pytest.mark.parametrize(
    ("message", "settings"),
    [
        (json.dumps({"pressure": WHOLE}), {}),
        (json.dumps({"pressure": FRAME.tolist()}, indent=2), {}),
        ("\ufeff" + json.dumps({"pressure": [WHOLE], "time": "soon"}), {}),
        (json.dumps({"mat": {"grids": [[], WHOLE]}}), {"values_at": "mat.grids.1"}),
        (json.dumps(WHOLE), {"values_at": ""}),
        (json.dumps({"pressure": FRAME.T.tolist()}), {"order": "columns"}),
        (json.dumps({"pressure": (4095 - CELLS).tolist()}), {"scale": -1, "offset": 4095}),
        (json.dumps({"pressure": WHOLE}) + "\r\n\0", {}),
        (joined(","), {"format": "text"}),
        (joined(",") + "\0", {"format": "text"}),
        ("8x3 mmHg\n" + "\n".join(" ".join(map(str, row)) for row in FRAME), {"format": "text"}),
        (joined(", ") + ",\r\n", {"format": "text"}),
        (joined("\t") + "\t\r\n", {"format": "text"}),
        (joined(" ", "{:6}".format), {"format": "text"}),
        (joined(",", "{:+05}".format) + ";", {"format": "text"}),
        (joined(";", "{},0".format), {"format": "text"}),
        (joined(" ", "{},00".format), {"format": "text"}),
        ("\n".join(" ".join(map(str, row)) for row in FRAME), {"format": "text"}),
        (
            f"$M,12:00:01,{joined(',')},*7F",
            {"format": "text", "prefix": "$M,", "skip_before": 1, "skip_after": 1},
        ),
        (struct.pack("<24H", *WHOLE), {"format": "binary"}),
        (
            b"\xaa\xab\xac" + struct.pack(">24H", *WHOLE) + b"more",
            {"format": "binary", "header": "AA AB AC", "byte_order": "big", "skip_after": 4},
        ),
        (
            bytes(WHOLE) + b"\xff\xfe\xfe\xff",
            {"format": "binary", "cell": "u8", "trailer": "FF FE FE FF"},
        ),
        (
            b"\x01\x18" + bytes(WHOLE[1:]) + b"\0",
            {"format": "binary", "cell": "u8", "packets": "cobs"},
        ),
    ],
)
def test_each_way_of_writing_a_frame_gives_the_same_one(message, settings):
    assert np.array_equal(decode(message, **settings).values, FRAME)


def test_an_error_that_is_kept_spoils_no_later_frame():
    with pytest.raises(FrameError) as kept:
        decode(json.dumps({"cells": WHOLE}))
    assert np.array_equal(decode(json.dumps({"pressure": WHOLE})).values, FRAME)
    assert "no array" in str(kept.value)


def test_cells_in_wiring_order():
    sent = json.dumps({"pressure": [1, 2, 3, 4, 5, 6]})
    assert decode(sent, (2, 3), serpentine=True).values.tolist() == [[1, 2, 3], [6, 5, 4]]
    wired = decode(sent, (2, 3), row_order=[1, 0], column_order=[2, 0, 1])
    assert wired.values.tolist() == [[6, 4, 5], [3, 1, 2]]


@pytest.mark.parametrize(
    ("checksum", "check"),
    [
        ("sum8", "DD"),
        ("xor8", "31"),
        ("sum16", "01DD"),
        ("crc16-ccitt", "29B1"),
        ("crc16-xmodem", "31C3"),
        ("crc32", "CBF43926"),
    ],
)
def test_checksums_give_their_published_check_values(checksum, check):
    settings = {"format": "binary", "cell": "u8", "byte_order": "big", "checksum": checksum}
    settings |= {"header": "AA", "checksum_from": 1}
    assert decode(b"\xaa123456789" + bytes.fromhex(check), (3, 3), **settings).values[2, 2] == 57
    with pytest.raises(FrameError, match="checksum is wrong"):
        decode(b"\xaa123456788" + bytes.fromhex(check), (3, 3), **settings)


@pytest.mark.parametrize(
    "time",
    [
        "2026-03-01T12:00:00.5Z",
        "2026-03-01T13:00:00.5+01:00",
        1772366400.5,
        1772366400500,
        1772366400500000,
    ],
)
def test_a_mats_time_is_iso_text_or_a_count_since_the_epoch(time):
    assert decode(json.dumps({"pressure": WHOLE, "time": time})).mat_time == 1772366400.5


@pytest.mark.parametrize(
    ("message", "settings", "cause"),
    [
        ('{"pressure": []}', {}, "got 0 values.*has the mat failed"),
        ('{"cells": [1]}', {}, 'no array at "pressure"'),
        ('{"pressure": [1, NaN]}', {}, "got NaN"),
        ('{"pressure": [1, null]}', {}, "null, text or something else"),
        ('{"pressure": [1, 2', {}, "invalid JSON: it is cut off after 18 bytes"),
        (json.dumps({"pressure": WHOLE}) + "\x03", {}, r"invalid JSON.*230\]}\\x03"),
        ("[" * 2000 + "]" * 2000, {}, "nested more than 1024"),
        (json.dumps({"pressure": [1e300, *WHOLE[1:]]}), {}, r"value 1 is 1e\+300"),
        (json.dumps({"pressure": FRAME.T.tolist()}), {}, 'order = "columns"'),
        (json.dumps({"pressure": [WHOLE[:7], WHOLE[7:16], WHOLE[16:]]}), {}, "3 lists of 8 each"),
        (" " * (MAX_MESSAGE_BYTES + 1), {}, "the limit is 1048576"),
        (joined(",").replace(",50,", ",,"), {"format": "text"}, "value 6 is empty"),
        (joined(",").replace(",50,", ",nan,"), {"format": "text"}, "value 6 is nan"),
        (joined(",").replace(",50,", ",5_0,"), {"format": "text"}, "value 6 is '5_0'"),
        ("\x1b[2J\x07", {"format": "text"}, r"'\\x1b\[2J\\x07'"),
        ("01," * 70_000, {"format": "text"}, "limit of 65536 values"),
        ("1 2 3 4 5 6 7 8", {"format": "text"}, 'set line = "row"'),
        (bytes(47), {"format": "binary"}, "got 47 bytes.* has 48"),
        (b"\xff" * 96, {"format": "binary", "cell": "f32"}, "value 1 is nan"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_message_is_refused_with_its_cause(message, settings, cause):
    with pytest.raises(FrameError, match=cause):
        decode(message, **settings)


WIRES = [
    {"format": "json"},
    {"format": "text"},
    {"format": "text", "line": "row"},
    {"format": "binary", "cell": "u8", "header": "AA 55 03 99"},
    {"format": "binary", "cell": "u8", "trailer": "FF FE FE FF"},
    {"format": "binary", "cell": "u8", "header": "AA 55", "trailer": "0D", "checksum": "sum8"},
    {"format": "binary", "cell": "u8", "header": "AA 55", "checksum": "crc32"},
    {"format": "binary", "cell": "u8", "trailer": "FF FE", "checksum": "crc32"},
    {"format": "binary", "cell": "u8", "packets": "cobs"},
    {"format": "binary", "cell": "u8", "packets": "slip", "order": "columns", "serpentine": True},
]
BIG = 8, 12
seeds = st.integers(0, 2**32)
every_wire = pytest.mark.parametrize(
    "settings", WIRES, ids=lambda wire: "-".join(map(str, wire.values()))
)


def frames_with_marks_in_them(wire, rng, count, place=None):
    """Random frames, each holding the trailer and header at a place of its own, or at `place`."""
    mark = list(wire.settings.trailer + wire.settings.header) or [0xC0, 0xDB, 0]
    frames = rng.integers(256, size=(count, BIG[0] * BIG[1]))
    places = rng.permutation(frames.shape[1] - len(mark))
    for frame, own in zip(frames, places, strict=False):
        frame[place or own :][: len(mark)] = mark
    return frames.reshape(count, *BIG).astype(np.float32)


def cut(wire, chunks):
    """The frames of a stream, in which None stands for a pause."""
    cutter, frames = wire.cutter(), []
    for chunk in chunks:
        for message in cutter.pause() if chunk is None else cutter.feed(chunk):
            try:
                if not isinstance(message, FrameError):
                    frames.append(wire.decode(message).values.tolist())
            except FrameError:
                continue
    return frames


def damaged(message, rng):
    """The message with bytes lost or added, so that its length has changed."""
    start, count = rng.integers(len(message)), rng.integers(1, len(message) // 2)
    if rng.random() < 0.5:
        return message[:start] + message[start + count :]
    return message[:start] + rng.bytes(count + 3) + message[start:]


@every_wire
@hypothesis.settings(max_examples=30)
@given(seed=seeds, largest=st.sampled_from([2, 30, 500]))
def test_any_chunking_gives_the_same_frames(settings, seed, largest):
    wire, rng = format_for(FormatSettings(**settings), BIG), np.random.default_rng(seed)
    messages = [wire.encode(frame) for frame in frames_with_marks_in_them(wire, rng, 10)]
    messages[3] = damaged(messages[3], rng)
    stream = b"".join(messages)
    ends = np.cumsum(rng.integers(largest + 1, size=len(stream)))
    chunks = [
        part.tobytes() for part in np.split(np.frombuffer(stream, "u1"), ends[ends < len(stream)])
    ]
    whole = cut(wire, [stream, None])
    assert len(whole) >= 4
    assert cut(wire, [*chunks, None]) == whole


@every_wire
@given(seed=seeds, place=st.none() | st.integers(1, 40), pauses=st.booleans())
def test_after_noise_it_is_right_within_two_frames_and_never_shifted(settings, seed, place, pauses):
    wire, rng = format_for(FormatSettings(**settings), BIG), np.random.default_rng(seed)
    frames = frames_with_marks_in_them(wire, rng, 12, place)
    messages = [wire.encode(frame) for frame in frames]
    messages[5] = damaged(messages[5], rng)
    # With the mark at one place in every frame, only a pause can show the first start.
    chunks = [messages[0], None]
    for message in messages[1:]:
        chunks += [message, None] if pauses else [message]
    got, sent = cut(wire, [*chunks, None]), frames.tolist()
    assert got[:3] == sent[:3]
    assert got[-4:] == sent[8:]
    for frame in got:
        # Without a checksum, a lost digit changes one value and nothing can show it.
        assert frame in sent or np.count_nonzero(np.not_equal(frame, sent[5])) == 1


def test_a_stream_that_could_start_in_two_places_gives_nothing_until_it_pauses():
    wire = format_for(FormatSettings(**WIRES[3]), BIG)
    frames = frames_with_marks_in_them(wire, np.random.default_rng(0), 10, place=20)
    stream = b"".join(map(wire.encode, frames))[24:]  # It starts at the mark in the data.
    assert "cannot find where frames" in str(wire.cutter().feed(stream)[0])
    assert cut(wire, [stream, None, wire.encode(frames[0]), None]) == [frames[0].tolist()]


@every_wire
@pytest.mark.parametrize("filler", [b"1", b"1,2\n"])
def test_an_endless_frame_is_refused_in_bounded_memory(settings, filler):
    wire = format_for(FormatSettings(**settings), (64, 32))
    cutter, chunk, given = wire.cutter(), (filler * 2**16)[: 2**16], 0
    if b"\n" in filler:
        chunk = chunk.replace(b"\n", b",")[:-1] + b"\n"
    tracemalloc.start()
    for _ in range(64):
        given += len(cutter.feed(chunk))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert given
    assert peak < 1.5 * MAX_MESSAGE_BYTES


ROWS = b"".join(b" ".join(b"%4d" % cell for cell in row) + b"\r\n" for row in FRAME)


@pytest.mark.parametrize("title", [b"8x3  0.0-100.0 mmHg\r\n", b"Frame 7\n", b"7\n", b"--\n", b""])
def test_rows_end_at_a_title_or_a_pause(title):
    wire = format_for(FormatSettings(format="text", line="row"), SHAPE)
    cutter = wire.cutter()
    cutter.feed(ROWS[-40:])
    assert not cutter.pause()
    for _ in range(3):
        *_, message = cutter.feed(title + ROWS) + cutter.pause()
        assert np.array_equal(wire.decode(message).values, FRAME)
    assert len(cutter.feed((title + ROWS) * 3 + title)) == 3 * bool(title)


def test_a_flood_of_lines_is_refused_without_looking_at_each(monkeypatch):
    monkeypatch.setattr("smartbed_ingest.formats.text.TextFormat._is_row", lambda *_: 1 / 0)
    with pytest.raises(FrameError, match="got 524288 lines"):
        decode(b"1\n" * (MAX_MESSAGE_BYTES // 2), format="text")


def test_floats_in_the_other_byte_order_are_no_empty_bed():
    settings = {"format": "binary", "cell": "f32"}
    with pytest.raises(FrameError, match="byte_order"):
        decode(CELLS.astype(">f4").tobytes(), **settings)
    for quiet in CELLS * 0, np.full(24, 4e-45):  # A firmware's running mean decays to this.
        decode(quiet.astype("<f4").tobytes(), **settings)


def test_cells_that_all_look_like_the_header_are_quickly_passed_over():
    wire = format_for(FormatSettings(format="binary", cell="u8", header="FF"), (64, 32))
    started_s = time.thread_time()
    assert all(isinstance(each, FrameError) for each in wire.cutter().feed(b"\xff" * 8192))
    assert time.thread_time() - started_s < 0.5
