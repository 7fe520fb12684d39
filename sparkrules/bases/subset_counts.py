"""The counts of closed itemsets' subsets, from what the search already holds and without the engine."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.core.arrays import Counts, Flags, Ids, Lists, equal_cuts
from sparkrules.core.jit import helper, inlined, kernel
from sparkrules.core.lookup import Lookup, find_without, index_itemsets
from sparkrules.core.run import Run
from sparkrules.itemset_search.closed import ClosedItemsets
from sparkrules.itemset_search.counted import Counted
from sparkrules.itemset_search.search import Search
from sparkrules.lattice.trie import Trie, child


class SubsetCounts(NamedTuple):
    """A subset of a closure matters to a basis only if it is a closure too, and then a hash table has its count.

    That fails where the subset has room for an item that the whole has not: at the length limit, or without an item
    that the taxonomy constrains. There the trie gives the count.
    """

    closures: Lookup
    counts: Counts
    trie: Trie
    #: List `n − 1` is the closure of node `n`, whatever its length.
    uncut: Lists
    #: Whether the trie holds all frequent itemsets. The table is then empty.
    exhaustive: bool
    max_length: int
    #: For each node, whether it holds an item that a taxonomy constrains.
    constrained: Flags
    #: The items that a descendant can keep out of an itemset.
    groups: Ids

    @classmethod
    def of(cls, found: ClosedItemsets, trie: Trie, search: Search) -> SubsetCounts:
        listed = found.different[:0] if found.exhaustive else found.different
        search.run.budget.require(50 * len(listed), "Indexing the closed itemsets")
        lookup = index_itemsets(found.closures.itemsets, listed)[0]
        constrained = trie.itemsets.hold_any(search.related | ~search.skippable & bool(search.items.space.taxonomy))
        parents = search.items.parents[search.related]
        limits = search.max_length, constrained, np.unique(parents[parents >= 0])
        return cls(lookup, found.closures.counts, trie, found.uncut, found.exhaustive, *limits)


class Scratch(NamedTuple):
    """One thread's room for an itemset, and for the walk of `count_from_subsets`."""

    itemset: Ids
    stack: Counts

    @classmethod
    def of(cls, trie: Trie) -> Scratch:
        return cls(np.empty(trie.children[1], np.int32), np.empty((trie.longest + 1, 2), np.int64))


def counts_without_each_item(closed: Counted, nodes: Counts, known: SubsetCounts, run: Run) -> Counts:
    """Beside each item of the closed itemsets, the count of its itemset without it. `nodes` has a generator of each."""
    run.budget.require(8 * len(closed.itemsets.values), "Indexing the closed itemsets")
    without = np.repeat(closed.counts, closed.itemsets.lengths)
    cuts = equal_cuts(len(nodes), run.parts(len(without), 20_000))
    run.map(lambda cut: _count_without(closed.itemsets, nodes, known, cut, Scratch.of(known.trie), without), cuts)
    return without


@kernel
def _count_without(
    closed: Lists, nodes: Counts, known: SubsetCounts, cut: tuple[int, int], scratch: Scratch, without: Counts
) -> None:
    """`without` starts as each itemset's own count. Only the loss of one of its generator's items can raise that."""
    trie = known.trie
    for number in range(cut[0], cut[1]):
        first = closed.offsets[number]
        itemset = closed.values[first : closed.offsets[number + 1]]
        at, end = trie.offsets[nodes[number]], trie.offsets[nodes[number] + 1]
        is_node = end - at == len(itemset)
        for position in range(len(itemset)):
            if at == end or trie.items[at] != itemset[position]:
                continue
            if is_node:
                without[first + position] = trie.counts[trie.links[at]]
            else:
                subset = find_without(known.closures, itemset, position, scratch.itemset)
                if subset >= 0:
                    without[first + position] = known.counts[subset]
                elif len(itemset) == known.max_length or known.constrained[1 + itemset[position]]:
                    rest, own = scratch.itemset[: len(itemset) - 1], without[first + position]
                    without[first + position] = count_from_subsets(known, rest, own, scratch.stack)
            at += 1


@helper
def count_from_subsets(known: SubsetCounts, itemset: Ids, floor: int, stack: Counts) -> int:
    """The count of a frequent itemset: that of a node inside it whose closure holds all of it.

    The walk gives up at a node with `floor` rows or fewer, and returns that upper bound. `stack` has a row for each
    depth: a node, and the next position in the itemset to try.
    """
    trie, (offsets, closures), depth = known.trie, known.uncut, 0
    stack[0, 0] = stack[0, 1] = 0
    while True:
        position = stack[depth, 1]
        if position == len(itemset):
            depth -= 1
            continue
        stack[depth, 1] += 1
        node = child(trie.children, trie.last, stack[depth, 0], itemset[position])
        if node >= 0:
            if trie.counts[node] <= floor or _holds(closures[offsets[node - 1] : offsets[node]], itemset):
                return trie.counts[node]
            depth += 1
            stack[depth, 0], stack[depth, 1] = node, position + 1


@inlined
def _holds(closure: Ids, itemset: Ids) -> bool:
    if len(closure) < len(itemset):
        return False
    matched = 0
    for item in closure:
        matched += item == itemset[uint64(min(matched, len(itemset) - 1))]
    return matched == len(itemset)
