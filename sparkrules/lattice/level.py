"""The itemsets of one length, as arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.core.arrays import Counts, Flags, Ids, Lists, as_counts, offsets_of
from sparkrules.core.budget import Budget
from sparkrules.core.jit import inlined, kernel
from sparkrules.counting.engine import Pairs


class Level(NamedTuple):
    """Itemsets in lexicographic order, each with its items ascending."""

    items: Ids
    counts: Counts
    #: `links[i, j]` is the place, in the level below, of itemset `i` without its item `j`. The last column thus
    #: names its prefix. A search that needs no subsets keeps only that column.
    links: Ids

    @classmethod
    def of_items(cls, items: Ids, counts: Counts) -> Level:
        return cls(np.array(items, np.int32)[:, None], as_counts(counts), np.zeros((len(items), 1), np.int32))

    @classmethod
    def concatenate(cls, parts: Sequence[Level]) -> Level:
        return parts[0] if len(parts) == 1 else cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def length(self) -> int:
        return self.items.shape[1]

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self)

    def part(self, start: int, stop: int) -> Level:
        return Level._make(column[start:stop] for column in self)

    def keep(self, wanted: Flags) -> Level:
        return self if wanted.all() else Level._make(column.compress(wanted, axis=0) for column in self)


def lengths_of(levels: Sequence[Level]) -> Counts:
    """Of each itemset of the levels."""
    return np.repeat([level.length for level in levels], [level.size for level in levels])


def both_ways(pairs: Pairs, budget: Budget) -> Pairs:
    """The same pairs, with each item's list also holding its partners below it."""
    partners = pairs.partners
    budget.require(32 * len(pairs.counts), "Listing the pairs")
    offsets = offsets_of(partners.lengths + np.bincount(partners.values, minlength=partners.size))
    mirrored = Pairs(Lists(offsets, np.empty(offsets[-1], np.int32)), np.empty(offsets[-1], np.int64))
    _mirror(pairs, offsets.copy(), mirrored)
    return mirrored


@kernel
def _mirror(pairs: Pairs, cursors: Counts, mirrored: Pairs) -> None:
    """Writes each pair to the lists of both its items. `cursors` has the next free place in each list."""
    ((offsets, partners), counts), ((_, all_partners), all_counts) = pairs, mirrored
    for item in range(len(offsets) - 1):
        for pair in range(offsets[item], offsets[item + 1]):
            partner = partners[pair]
            all_partners[cursors[item]], all_counts[cursors[item]] = partner, counts[pair]
            all_partners[cursors[partner]], all_counts[cursors[partner]] = item, counts[pair]
            cursors[item] += 1
            cursors[partner] += 1


@inlined
def seek(values: Ids, start: int, stop: int, wanted: int) -> int:
    """The first place from `start` where the ascending `values` reach `wanted`, else `stop`. Near places are cheap."""
    near = min(stop, start + 6)
    while start < near:
        if values[uint64(start)] >= wanted:
            return start
        start += 1
    while start < stop:
        middle = (start + stop) >> 1
        if values[uint64(middle)] < wanted:
            start = middle + 1
        else:
            stop = middle
    return start
