"""A stream's messages as bytes, leaving out the arrays that a still bed has just sent.

A read-only array that a bed's last message also held travels as its number alone, and the reader
puts the very same array back. So that a reader who missed it soon catches up, each is sent whole
again every few seconds.
"""

import itertools
import secrets
from collections.abc import Iterator, KeysView
from typing import Any, Generic, TypeVar

import msgspec
from numpy.typing import NDArray

from smartbed_core.messages import Frame, Observation, pack_array, unpack_array

Message = TypeVar("Message", Frame, Observation)
_Array = NDArray[Any]


class Packer:
    """The sending end of one stream."""

    def __init__(self, resend_every_s: float) -> None:
        self._resend_every_s = resend_every_s
        self._encode = msgspec.msgpack.Encoder(enc_hook=self._pack).encode
        # Another worker's numbers must not be taken for ours.
        self._numbers = itertools.count(secrets.randbits(62))
        self._beds: dict[str, tuple[float, dict[int, tuple[int, _Array]]]] = {}
        self._resends = False
        self._last: dict[int, tuple[int, _Array]] = {}
        self._held: dict[int, tuple[int, _Array]] = {}
        """Numbers by the `id` of their array, which is held so that no other can get that id."""

    def pack(self, message: Frame | Observation, clock_s: float) -> msgspec.Raw:
        """One message, to be sent as an item of a list."""
        bed = message.reading.bed
        resend_at_s, self._last = self._beds.get(bed) or (clock_s, {})
        self._resends = clock_s >= resend_at_s
        self._held = {}
        self._beds[bed] = (
            clock_s + self._resend_every_s if self._resends else resend_at_s,
            self._held,
        )
        return msgspec.Raw(self._encode(message))

    def _pack(self, array: _Array) -> object:
        if sent := self._last.get(id(array)):
            self._held[id(array)] = sent
            return (*pack_array(array), sent[0]) if self._resends else sent[0]
        if array.flags.writeable:
            return pack_array(array)
        number, _ = self._held.setdefault(id(array), (next(self._numbers), array))
        return *pack_array(array), number


class Unpacker(Generic[Message]):
    """The receiving end of one stream."""

    def __init__(self, kind: type[Message]) -> None:
        self._decoder: msgspec.msgpack.Decoder[Message]
        self._decoder = msgspec.msgpack.Decoder(kind, dec_hook=self._unpack)
        self._split = msgspec.msgpack.Decoder(list[msgspec.Raw]).decode
        self._arrays: dict[int, _Array] = {}
        self._numbers_of: dict[str, KeysView[int]] = {}
        self._held: dict[int, _Array] = {}

    def unpack(self, data: bytes) -> Iterator[Message]:
        """The messages in a list of them, but for those that name an array that never came."""
        for packed in self._split(data):
            self._held = {}
            try:
                message = self._decoder.decode(packed)
            except KeyError:
                continue
            if (last := self._numbers_of.get(message.reading.bed, ())) != self._held.keys():
                for number in last:
                    del self._arrays[number]
                self._arrays.update(self._held)
                self._numbers_of[message.reading.bed] = self._held.keys()
            yield message

    def _unpack(self, kind: type, packed: Any) -> _Array:
        if isinstance(packed, int):
            array = self._held[packed] = self._arrays[packed]
            return array
        array = unpack_array(kind, packed[:3])
        if len(packed) > 3:
            array = self._held[packed[3]] = self._arrays.get(packed[3], array)
        return array
