"""All frequent itemsets, by Eclat (Zaki 2000) with perfect extension pruning (Borgelt 2012).

A perfect extension of a prefix is an item that all its rows hold. It changes no count below that prefix, so it is not
searched. Each itemset that is found stands for itself with any subset of its prefixes' perfect extensions. On dense
data that is most of the result.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from math import comb
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy import uint64

from sparkrules.core.arrays import Counts, Flags, Floats, Ids, Lists, as_counts, even_cuts, offsets_of
from sparkrules.core.jit import inlined, kernel
from sparkrules.itemset_search.search import Search
from sparkrules.lattice.join import Joined
from sparkrules.lattice.level import Level
from sparkrules.lattice.order import write_renamed, write_with
from sparkrules.results.tables import check_listed, itemset_table

PURPOSE = "Listing the frequent itemsets"
#: A node that can add this many items has too many itemsets for any disk, so they are not counted further.
_MOST_ADDED = 64
_PLACES_TO_CUT = 1024


class _Chains(NamedTuple):
    """Perfect extensions. Each names the next of its node, and a node's last one leads on to those of its prefix."""

    items: Ids
    following: Ids


class _Nodes(NamedTuple):
    """Itemsets of one length, each with the start of its chain of perfect extensions, and how many of those it has."""

    items: Ids
    counts: Counts
    chains: Ids
    spare: Ids

    def part(self, start: int, stop: int) -> _Nodes:
        return _Nodes._make(column[start:stop] for column in self)


def frequent_itemsets(search: Search) -> Expansion:
    #: For each length, and the first node of each part of its candidates: a row of nodes over their perfect extensions.
    found: dict[int, dict[int, Ids]] = defaultdict(dict)

    def set_aside(level: Level, joined: Joined, counts: Counts, wanted: Flags) -> None:
        perfect = np.empty((2, len(counts) + 1), np.int32)
        size = _set_aside(level.counts, joined, counts, wanted, perfect)
        found[level.length][joined.first] = perfect[:, :size].copy()

    levels = list(search.levels() if search.items.space.taxonomy else search.levels(set_aside, subsets=False))
    parts = [[part for _, part in sorted(found[level.length].items())] for level in levels]
    starts = offsets_of([sum(part.shape[1] for part in own) for own in parts])
    search.run.budget.require(16 * starts[-1] + 8 * sum(level.size for level in levels), PURPOSE)
    owners, items = np.concatenate([np.empty((2, 0), np.int32), *(part for own in parts for part in own)], axis=1)
    chains = _Chains(items, np.empty_like(items))
    nodes = [_Nodes(np.empty((1, 0), np.int32), np.zeros(1, np.int64), *np.zeros((2, 1), np.int32))]
    tallies = np.zeros((len(levels), search.items.size + 1), np.int64)
    for level, cut, tally in zip(levels, pairwise(starts.tolist()), tallies, strict=True):
        nodes.append(_Nodes(level.items, level.counts, *np.empty((2, level.size), np.int32)))
        _chain(level.links, nodes[-2], owners, cut, chains, nodes[-1], tally)
    return Expansion(search, nodes[1:], chains, tallies)


@kernel
def _set_aside(prefix_counts: Counts, joined: Joined, counts: Counts, wanted: Flags, perfect: Ids) -> int:
    """Unflags the candidates that have their prefix's count, lists them in `perfect`, and gives their number."""
    (offsets, items), size = joined.candidates.extensions, uint64(0)
    for place in range(len(offsets) - 1):
        node = joined.first + place
        for at in range(uint64(offsets[place]), uint64(offsets[place + 1])):
            same = counts[at] == prefix_counts[uint64(node)]
            perfect[0, size], perfect[1, size] = node, items[at]
            wanted[at] &= not same
            size += uint64(same)
    return np.int64(size)  # type: ignore[return-value]


@kernel
def _chain(
    links: Ids, prefixes: _Nodes, owners: Ids, cut: tuple[int, int], chains: _Chains, nodes: _Nodes, tally: Counts
) -> None:
    """Gives each node its prefix's chain, and puts its own perfect extensions, which lie in `cut`, before that.

    `tally` gets how many nodes have each number of them.
    """
    for node in range(len(links)):
        prefix = uint64(links[node, -1])
        nodes.chains[node], nodes.spare[node] = prefixes.chains[prefix], prefixes.spare[prefix]
    for extension in range(uint64(cut[0]), uint64(cut[1])):
        owner = uint64(owners[extension])
        chains.following[extension], nodes.chains[owner] = nodes.chains[owner], extension
        nodes.spare[owner] += 1
    for spare in nodes.spare:
        tally[uint64(spare)] += 1


class _Task(NamedTuple):
    """Some nodes, and the row and the cell of the result where their itemsets begin."""

    nodes: _Nodes
    row: int
    cell: int
    #: The cell where the next task begins.
    end: int


class _Columns(NamedTuple):
    """A result as Arrow keeps it. Writing it takes a large share of a dense search, so nothing is converted later."""

    offsets: Ids
    items: Ids
    counts: Counts
    supports: Floats


class Expansion:
    """Each node with every subset of its perfect extensions that the length limit has room for.

    Each comes as ascending ids of the item space, as a result shows it: there may be too many to rename later.
    """

    def __init__(self, search: Search, levels: Sequence[_Nodes], chains: _Chains, tallies: Counts) -> None:
        self._search, self._levels, self._chains = search, levels, chains
        #: How many itemsets there are, and items in all. These may be far past 64 bits.
        self.rows = self.cells = 0
        for length, tally in enumerate(tallies, 1):
            for spare in np.flatnonzero(tally).tolist():
                search.cut_short |= spare > search.max_length - length
                rows, cells = _subsets(spare, search.max_length - length, length)
                self.rows, self.cells = self.rows + rows * int(tally[spare]), self.cells + cells * int(tally[spare])

    def whole(self) -> pa.Table:
        return self._listed(self._levels)

    def pieces(self, most_cells: int) -> Iterator[pa.Table]:
        """The same in the same order, with up to about `most_cells` items in each piece."""
        waiting = list(self._levels[::-1])
        while waiting:
            nodes = waiting.pop()
            places, rows, cells = self._offsets(nodes)
            last_cut = len(places) - 1
            if cells[-1] <= most_cells or rows[-1] <= 1:
                yield self._listed([nodes])
            elif last_cut > 1:
                cuts = even_cuts(cells, 2 * int(cells[-1]) // most_cells)
                cuts = cuts if len(cuts) > 1 else [(0, last_cut - 1), (last_cut - 1, last_cut)]
                waiting += [nodes.part(places[start], places[stop]) for start, stop in reversed(cuts)]
            else:
                # One node has too many. Those without its last extension come first, and then those with it.
                last, shorter = nodes.chains[0], nodes._replace(spare=nodes.spare - 1)
                for _ in range(shorter.spare[0]):
                    last = self._chains.following[last]
                waiting += [shorter._replace(items=np.append(nodes.items, self._chains.items[last])[None]), shorter]

    def _offsets(self, nodes: _Nodes) -> Counts:
        """Evenly spaced places to cut the nodes, over the itemsets and the items of the nodes before each."""
        length, size = nodes.items.shape[1], len(nodes.counts)
        offsets = np.zeros((3, min(size, _PLACES_TO_CUT) + 1), np.int64)
        most = range(nodes.spare.max(initial=0) + 1)
        sizes = as_counts([_subsets(spare, self._search.max_length - length, length) for spare in most])
        _add_up(nodes.spare, sizes, offsets)
        return offsets

    def _listed(self, levels: Sequence[_Nodes]) -> pa.Table:
        search, tasks, row, cell = self._search, [], 0, 0
        for nodes in levels:
            places, rows, cells = self._offsets(nodes)
            for start, stop in even_cuts(cells, search.run.parts(cells[-1], 200_000)):
                bounds = row + rows[start], cell + cells[start], cell + cells[stop]
                tasks.append(_Task(nodes.part(places[start], places[stop]), *map(int, bounds)))
            row, cell = row + int(rows[-1]), cell + int(cells[-1])
        check_listed(cell)
        columns = _Columns(
            np.zeros(row + 1, np.int32), np.empty(cell, np.int32), np.empty(row, np.int64), np.empty(row)
        )
        items = search.items
        search.run.map(
            lambda task: _write(task, self._chains, items.ids, search.max_length, items.engine.rows, columns), tasks
        )
        itemsets = Lists(columns.offsets, columns.items)  # type: ignore[arg-type]
        return itemset_table(items.space.vocabulary.names, itemsets, columns.counts, columns.supports)


@cache
def _subsets(extensions: int, room: int, length: int) -> tuple[int, int]:
    """How many itemsets, and items in all, come from adding up to `room` of the extensions to `length` items."""
    ways = [comb(extensions, added) for added in range(min(room, extensions, _MOST_ADDED) + 1)]
    return sum(ways), sum(number * (length + added) for added, number in enumerate(ways))


@kernel
def _add_up(spare: Ids, sizes: Counts, offsets: Counts) -> None:
    rows = cells = 0
    for column in range(1, offsets.shape[1]):
        place = len(spare) * column // (offsets.shape[1] - 1)
        for number in spare[offsets[0, column - 1] : place]:
            rows, cells = rows + sizes[uint64(number), 0], cells + sizes[uint64(number), 1]
        offsets[0, column], offsets[1, column], offsets[2, column] = place, rows, cells


@kernel
def _write(task: _Task, chains: _Chains, names: Ids, max_length: int, transactions: int, result: _Columns) -> None:
    """Each perfect extension doubles a node's rows: it is added to a copy of every row so far."""
    (items, counts, starts, spare), row, cell, end = task
    offsets, values, size = result.offsets, result.items[:end], items.shape[1]
    for node in range(len(counts)):
        first_row, first_cell, extension = row, cell, starts[node]
        count, support = counts[node], counts[node] / transactions
        write_renamed(items[node], 0, size, names, values, cell)
        row, cell = _end_row(result, row, cell + size, count, support)
        for _ in range(spare[node]):
            name, source = names[uint64(chains.items[uint64(extension)])], first_cell
            extension = chains.following[uint64(extension)]
            for copied in range(first_row, row):
                length = offsets[uint64(copied + 1)] - source
                if length < max_length:
                    write_with(values, source, length, name, cell)
                    row, cell = _end_row(result, row, cell + length + 1, count, support)
                source += length


@inlined
def _end_row(result: _Columns, row: int, end: int, count: int, support: float) -> tuple[int, int]:
    """Gives the next row and its first cell."""
    result.offsets[uint64(row + 1)], result.counts[uint64(row)], result.supports[uint64(row)] = end, count, support
    return row + 1, end
