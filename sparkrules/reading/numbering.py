"""Numbers for names and transaction keys, in order of appearance, across any number of batches.

A key is known by a 96-bit hash, its fingerprint, so a long key takes no more room than a short one. Among a billion
keys, the chance that any two share a fingerprint is below 10⁻¹¹.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numba import uint64

from sparkrules.core.arrays import Ids, Words, cleared
from sparkrules.core.intrinsics import prefetch, word_at
from sparkrules.core.jit import inlined, kernel
from sparkrules.errors import LimitError
from sparkrules.reading.rows import one_type
from sparkrules.reading.texts import Texts, short_word

#: A slot has two words. The low half of the second holds the key's number plus 1, and is 0 in a free slot.
_NUMBER = np.uint64(2**32 - 1)
_AHEAD = 16


def fingerprints(columns: Sequence[pa.Array]) -> Words:
    """Two words for each row. An integer has the fingerprint of its digits."""
    prints = cleared((len(columns[0]), 2), np.uint64)
    for column in filter(len, columns):
        _mix_in(Texts.of(column.cast(pa.string())), prints)
    return prints


def number_texts(texts: Texts) -> tuple[Ids, Ids]:
    """The number of each text, and where each number first stands. The table follows the distinct texts in size."""
    numbers, firsts = np.empty(texts.size, np.int32), np.empty(texts.size, np.int32)
    slots, done, known = np.empty((0, 2), np.uint64), 0, 0
    while done < texts.size:
        slots = _moved(slots, min(max(1024, 8 * len(slots)), 2 << texts.size.bit_length()))
        done, known = _number_texts(texts, done, slots, known, numbers, firsts)
    return numbers, firsts[:known]


def _moved(earlier: Words, size: int) -> Words:
    slots = cleared((size, 2), np.uint64)
    _move(earlier, slots)
    return slots


class Numbering:
    """A hash table of fingerprints, with linear probing."""

    def __init__(self) -> None:
        self.size = 0
        self._slots = np.zeros((0, 2), np.uint64)

    def growth(self, more: int) -> int:
        """The bytes that adding this many keys may allocate."""
        needed = self.size + more
        return 0 if 4 * needed < 3 * len(self._slots) else 16 << (4 * needed // 3 + 1).bit_length()

    def add(self, prints: Words) -> tuple[Ids, Ids]:
        """The number of each key, and where the new ones first stand."""
        if self.size + len(prints) >= 2**31:
            raise LimitError("The input has more than 2 billion transactions. Read it with --engine spark.")
        if size := self.growth(len(prints)):
            self._slots = _moved(self._slots, size // 16)
        numbers, new = np.empty(len(prints), np.int32), np.empty(len(prints), np.int32)
        count = _number(np.require(prints, np.uint64, ("C", "W")), self._slots, self.size, numbers, new)
        self.size += count
        return numbers, new[:count]


class Names:
    """The distinct names of all batches."""

    def __init__(self) -> None:
        self.numbering = Numbering()
        self._parts: list[pa.Array] = []
        self._text = False

    def add(self, names: pa.Array) -> Ids:
        numbers, new = self.numbering.add(fingerprints([names]))
        if len(new):
            self._parts.append(names.take(new))
        self._text |= len(names) > 0 and pa.types.is_string(names.type)
        return numbers

    def to_arrow(self) -> pa.Array:
        names = one_type(self._parts).combine_chunks()
        return names.cast(pa.string()) if self._text else names


@kernel
def _mix_in(texts: Texts, prints: Words) -> None:
    for row in range(len(prints)):
        prints[row, 0], prints[row, 1] = _mixed(texts, row, prints[row, 0], prints[row, 1])


@inlined
def _mixed(texts: Texts, row: int, one: np.uint64, other: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Each word of a text goes through the finalisers of SplitMix64 and MurmurHash3.

    The last word is never full, and its top byte takes the length, so that a key's columns stay apart.
    """
    at = start = int(texts.starts[uint64(row)])
    stop = int(texts.stops[uint64(row)])
    while at + 8 <= stop:
        word, at = word_at(texts.data, at), at + 8
        one, other = _split_mix(one ^ word), _murmur(other + word)
    word = short_word(texts.data, at, stop) | uint64(stop - start) << uint64(56)
    return _split_mix(one ^ word), _murmur(other + word)


@inlined
def _split_mix(word: np.uint64) -> np.uint64:
    word += uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> uint64(27))) * uint64(0x94D049BB133111EB)
    return word ^ (word >> uint64(31))


@inlined
def _murmur(word: np.uint64) -> np.uint64:
    word ^= uint64(0x2545F4914F6CDD1D)
    word = (word ^ (word >> uint64(33))) * uint64(0xFF51AFD7ED558CCD)
    word = (word ^ (word >> uint64(33))) * uint64(0xC4CEB9FE1A85EC53)
    return word ^ (word >> uint64(33))


@inlined
def _home(word: np.uint64, slots: Words) -> np.uint64:
    """From the top bits, so that moving to a larger table walks through both in order."""
    return ((word >> uint64(32)) * uint64(len(slots))) >> uint64(32)


@inlined
def _number_of(one: np.uint64, other: np.uint64, slots: Words, unused: int) -> int:
    """The number of a fingerprint. A new one gets the number `unused`."""
    at, other = _home(one, slots), other & ~_NUMBER
    while slots[at, 0] != one or slots[at, 1] & ~_NUMBER != other or not slots[at, 1]:
        if not slots[at, 1]:
            slots[at, 0], slots[at, 1] = one, other | uint64(unused + 1)
            break
        at = (at + uint64(1)) & uint64(len(slots) - 1)
    return np.int64(slots[at, 1] & _NUMBER) - 1  # type: ignore[return-value]


@kernel
def _number(prints: Words, slots: Words, known: int, numbers: Ids, new: Ids) -> int:
    count = 0
    for row in range(len(prints)):
        if row + _AHEAD < len(prints):
            prefetch(slots, 2 * np.int64(_home(prints[row + _AHEAD, 0], slots)))
        numbers[row], new[uint64(count)] = _number_of(prints[row, 0], prints[row, 1], slots, known + count), row
        count += numbers[row] == known + count
    return count


@kernel
def _number_texts(texts: Texts, row: int, slots: Words, known: int, numbers: Ids, firsts: Ids) -> tuple[int, int]:
    """Goes on from `row` until the table is half full. Gives the next row, and how many texts are known then."""
    while row < len(numbers) and 2 * known < len(slots):
        one, other = _mixed(texts, row, uint64(0), uint64(0))
        number = numbers[uint64(row)] = _number_of(one, other, slots, known)
        if number == known:
            firsts[uint64(known)], known = row, known + 1
        row += 1
    return row, known


@kernel
def _move(earlier: Words, slots: Words) -> None:
    last = uint64(len(slots) - 1)
    for row in range(len(earlier)):
        if earlier[row, 1]:
            at = _home(earlier[row, 0], slots)
            while slots[at, 1]:
                at = (at + uint64(1)) & last
            slots[at, 0], slots[at, 1] = earlier[row, 0], earlier[row, 1]
