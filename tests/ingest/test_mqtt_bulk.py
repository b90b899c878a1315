import pytest
from hypothesis import given
from hypothesis import strategies as st

from smartbed_ingest.sources.mqtt_bulk import PacketSorter

PING_RESPONSE = b"\xd0\x00"
RETAINED = b"\x31\x04\x00\x01ax"


def counted(data):
    length, digits = len(data), []
    while True:
        length, digit = divmod(length, 128)
        digits.append(digit | (0x80 if length else 0))
        if not length:
            return bytes(digits) + data


def publish(topic, payload, properties):
    counted_properties = b"" if properties is None else counted(properties)
    return b"\x30" + counted(len(topic).to_bytes(2) + topic + counted_properties + payload)


filler = st.sampled_from([0, 1, 120, 130, 16_400]).map(lambda length: b"\x30" * length)
messages = st.tuples(st.binary(min_size=1, max_size=5), filler, filler)


@given(
    st.lists(messages | st.sampled_from([PING_RESPONSE, RETAINED]), max_size=6),
    st.booleans(),
    st.sampled_from([1, 3, 1000, 2**16]),
)
def test_however_it_is_chunked_each_packet_comes_out_whole(packets, is_v5, size):
    stream = b"".join(
        each if isinstance(each, bytes) else publish(*each[:2], each[2] if is_v5 else None)
        for each in packets
    )
    sorter, size = PacketSorter(is_v5), max(size, len(stream) // 500)
    for start in range(0, len(stream), size):
        sorter.feed(stream[start : start + size])
    assert [m[:2] for m in sorter.messages] == [p[:2] for p in packets if isinstance(p, tuple)]
    assert sorter.others == b"".join(p for p in packets if isinstance(p, bytes))


@pytest.mark.parametrize(
    "stream",
    [b"\x30\xff\xff\xff\xff", b"\x30\x00", b"\x30\x03\x00\x09a", b"\x30\x04\x00\x01a\x05"],
)
def test_a_broken_packet_ends_the_connection(stream):
    with pytest.raises(ConnectionError):
        PacketSorter(has_properties=True).feed(stream + PING_RESPONSE)
