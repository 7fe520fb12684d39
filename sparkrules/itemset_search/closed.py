"""Closed itemsets as the closures of generators, after Pasquier and others' A-Close (1999).

Three things can keep a closure from being a frequent itemset.

- A taxonomy forbids an item beside its ancestor, and a length limit cuts it. Such a closure gives way to all the
  completions of its generator.
- The minimum of an upper level may forbid an item. So a closure gains only skippable items, the others are searched in
  full, and a closure is not closed if another adds one of those without losing a row.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.core.arrays import Counts, Flags, Ids, Lists
from sparkrules.core.jit import kernel
from sparkrules.core.lookup import Lookup, find_without, index_itemsets
from sparkrules.itemset_search.closures import closures_of
from sparkrules.itemset_search.completions import completions_of
from sparkrules.itemset_search.counted import Counted
from sparkrules.itemset_search.generators import MaskedLevels, masked_generators
from sparkrules.itemset_search.neighbours import flag_closed, flagged
from sparkrules.itemset_search.search import Search
from sparkrules.lattice.level import Level, lengths_of


class ClosedItemsets(NamedTuple):
    #: The itemsets that were searched. They include every generator, and are all the frequent ones if `exhaustive`.
    levels: list[Level]
    exhaustive: bool
    #: The closure of each of those, whatever its length. Empty if `exhaustive`.
    uncut: Lists
    #: Closures within the length limit, some of them equal, and beside each the place of a generator in the levels.
    closures: Counted
    generators: Counts
    #: The places in `closures` of the different ones, and of those among them that are closed.
    different: Counts
    closed: Counts


def closed_itemsets(search: Search, searched: MaskedLevels | None = None) -> ClosedItemsets:
    searched, budget = searched or masked_generators(search), search.run.budget
    levels = searched.levels
    if searched.exhaustive:
        flags = flag_closed(levels)
        numbers = np.flatnonzero(np.concatenate(flags))
        places = np.arange(len(numbers))
        return ClosedItemsets(
            levels, True, Lists.from_lists([]), flagged(levels, flags, budget), numbers, places, places
        )
    closures = closures_of(search, searched)
    uncut = closures.itemsets
    budget.require(80 * len(closures.counts), "Comparing the closures")
    numbers, lengths = np.arange(len(closures.counts)), lengths_of(levels)
    if search.related.any() or uncut.lengths.max() > search.max_length:
        itemsets, numbers = completions_of(search, Counted.of_levels(levels).itemsets, uncut)
        closures, lengths = Counted(itemsets, closures.counts[numbers]), lengths[numbers]
    # A generator that is its own closure is the only one with that closure.
    is_first = closures.itemsets.lengths == lengths
    constrained = ~search.skippable
    compared = np.flatnonzero(~is_first | constrained.any())
    lookup, firsts = index_itemsets(closures.itemsets, compared)
    is_first[compared] = firsts == compared
    closed = different = np.flatnonzero(is_first)
    if constrained.any():
        _unflag_extended(
            lookup, closures.counts, different, constrained, np.empty(len(constrained), np.int32), is_first
        )
        closed = np.flatnonzero(is_first)
    return ClosedItemsets(levels, False, uncut, closures, numbers, different, closed)


@kernel
def _unflag_extended(
    closures: Lookup, counts: Counts, different: Counts, constrained: Flags, scratch: Ids, closed: Flags
) -> None:
    """Unflags each closure that another extends by one constrained item, with the same count."""
    for closure in different:
        itemset = closures.items[closures.offsets[closure] : closures.offsets[closure + 1]]
        for position in range(len(itemset)):
            if constrained[uint64(itemset[position])]:
                subset = find_without(closures, itemset, position, scratch)
                if subset >= 0 and counts[subset] == counts[closure]:
                    closed[subset] = False
