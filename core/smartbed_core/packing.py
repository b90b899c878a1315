"""A stream's messages as bytes, leaving out the arrays that a still bed has already sent.

A read-only array that a bed's last message also held travels as its number alone, and the reader
puts the very same array back. A reader that never got it names the bed in `lacking`, and the
sender must then be told to `resend`.
"""

import itertools
import math
import secrets
from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from smartbed_core.messages import Frame, Observation, pack_array, unpack_array

Message = TypeVar("Message", Frame, Observation)
_Array = NDArray[Any]
_Numbered = dict[int, tuple[int, _Array]]
"""Numbers by the `id` of their array, which is held so that no other can get that id."""

_NEVER_CAME = np.zeros(0)


class Packer:
    """The sending end of one stream. A mat slower than `longest_interval_s` is sent whole."""

    def __init__(self, longest_interval_s: float = math.inf) -> None:
        self._longest_interval_s = longest_interval_s
        self._encode = msgspec.msgpack.Encoder(enc_hook=self._pack).encode
        # Another worker's numbers must not be taken for ours.
        self._numbers = itertools.count(secrets.randbits(62))
        self._beds: dict[str, _Numbered] = {}
        self._lacking: set[str] = set()
        self._resends = False
        self._last: _Numbered = {}
        self._held: _Numbered = {}

    def pack(self, message: Frame | Observation) -> msgspec.Raw:
        """One message, to be sent as an item of a list."""
        bed = message.reading.bed
        self._resends = message.reading.interval_s > self._longest_interval_s
        if bed in self._lacking:
            self._lacking.remove(bed)
            self._resends = True
        self._last = self._beds.get(bed, {})
        self._beds[bed] = self._held = {}
        return msgspec.Raw(self._encode(message))

    def resend(self, beds: Iterable[str]) -> None:
        """Send the next message of each of these beds whole."""
        self._lacking.update(self._beds.keys() & beds)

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
        self.lacking: set[str] = set()
        """The beds whose last message named an array that never came."""
        self._decoder: msgspec.msgpack.Decoder[Message]
        self._decoder = msgspec.msgpack.Decoder(kind, dec_hook=self._unpack)
        self._split = msgspec.msgpack.Decoder(list[msgspec.Raw]).decode
        self._arrays: dict[int, _Array] = {}
        self._numbers_of: dict[str, list[int]] = {}
        self._numbers: list[int] = []
        self._is_whole = True

    def unpack(self, data: bytes) -> Iterator[Message]:
        """The messages in a list of them, but for those of beds that are `lacking`."""
        for packed in self._split(data):
            self._numbers, self._is_whole = [], True
            message = self._decoder.decode(packed)
            bed, numbers = message.reading.bed, self._numbers
            if (last := self._numbers_of.get(bed, [])) != numbers:
                for number in set(last).difference(numbers):
                    del self._arrays[number]
                self._numbers_of[bed] = numbers
            if self._is_whole:
                self.lacking.discard(bed)
                yield message
            else:
                self.lacking.add(bed)

    def _unpack(self, kind: type, packed: Any) -> _Array:
        if isinstance(packed, int):
            if (array := self._arrays.get(packed)) is None:
                self._is_whole = False
                return _NEVER_CAME
            self._numbers.append(packed)
            return array
        array = unpack_array(kind, packed[:3])
        if len(packed) > 3:
            self._numbers.append(packed[3])
            return self._arrays.setdefault(packed[3], array)
        return array
