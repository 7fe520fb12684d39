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

import numpy as np

from sparkrules.core.arrays import Counts, Lists, as_counts, equal_cuts, even_cuts, offsets_of, spans
from sparkrules.counting.engine import Candidates, Projections
from sparkrules.itemset_search.counted import Counted
from sparkrules.itemset_search.nodes import (
    BRANCH,
    Limits,
    Nodes,
    Relatives,
    Sifted,
    Totals,
    add_up_children,
    fill_children,
    fill_results,
    place_results,
    sift,
)
from sparkrules.itemset_search.search import Search
from sparkrules.lattice.join import ROUND
from sparkrules.lattice.level import both_ways

_PURPOSE = "Searching for itemsets"
#: Reading this many items of rows costs as much as listing, counting and sifting one candidate.
_CELLS_PER_CANDIDATE = 3
#: Spark adds up all pairs that occur before it drops the rare ones, so a round counts on losing no more than this.
_MOST_THINNING = 4
#: Some nodes' children, and beside each of their other items its count with the head.
_Below = tuple[Nodes, Counts]


class DepthFirst(ABC):
    def __init__(self, search: Search) -> None:
        self.search, self.run, items = search, search.run, search.items
        self.limits = Limits(items.minimums, items.parents, bool(search.related.any()), search.max_length)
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
        totals, branch = Totals(*np.empty((4, size + 1), np.int64)), self._branch_on_bitmaps
        add_up_children(nodes, sifted, totals)
        room = totals.room
        if depth == 1 and (read := _cells_to_read(nodes, sifted)).sum() < _CELLS_PER_CANDIDATE * totals.others[-1]:
            listed = np.minimum(np.diff(totals.others), read // min(self.search.min_count, _MOST_THINNING))
            room, branch = room - totals.others + offsets_of(listed), self._branch_on_rows
        self.counted[depth + 2] += int(totals.others[-1])
        # One round is held at each depth.
        for start, stop in even_cuts(room, 1 + int(room[-1]) // min(ROUND, run.budget.limit // 400)):
            if room[start] < room[stop]:
                run.budget.require(12 * (room[stop] - room[start]), _PURPOSE)
                self._descend(*branch(nodes, sifted, totals, start, stop))
            if depth == 1:
                run.progress("Itemsets", stop, size)

    def _sift(self, nodes: Nodes, sifted: Sifted, cut: tuple[int, int]) -> bool:
        items = self.search.items.size
        relatives = Relatives(np.full(items * self.limits.related, -1, np.int64), np.ones(items, np.bool_))
        return sift(nodes, self.limits, cut, relatives, sifted)

    def _branch_on_bitmaps(self, nodes: Nodes, sifted: Sifted, totals: Totals, start: int, stop: int) -> _Below:
        """The children with all their parent's other items."""
        below = self._children(nodes, sifted, totals, (start, stop), None)
        return below, self.search.items.engine.count([Candidates(below.heads, below.others)])[0]

    def _branch_on_rows(self, nodes: Nodes, sifted: Sifted, totals: Totals, start: int, stop: int) -> _Below:
        """The children of single items, with only their frequent other items."""
        heads = start + np.flatnonzero(np.diff(totals.children[start : stop + 1]))
        lengths = as_counts(sifted.excluded + sifted.tail)[heads]
        others = Lists(offsets_of(lengths), nodes.others.values[spans(nodes.others.offsets[heads], lengths)])
        question = Projections(nodes.heads[heads, 0], others, sifted.excluded[heads])
        positions, counts = self.search.items.engine.projected_pairs(question, self.search.min_count)
        return self._children(nodes, sifted, totals, (start, stop), positions), counts

    def _children(
        self, nodes: Nodes, sifted: Sifted, totals: Totals, parents: tuple[int, int], chosen: Lists | None
    ) -> Nodes:
        """`chosen` has the positions of each child's other items among its parent's, if it is not to get them all."""
        (start, stop), depth = parents, nodes.heads.shape[1] + 1
        size, members, others = (int(total[stop] - total[start]) for total in totals[:3])
        below = Nodes(
            np.empty((size, depth), np.int32),
            np.empty(size, np.int64),
            Lists(np.empty(size + 1, np.int64), np.empty(members, np.int32)),
            chosen or Lists(np.empty(size + 1, np.int64), np.empty(others, np.int32)),
            np.empty(size, np.int32),
        )
        below.members.offsets[0] = below.others.offsets[0] = 0

        def fill(cut: tuple[int, int]) -> None:
            fill_children(nodes, sifted, totals, start, (start + cut[0], start + cut[1]), chosen is not None, below)

        parts = self.run.parts(len(below.others.values) + 16 * size, 100_000)
        self.run.map(fill, even_cuts(totals.children[start : stop + 1] - totals.children[start], parts))
        return below

    @abstractmethod
    def _settle(self, nodes: Nodes, sifted: Sifted) -> None:
        """Reports the nodes that are results, and leaves the fate `BRANCH` on those that must be searched."""

    def _report(self, nodes: Nodes, sifted: Sifted, chosen: Counts, *, with_tails: bool) -> None:
        offsets = np.empty(len(chosen) + 1, np.int64)
        place_results(nodes, sifted, chosen, with_tails, offsets)
        found = Counted(Lists(offsets, np.empty(offsets[-1], np.int32)), nodes.counts[chosen])
        cuts = equal_cuts(len(chosen), self.run.parts(offsets[-1], 50_000))
        self.run.map(lambda cut: fill_results(nodes, sifted, chosen, cut, found.itemsets), cuts)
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
