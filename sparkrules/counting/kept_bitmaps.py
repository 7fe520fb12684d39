"""Bitmaps that were squeezed down to the rows of one item, kept for the next levels of a search.

Those ask about fewer items within the same rows, and reading the rows again would be most of their cost.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.core.arrays import Counts, Ids, Words
from sparkrules.core.intrinsics import atomic_add, atomic_max
from sparkrules.core.jit import inlined
from sparkrules.counting.vectors import VECTOR_WORDS, aligned_words

#: An entry's label holds its place in the pool in this many bits, and above them its number of items.
_PLACE_BITS = 40


class KeptBitmaps(NamedTuple):
    """Threads fill the pool side by side, until it is full. An entry has its items, and then a bitmap for each."""

    pool: Words
    #: One number: the words that have been handed out, which may pass the pool's end.
    taken: Words
    #: For each item, the label of its largest finished entry, or 0.
    labels: Words

    @classmethod
    def of(cls, items: int, words: int) -> KeptBitmaps:
        return cls(aligned_words(words), np.zeros(1, np.uint64), np.zeros(items, np.uint64))


@inlined
def spacing(words: int) -> int:
    """How far apart an entry's bitmaps lie. All but short ones start a cache line."""
    return words if words <= VECTOR_WORDS // 2 else _whole_vectors(words)


@inlined
def _whole_vectors(words: int) -> int:
    return (words + VECTOR_WORDS - 1) & -VECTOR_WORDS


@inlined
def recall(kept: KeptBitmaps, root: int, words: int, places: Counts) -> tuple[int, int]:
    """Puts the places of the root's bitmaps in `places`, where that is not −1. Gives how many, and of how many."""
    label = atomic_add(kept.labels, root, 0)
    size, start, found = label >> _PLACE_BITS, label & (1 << _PLACE_BITS) - 1, 0
    for slot in range(size):
        item = kept.pool[uint64(start + slot)]
        if places[item] >= 0:
            places[item], found = start + _whole_vectors(size) + slot * spacing(words), found + 1
    return found, size


@inlined
def reserve(kept: KeptBitmaps, items: Ids, words: int) -> int:
    """Starts an entry. Gives the place of its first bitmap, or −1 if the pool has no room."""
    size = _whole_vectors(len(items)) + _whole_vectors(len(items) * spacing(words))
    start = atomic_add(kept.taken, 0, size)
    if start + size > len(kept.pool):
        return -1
    for slot, item in enumerate(items):
        kept.pool[uint64(start + slot)] = item
    return start + _whole_vectors(len(items))


@inlined
def publish(kept: KeptBitmaps, root: int, place: int, items: int) -> None:
    """Lets all threads recall the entry whose bitmaps start at `place`, now that they are written."""
    atomic_max(kept.labels, root, items << _PLACE_BITS | place - _whole_vectors(items))
