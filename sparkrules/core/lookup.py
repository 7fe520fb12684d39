"""A hash table of lists of ids. It finds equal lists, and itemsets in families that lack some of their subsets."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.core.arrays import Counts, Ids, Lists, Words, cleared
from sparkrules.core.intrinsics import prefetch
from sparkrules.core.jit import helper, inlined, kernel


class Lookup(NamedTuple):
    offsets: Counts
    items: Ids
    #: Open addressing. A slot holds the upper half of a hash beside 1 + the itemset's number, or 0.
    slots: Words


def index_itemsets(itemsets: Lists, chosen: Counts | None = None) -> tuple[Lookup, Ids]:
    """The table of the lists, or the chosen ones, and for each the number of the first with its ids in its order."""
    chosen = np.arange(itemsets.size) if chosen is None else chosen
    lookup = Lookup(*itemsets, cleared(1 << (2 * len(chosen)).bit_length(), np.uint64))
    firsts = np.empty(len(chosen), np.int32)
    _insert(lookup, chosen, np.empty(len(chosen), np.uint64), firsts)
    return lookup, firsts


def distinct(itemsets: Lists) -> tuple[Lists, Ids]:
    """The different lists, and the place of each given list among them."""
    _, firsts = index_itemsets(itemsets)
    new = firsts == np.arange(itemsets.size)
    return itemsets.take(new), (np.cumsum(new, dtype=np.int32) - 1)[firsts]


@helper
def find_itemset(lookup: Lookup, wanted: Ids) -> int:
    """The number of the itemset, or −1."""
    return _number(lookup.slots[_slot(lookup.offsets, lookup.items, lookup.slots, wanted, hash_of(wanted))])


@helper
def find_without(lookup: Lookup, itemset: Ids, position: int, scratch: Ids) -> int:
    """The number of the itemset less its item at `position`, or −1. That subset is left at the start of `scratch`."""
    for other in range(len(itemset) - 1):
        scratch[other] = itemset[other + (other >= position)]
    return find_itemset(lookup, scratch[: len(itemset) - 1])


@kernel
def _insert(lookup: Lookup, chosen: Counts, hashes: Words, firsts: Ids) -> None:
    """Enters the chosen itemsets. `firsts` gets the number of the first that equals each, and `hashes` is scratch."""
    offsets, items, slots = lookup
    # With all hashes at hand, a slot can be fetched well before it is needed.
    for place, number in enumerate(chosen):
        hashes[place] = hash_of(items[offsets[number] : offsets[number + 1]])
    for place, number in enumerate(chosen):
        prefetch(slots, np.int64(hashes[min(place + 16, len(chosen) - 1)] & uint64(len(slots) - 1)))
        itemset, mixed = items[offsets[number] : offsets[number + 1]], hashes[place]
        slot = _slot(offsets, items, slots, itemset, mixed)
        if slots[slot] == 0:
            slots[slot] = mixed >> uint64(32) << uint64(32) | uint64(number + 1)
        firsts[place] = _number(slots[slot])


@helper
def _number(slot: np.uint64) -> int:
    return np.int64(slot & uint64(0xFFFFFFFF)) - 1  # type: ignore[return-value]


@inlined
def hash_of(itemset: Ids) -> np.uint64:
    """A sum over the items, so that the hash of a union of disjoint itemsets is the sum of their hashes."""
    total = uint64(0)
    for position in range(len(itemset)):
        mixed = uint64(itemset[position] + 1) * uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ mixed >> uint64(29)) * uint64(0xBF58476D1CE4E5B9)
        total += mixed ^ mixed >> uint64(32)
    return total


@inlined
def may_hold(lookup: Lookup, hashed: np.uint64) -> bool:
    """False if no itemset of the table has this hash. It spares building an itemset that is not there."""
    slots, mask = lookup.slots, uint64(len(lookup.slots) - 1)
    slot = hashed & mask
    while slots[slot] and (slots[slot] ^ hashed) >> uint64(32):
        slot = (slot + uint64(1)) & mask
    return slots[slot] != 0


@inlined
def _slot(offsets: Counts, items: Ids, slots: Words, wanted: Ids, mixed: np.uint64) -> np.uint64:
    """Where the itemset is, or the free slot where it belongs."""
    mask = uint64(len(slots) - 1)
    slot = mixed & mask
    while slots[slot]:
        number = _number(slots[slot])
        if (slots[slot] ^ mixed) >> uint64(32) == 0 and offsets[number + 1] - offsets[number] == len(wanted):
            same = True
            for position in range(len(wanted)):
                same &= items[uint64(offsets[number] + position)] == wanted[position]
            if same:
                break
        slot = (slot + uint64(1)) & mask
    return slot
