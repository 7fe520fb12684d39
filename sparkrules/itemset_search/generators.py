"""The search for generators of Pasquier and others' A-Close (1999), and what it shows about closures on the way.

A subset of a generator is a generator, so Apriori finds them all if it drops each candidate that has a subset's count.

If an item is a perfect extension of a generator, which means that all the generator's rows hold it, then the two
together contain a dropped candidate, and the item is in that candidate. So the dropped candidates name every item that
a closure can gain. Each generator keeps those names in two words, its closure masks.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.core.arrays import Counts, Flags, Ids, Words, as_ids, cleared
from sparkrules.core.intrinsics import atomic_or
from sparkrules.core.jit import kernel
from sparkrules.itemset_search.search import Search
from sparkrules.lattice.join import Joined
from sparkrules.lattice.level import Level

#: The columns of a level's closure masks: bits for items that may be in a generator's closure, and for items that are.
POSSIBLE, CERTAIN = 0, 1


class ItemBits(NamedTuple):
    """Items as the bits of one word, in order. The commonest have a bit each, and runs of the others share one."""

    of_item: Ids
    #: How many items have their own bits, which end at bit 63.
    unshared: int

    @classmethod
    def of(cls, counts: Counts) -> ItemBits:
        """`counts` ascend. Items that share a bit add up to about a 64th of all counts."""
        commoner = np.cumsum(counts[::-1]) - counts[::-1]
        places = np.arange(len(counts))
        from_top = np.minimum(places, 64 * commoner // max(1, int(counts.sum())))
        alone = np.append(from_top, len(counts))[1:] == places + 1
        return cls(as_ids(63 - from_top[::-1]), int(np.logical_and.accumulate(alone).sum()))


class MaskedLevels(NamedTuple):
    levels: list[Level]
    #: For each level, a row of closure masks for each itemset.
    masks: list[Words]
    bits: ItemBits

    @property
    def exhaustive(self) -> bool:
        """Whether nothing was skipped, so that the levels hold all frequent itemsets."""
        return not any(masks.any() for masks in self.masks)


class _Masking(NamedTuple):
    """The items that may be dropped as perfect extensions, each item's bit, and the masks to set, if any."""

    skippable: Flags
    bits: Ids
    masks: Words


def generators(search: Search) -> list[Level]:
    masking = _Masking(np.ones(search.items.size, np.bool_), as_ids([]), np.empty((0, 2), np.uint64))

    def thin(level: Level, joined: Joined, counts: Counts, wanted: Flags) -> None:
        _drop_non_generators(level.counts, joined, counts, masking, wanted)

    return list(search.levels(thin))


def masked_generators(search: Search) -> MaskedLevels:
    """The generators with their closure masks, where only skippable items count as perfect extensions.

    An itemset with any other needless item is kept too, since a closure may have to do without that item.
    """
    found, skippable = MaskedLevels([], [], ItemBits.of(search.items.counts)), search.skippable

    def thin(level: Level, joined: Joined, counts: Counts, wanted: Flags) -> None:
        _drop_non_generators(
            level.counts, joined, counts, _Masking(skippable, found.bits.of_item, found.masks[-1]), wanted
        )

    for level in search.levels(thin if skippable.any() else None):
        search.run.budget.require(16 * level.size, "Keeping the generators")
        found.levels.append(level)
        found.masks.append(cleared((level.size, 2), np.uint64))
        if level.length > 1 and found.masks[-2].any():
            _inherit(level.links, found.masks[-2], found.masks[-1])
    return found


@kernel
def _inherit(links: Ids, subset_masks: Words, masks: Words) -> None:
    """A closure holds the closures of all subsets."""
    for node in range(len(links)):
        possible = certain = uint64(0)
        for position in range(links.shape[1]):
            subset = uint64(links[node, position])
            possible, certain = possible | subset_masks[subset, POSSIBLE], certain | subset_masks[subset, CERTAIN]
        masks[node, POSSIBLE], masks[node, CERTAIN] = possible, certain


@kernel
def _drop_non_generators(
    subset_counts: Counts, joined: Joined, counts: Counts, masking: _Masking, wanted: Flags
) -> None:
    """Unflags each candidate that has the same count without a skippable item, and notes it in its subsets' masks."""
    prefixes, (offsets, extensions), _ = joined.candidates
    links, (skippable, bits, masks), length = joined.links, masking, prefixes.shape[1]
    for place in range(len(prefixes)):
        prefix = joined.first + place
        for at in range(uint64(offsets[place]), uint64(offsets[place + 1])):
            if not wanted[at]:
                continue
            count = counts[at]
            needless = (subset_counts[uint64(prefix)] == count) & skippable[uint64(extensions[at])]
            for position in range(length):
                same = subset_counts[uint64(links[at, position])] == count
                needless |= same & skippable[uint64(prefixes[place, position])]
            wanted[at] = not needless
            if needless and len(masks):
                for position in range(length + 1):
                    subset = links[at, position] if position < length else prefix
                    item = uint64(prefixes[place, position] if position < length else extensions[at])
                    if skippable[item]:
                        column = CERTAIN if subset_counts[uint64(subset)] == count else POSSIBLE
                        atomic_or(masks, 2 * subset + column, uint64(1) << uint64(bits[item]))
