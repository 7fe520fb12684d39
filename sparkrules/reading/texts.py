"""Texts as ranges of one buffer, so that kernels can compare and hash them where they lie."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy import uint64

from sparkrules.core.arrays import Bytes, Flags, Ids, as_ids
from sparkrules.core.intrinsics import word_at
from sparkrules.core.jit import inlined, kernel


class Texts(NamedTuple):
    """Text `i` is `data[starts[i]:stops[i]]`. Kernels are compiled for a read-only `data`."""

    data: Bytes
    starts: Ids
    stops: Ids

    @classmethod
    def of(cls, text: pa.StringArray) -> Texts:
        offsets = as_ids(np.frombuffer(text.buffers()[1], np.int32)[text.offset : text.offset + len(text) + 1])
        return cls(np.frombuffer(memoryview(text.buffers()[2]).toreadonly(), np.uint8), offsets[:-1], offsets[1:])

    @property
    def size(self) -> int:
        return len(self.starts)

    def take(self, chosen: slice | np.ndarray) -> Texts:
        return Texts(self.data, self.starts[chosen], self.stops[chosen])

    def run_starts(self) -> Flags:
        """Which texts differ from the one before. They must lie in order."""
        flags = np.ones(self.size, np.bool_)
        _flag_changes(self, flags)
        return flags

    def to_arrow(self) -> pa.Array:
        """Every other value of an array that also has the gaps between them."""
        bounds = np.zeros(2 * self.size + 1, np.int32)
        bounds[1::2], bounds[2::2] = self.starts, self.stops
        both = pa.Array.from_buffers(pa.string(), 2 * self.size, [None, pa.py_buffer(bounds), pa.py_buffer(self.data)])
        return both.take(np.arange(1, len(both), 2, dtype=np.int32))


@inlined
def short_word(data: Bytes, start: int, stop: int) -> np.uint64:
    """Fewer than 8 bytes as a word, with zeros above them."""
    if start + 8 <= len(data):
        return word_at(data, start) & (uint64(1) << uint64(8 * (stop - start))) - uint64(1)
    word = uint64(0)
    while stop > start:
        word, stop = word << uint64(8) | uint64(data[uint64(stop - 1)]), stop - 1
    return word


@kernel
def _flag_changes(texts: Texts, flags: Flags) -> None:
    data, starts, stops = texts
    for row in range(1, len(flags)):
        at, stop, back = int(starts[row]), int(stops[row]), starts[row] - starts[row - 1]
        difference = uint64(stop - back != stops[row - 1])
        while at + 8 <= stop:
            difference, at = difference | word_at(data, at) ^ word_at(data, at - back), at + 8
        flags[row] = (difference | short_word(data, at, stop) ^ short_word(data, at - back, stop - back)) != 0
