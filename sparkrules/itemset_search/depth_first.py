"""The depth-first search of LCM (Uno and others 2004), in rounds, which closed and maximal itemsets share.

A node of the search has a head, which all itemsets below it hold, and a tail of the items that they may add. It also
keeps the items that earlier branches took and that are still frequent with its head: its excluded items. So no two
results are ever compared. Two shortcuts skip most of a dense lattice:

- a perfect extension, an item in all rows of the head, is in every closed itemset below, and joins without a branch;
- if an excluded item is a perfect extension, nothing below is closed, and so nothing is maximal.
"""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.core.arrays import Counts, Flags, Ids, Lists, as_counts, even_cuts, offsets_of, spans
from sparkrules.core.jit import helper, inlined, kernel
from sparkrules.counting.engine import Candidates, Projections
from sparkrules.itemset_search.counted import Counted
from sparkrules.itemset_search.search import Search
from sparkrules.lattice.join import ROUND
from sparkrules.lattice.level import both_ways

_PURPOSE = "Searching for itemsets"
#: A shorter tail is searched as cheaply as it is looked ahead to.
_SHORTEST_LOOKAHEAD = 3
#: Reading this many items of rows costs as much as listing, counting and sifting one candidate.
_CELLS_PER_CANDIDATE = 3
#: Spark adds up all pairs that occur before it drops the rare ones, so a round counts on losing no more than this.
_MOST_THINNING = 4
#: What a node is: not closed; closed, with no tail but an excluded item that extends it; maximal; or one with a tail,
#: to branch on or worth counting whole.
DROP, EXTENDED, REPORT, BRANCH, LOOK_AHEAD = range(5)


class Nodes(NamedTuple):
    """Nodes of one depth, in the order of the tree."""

    #: The items that were branched on, which alone decide the rows.
    heads: Ids
    counts: Counts
    #: Those items with the perfect extensions that they have gained, in no order.
    members: Lists
    #: The excluded items and then the tail, and the number of the former.
    others: Lists
    excluded: Ids


class Sifted(NamedTuple):
    """What the counts leave of each node's other items: `excluded` of them, then `tail`, then `perfect`."""

    #: Beside each of those items, its count with the head.
    counts: Counts
    excluded: Ids
    tail: Ids
    perfect: Ids
    fates: Ids


class _Parents(NamedTuple):
    """The nodes of one round, from `first` on: each one's number of children, and of their members and other items."""

    first: int
    children: Counts
    members: Counts
    others: Ids


class _Limits(NamedTuple):
    """For each item its minimum count and its parent, whether any relatives can meet, and the longest itemset."""

    minimums: Counts
    parents: Ids
    related: bool
    max_length: int


class _Relatives(NamedTuple):
    """One thread's notes on each item: its latest place among any node's other items, and whether it was free there."""

    places: Counts
    free: Flags


class DepthFirst(ABC):
    def __init__(self, search: Search) -> None:
        self.search, self.run, items = search, search.run, search.items
        self.limits = _Limits(items.minimums, items.parents, bool(search.related.any()), search.max_length)
        #: By depth, so that the order of the results does not depend on how the nodes were cut into rounds.
        self.found: dict[int, list[Counted]] = defaultdict(list)
        self.counted, self.kept, self.found_bytes = Counter[int](), Counter[int](), 0

    def find(self) -> Counted:
        search, items = self.search, self.search.items
        partners, counts = both_ways(search.pairs, self.run.budget)
        heads = np.arange(items.size, dtype=np.int32)[:, None].copy()
        rarer = (partners.lengths - search.pairs.partners.lengths).astype(np.int32)
        self.counted.update({1: items.size, 2: len(search.pairs.counts)})
        self._descend(Nodes(heads, items.counts.copy(), Lists.from_matrix(heads), partners, rarer), counts)
        search.counted = self.counted.total()
        for depth in sorted(self.kept):
            self.run.end_level(depth, counted=self.counted[depth], kept=self.kept[depth])
        return Counted.concatenate([part for depth in sorted(self.found) for part in self.found[depth]])

    def _descend(self, nodes: Nodes, counts: Counts) -> None:
        """Searches below the nodes, in rounds of bounded size. `counts` has each other item's count with its head."""
        run, (size, depth) = self.run, nodes.heads.shape
        sifted = Sifted(counts, *np.empty((4, size), np.int32))
        cuts = even_cuts(nodes.others.offsets, run.parts(len(counts) + 8 * size, 50_000))
        self.search.cut_short |= any(run.map(partial(self._sift, nodes, sifted), cuts))
        self.kept[depth] += size
        self._settle(nodes, sifted)
        # Each tail item makes a child, which holds all the node's members and other items.
        children = (sifted.tail * (sifted.fates == BRANCH)).astype(np.int64)
        others, members = sifted.excluded + sifted.tail - 1, nodes.members.lengths + sifted.perfect + 1
        listed, branch = children * others, self._branch_on_bitmaps
        if depth == 1 and (read := _cells_to_read(nodes, sifted)).sum() < _CELLS_PER_CANDIDATE * listed.sum():
            listed = np.minimum(listed, read // min(self.search.min_count, _MOST_THINNING))
            branch = self._branch_on_rows
        work = offsets_of(listed + children * ((depth + members) // 2 + 8))
        # One round is held at each depth.
        for start, stop in even_cuts(work, 1 + int(work[-1]) // min(ROUND, run.budget.limit // 400)):
            if work[start] < work[stop]:
                run.budget.require(12 * (work[stop] - work[start]), _PURPOSE)
                parents = _Parents(start, children[start:stop], members[start:stop], others[start:stop])
                self.counted[depth + 2] += int(parents.children @ parents.others)
                self._descend(*branch(nodes, sifted, parents))
            if depth == 1:
                run.progress("Itemsets", stop, size)

    def _sift(self, nodes: Nodes, sifted: Sifted, cut: tuple[int, int]) -> bool:
        items = self.search.items.size
        relatives = _Relatives(np.full(items * self.limits.related, -1, np.int64), np.ones(items, np.bool_))
        return _sift(nodes, self.limits, cut, relatives, sifted)

    def _branch_on_bitmaps(self, nodes: Nodes, sifted: Sifted, parents: _Parents) -> tuple[Nodes, Counts]:
        """The children with all their parent's other items, and the counts of those."""
        others = Lists.with_lengths(parents.others.repeat(parents.children))
        below = self._children(nodes, sifted, parents, others, chosen=False)
        return below, self.search.items.engine.count([Candidates(below.heads, others)])[0]

    def _branch_on_rows(self, nodes: Nodes, sifted: Sifted, parents: _Parents) -> tuple[Nodes, Counts]:
        """The children of single items with only their frequent other items, and the counts of those."""
        heads = parents.first + np.flatnonzero(parents.children)
        lengths = as_counts(sifted.excluded + sifted.tail)[heads]
        others = Lists(offsets_of(lengths), nodes.others.values[spans(nodes.others.offsets[heads], lengths)])
        question = Projections(nodes.heads[heads, 0], others, sifted.excluded[heads])
        positions, counts = self.search.items.engine.projected_pairs(question, self.search.min_count)
        return self._children(nodes, sifted, parents, positions, chosen=True), counts

    def _children(self, nodes: Nodes, sifted: Sifted, parents: _Parents, others: Lists, *, chosen: bool) -> Nodes:
        """`others` gets their other items. If those are `chosen`, it comes with their positions among the parent's."""
        places = offsets_of(parents.children)
        size, depth = int(places[-1]), nodes.heads.shape[1] + 1
        below = Nodes(
            np.empty((size, depth), np.int32),
            np.empty(size, np.int64),
            Lists.with_lengths(parents.members.repeat(parents.children)),
            others,
            np.empty(size, np.int32),
        )

        def fill(cut: tuple[int, int]) -> None:
            own = parents.first + cut[0], parents.first + cut[1]
            _fill_children(nodes, sifted, own, int(places[cut[0]]), chosen, below)

        self.run.map(fill, even_cuts(places, self.run.parts(len(others.values) + 16 * size, 100_000)))
        return below

    @abstractmethod
    def _settle(self, nodes: Nodes, sifted: Sifted) -> None:
        """Reports the nodes that are results, and leaves the fate `BRANCH` on those that must be searched."""

    def _report(self, nodes: Nodes, sifted: Sifted, chosen: Counts, *, with_tails: bool) -> None:
        lengths = nodes.members.lengths[chosen] + sifted.perfect[chosen] + with_tails * sifted.tail[chosen]
        found = Counted(Lists.with_lengths(lengths), nodes.counts[chosen])
        _fill_results(nodes, sifted, chosen, found.itemsets)
        self.found[nodes.heads.shape[1]].append(found)
        self.found_bytes += found.nbytes
        # The parts are copied into one, and then into the result.
        self.run.budget.require(2 * self.found_bytes, "Keeping the itemsets")


def _cells_to_read(nodes: Nodes, sifted: Sifted) -> Counts:
    """For each node, about how many other items the rows of all its children hold."""
    sums, starts = offsets_of(sifted.counts), nodes.others.offsets[:-1]
    first_tail, end = starts + sifted.excluded, starts + sifted.excluded + sifted.tail
    rows, row_length = sums[end] - sums[first_tail], 1 + (sums[end] - sums[starts]) / nodes.counts
    return as_counts(rows * row_length * (sifted.fates == BRANCH))


@inlined
def _descends(parents: Ids, item: int, ancestor: int) -> bool:
    while item >= 0 and item != ancestor:
        item = parents[item]
    return item >= 0


@helper
def _meet_relatives(nodes: Nodes, node: int, limits: _Limits, counts: Counts, relatives: _Relatives) -> None:
    """Drops the relatives of the node's newest item, and notes which other items are free.

    Two that are related, with at least one in the tail, are not free: the itemsets below may take either, but not both.
    """
    (offsets, items), (places, free), parents = nodes.others, relatives, limits.parents
    newest, first, first_tail = nodes.heads[node, -1], offsets[node], offsets[node] + nodes.excluded[node]
    for at in range(first, offsets[node + 1]):
        if _descends(parents, items[at], newest) or _descends(parents, newest, items[at]):
            counts[at] = 0
        if counts[at] >= limits.minimums[newest]:
            places[items[at]], free[items[at]] = at, True
    for at in range(first, offsets[node + 1]):
        ancestor = parents[items[at]] if places[items[at]] == at else -1
        while ancestor >= 0:
            if places[ancestor] >= first and max(at, places[ancestor]) >= first_tail:
                free[items[at]] = free[ancestor] = False
            ancestor = parents[ancestor]


@kernel
def _sift(nodes: Nodes, limits: _Limits, cut: tuple[int, int], relatives: _Relatives, sifted: Sifted) -> bool:
    """Drops the other items that are infrequent with their head, sorts each tail, and decides each node's fate.

    Rarest first, a tail gives its long branches the fewest rows. Tells whether the length limit cut any tail off.
    """
    (offsets, items), counts, (minimums, _, related, max_length) = nodes.others, sifted.counts, limits
    free, cut_short = relatives.free, False
    for node in range(cut[0], cut[1]):
        newest, count, first = nodes.heads[node, -1], nodes.counts[node], offsets[node]
        minimum, first_tail = minimums[newest], first + nodes.excluded[node]
        end, excluded, dominated = first, 0, False
        if related:
            _meet_relatives(nodes, node, limits, counts, relatives)
        for at in range(uint64(first), uint64(first_tail)):
            item = items[uint64(end)] = items[at]
            counts[uint64(end)] = counts[at]
            dominated |= (counts[at] == count) & free[uint64(item)]
            end += counts[at] >= minimum
        excluded, perfect, constrained = end - first, 0, False
        for at in range(uint64(first_tail), uint64(offsets[node + 1])):
            item, own = items[at], counts[at]
            if own >= minimum:
                # A perfect extension sorts last, as if it had one row more. One that is not free sorts first, as 0, so
                # that the choice between it and its relatives is made once, and not again below every branch.
                is_perfect = (own == count) & free[uint64(item)]
                perfect, constrained = perfect + is_perfect, constrained | ~free[uint64(item)]
                place, own = end, own + 1 if is_perfect else 0 if own == count else own
                while place > first + excluded and counts[uint64(place - 1)] > own:
                    items[uint64(place)], counts[uint64(place)] = items[uint64(place - 1)], counts[uint64(place - 1)]
                    place -= 1
                items[uint64(place)], counts[uint64(place)], end = item, own, end + 1
        tail, length = end - first - excluded, nodes.members.offsets[node + 1] - nodes.members.offsets[node]
        if length == max_length:
            fate, cut_short, tail, perfect = REPORT, cut_short or tail > 0, 0, 0
        elif length + tail >= max_length:
            # Every frequent itemset at the length limit is maximal, so no shortcut holds while one is in reach.
            fate, perfect = BRANCH, 0
        elif dominated:
            fate = DROP
        elif tail == perfect:
            fate = EXTENDED if excluded else REPORT
        else:
            # An item is seldom frequent with all its partners at once, and asking would read all rows again.
            promising = nodes.heads.shape[1] > 1 and tail - perfect >= _SHORTEST_LOOKAHEAD
            fate = LOOK_AHEAD if promising and not constrained else BRANCH
        sifted.excluded[node], sifted.tail[node], sifted.perfect[node] = excluded, tail - perfect, perfect
        sifted.fates[node] = fate
    return cut_short


@inlined
def _copy(source: Ids, start: int, length: int, target: Ids, place: int) -> int:
    """Gives the place after the copy."""
    for step in range(uint64(length)):
        target[uint64(place) + step] = source[uint64(start) + step]
    return place + length


@kernel
def _fill_results(nodes: Nodes, sifted: Sifted, chosen: Counts, results: Lists) -> None:
    """Writes each chosen node's members, and fills the room that is left with the last of its other items."""
    members, others = nodes.members, nodes.others
    for row, node in enumerate(chosen):
        first, length = members.offsets[node], members.offsets[node + 1] - members.offsets[node]
        place = _copy(members.values, first, length, results.values, results.offsets[row])
        end = others.offsets[node] + sifted.excluded[node] + sifted.tail[node] + sifted.perfect[node]
        room = results.offsets[row + 1] - place
        _copy(others.values, end - room, room, results.values, place)


@kernel
def _fill_children(nodes: Nodes, sifted: Sifted, cut: tuple[int, int], child: int, chosen: bool, below: Nodes) -> None:
    """Each tail item joins the head of one child. There, the tail items before it are excluded."""
    members, items, depth = nodes.members, nodes.others.values, nodes.heads.shape[1]
    for node in range(cut[0], cut[1]):
        if sifted.fates[node] != BRANCH:
            continue
        first, length = nodes.others.offsets[node], members.offsets[node + 1] - members.offsets[node]
        end = first + sifted.excluded[node] + sifted.tail[node]
        for at in range(first + sifted.excluded[node], end):
            for position in range(depth):
                below.heads[child, position] = nodes.heads[node, position]
            below.heads[child, depth], below.excluded[child] = items[at], at - first
            below.counts[child] = min(sifted.counts[at] or nodes.counts[node], nodes.counts[node])
            place = below.members.offsets[child]
            place = _copy(members.values, members.offsets[node], length, below.members.values, place)
            below.members.values[_copy(items, end, sifted.perfect[node], below.members.values, place)] = items[at]
            if chosen:
                excluded = 0
                for other in range(uint64(below.others.offsets[child]), uint64(below.others.offsets[child + 1])):
                    source = first + below.others.values[other]
                    below.others.values[other], excluded = items[uint64(source)], excluded + (source < at)
                below.excluded[child] = excluded
            else:
                place = _copy(items, first, at - first, below.others.values, below.others.offsets[child])
                _copy(items, at + 1, end - at - 1, below.others.values, place)
            child += 1
