"""Counts by stratum, for one block of rows.

The itemsets that start with one item are counted together. That item's rows are sorted by stratum, and each other item
gets a bitmap over just those rows, in which a stratum is then a run of bits.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.core.arrays import (
    Counts,
    Ids,
    Lists,
    as_counts,
    as_ids,
    equal_cuts,
    even_cuts,
    offsets_of,
    spans,
)
from sparkrules.core.intrinsics import count_ones, lowest_one
from sparkrules.core.jit import helper, kernel
from sparkrules.core.run import Run
from sparkrules.counting.engine import Recoding, SizeRule, StratumCounts, outside
from sparkrules.counting.index import Index
from sparkrules.counting.kernels import Scratch, note_needed, squeeze_rows

#: The most words of bitmaps, and the most entries of answers, that one call of the kernel is given.
_SCRATCH = 1 << 21
_NO_ITEM = -1


class _SortedRows(NamedTuple):
    """The rows of one item, in the order of their strata. A run is the rows of one stratum."""

    rows: Ids
    run_of_row: Ids
    run_ends: Counts
    run_strata: Counts


class StratifiedRows:
    def __init__(
        self, baskets: Lists, keys: Ids | None, recoding: Recoding, size_rule: SizeRule | None, run: Run
    ) -> None:
        self.size_rule = size_rule
        self._baskets, self._keys, self._recoding, self._run = baskets, keys, recoding, run
        width = size_rule.width if size_rule else 1
        most = (1 if keys is None else int(keys.max(initial=0)) + 1) * width
        run.budget.require(baskets.size * 8, "Sorting the rows into strata")
        # NumPy sorts 16-bit keys by radix.
        self._strata = np.empty(baskets.size, np.uint16 if most <= 1 << 16 else np.int64)

        def fill(cut: tuple[int, int]) -> None:
            self._strata[slice(*cut)] = self._strata_of(np.arange(*cut, dtype=np.int32), _NO_ITEM)

        run.map(fill, equal_cuts(baskets.size, 1 + len(baskets.values) // 500_000))

    def count(self, index: Index, itemsets: Lists) -> StratumCounts:
        """The answer to `Engine.count_by_stratum`."""
        filled = np.flatnonzero(itemsets.lengths)
        heads = itemsets.values[itemsets.offsets[filled]]
        order = np.argsort(heads, kind="stable")
        filled, heads = filled[order], heads[order]
        groups = itemsets.take(filled)
        groups.values[groups.offsets[:-1]] = np.maximum(heads, outside(heads))
        starts = np.flatnonzero(np.diff(heads, prepend=heads[:1] - 1, append=heads[-1:] + 1))
        work = offsets_of(np.diff(index.item_offsets)[groups.values[groups.offsets[starts[:-1]]]])

        def count_groups(cut: tuple[int, int]) -> list[StratumCounts]:
            scratch = Scratch.of(self._recoding.items)
            return [
                answer
                for first, end in zip(starts[cut[0] : cut[1]], starts[cut[0] + 1 :], strict=False)
                for answer in _count_group(index, self._rows_of(index, heads[first]), groups.part(first, end), scratch)
            ]

        parts = self._run.parts(work[-1] - 500 * len(starts), 50_000)
        answers = [*part for part in self._run.map(count_groups, even_cuts(work, parts))]
        empty = np.flatnonzero(itemsets.lengths == 0)
        return _in_order([*answers, *(self._all_rows for _ in empty)], np.concatenate([filled, empty]))

    @cached_property
    def _all_rows(self) -> StratumCounts:
        parts = np.array_split(self._strata, 1 + len(self._strata) // 1_000_000)
        tallies = self._run.map(lambda part: np.unique(part, return_counts=True), parts)
        strata, places = np.unique(np.concatenate([own for own, _ in tallies]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([rows for _, rows in tallies]))
        return StratumCounts(as_counts([0, len(strata)]), as_counts(strata), as_counts(counts))

    def _rows_of(self, index: Index, head: np.int32) -> _SortedRows:
        item = int(max(head, ~head))
        rows = index.item_rows[index.item_offsets[item] : index.item_offsets[item + 1]]
        strata = self._strata[rows] if head >= 0 else self._strata_of(rows, item).astype(self._strata.dtype)
        order = strata.argsort(kind="stable")
        ordered = _SortedRows(*np.empty((2, len(rows)), np.int32), *np.empty((2, len(rows)), np.int64))
        runs = _find_runs(rows, as_counts(strata), order, ordered)
        return _SortedRows(ordered.rows, ordered.run_of_row, ordered.run_ends[:runs], ordered.run_strata[:runs])

    def _strata_of(self, rows: Ids, left_out: int) -> Counts:
        """The strata of the rows, with an item and all below it taken out of their sizes."""
        strata = np.zeros(len(rows), np.int64) if self._keys is None else self._keys[rows].astype(np.int64)
        if self.size_rule:
            bundles = as_ids(self.size_rule.bundles)
            strata *= self.size_rule.width
            last_row = np.full(bundles.max(initial=0) + 1, -1, np.int32)
            _add_sizes(self._baskets, rows, bundles, self._recoding.targets, left_out, last_row, strata)
        return strata


def _count_group(index: Index, rows: _SortedRows, itemsets: Lists, scratch: Scratch) -> list[StratumCounts]:
    """Itemsets with one head, in as many calls as keep the scratch space bounded."""
    words, runs, answers = -(-len(rows.rows) // 64), len(rows.run_ends), []
    parts = 1 + max(min(len(itemsets.values), len(scratch.places)) * words, itemsets.size * runs) // _SCRATCH
    for part in [itemsets] if parts == 1 else [itemsets.part(*cut) for cut in equal_cuts(itemsets.size, parts)]:
        bitmaps = np.empty(min(len(part.values), len(scratch.places)) * words, np.uint64)
        room = StratumCounts(np.zeros(part.size + 1, np.int64), *np.empty((2, part.size * runs), np.int64))
        _count_runs(index, rows, part, scratch._replace(squeezed=bitmaps), room)
        used = room.offsets[-1]
        answers.append(StratumCounts(room.offsets, room.strata[:used].copy(), room.counts[:used].copy()))
    return answers


def _in_order(answers: list[StratumCounts], places: Counts) -> StratumCounts:
    """Joins the answers, whose itemsets belong at `places`."""
    nothing = StratumCounts(as_counts([0]), as_counts([]), as_counts([]))
    offsets, strata, counts = zip(nothing, *answers, strict=True)
    lengths = np.concatenate([each[1:] - each[:-1] for each in offsets])
    order = np.argsort(places)
    entries = spans(offsets_of(lengths)[order], lengths[order])
    return StratumCounts(offsets_of(lengths[order]), np.concatenate(strata)[entries], np.concatenate(counts)[entries])


@kernel
def _add_sizes(
    baskets: Lists, rows: Ids, bundles: Ids, targets: Lists, left_out: int, last_row: Ids, strata: Counts
) -> None:
    """Adds each row's size to `strata`. `targets` recodes the data's items, and so shows which lie below `left_out`.

    `last_row` has the latest row that held each bundle, so that a bundle counts once.
    """
    for place, row in enumerate(rows):
        size = 0
        for cell in range(uint64(baskets.offsets[row]), uint64(baskets.offsets[row + 1])):
            item = baskets.values[cell]
            bundle = bundles[uint64(item)]
            if bundle < 0 or (left_out != _NO_ITEM and _counts_for(targets, item, left_out)):
                continue
            size += last_row[uint64(bundle)] != row
            last_row[uint64(bundle)] = row
        strata[place] += size


@helper
def _counts_for(targets: Lists, item: int, target: int) -> bool:
    found = False
    for at in range(targets.offsets[item], targets.offsets[item + 1]):
        found |= targets.values[at] == target
    return found


@kernel
def _find_runs(rows: Ids, strata: Counts, order: Counts, ordered: _SortedRows) -> int:
    """Fills `ordered` from the rows, their strata and the order of those. Gives the number of runs."""
    runs = 0
    for place, source in enumerate(order):
        runs += place == 0 or strata[source] != ordered.run_strata[runs - 1]
        ordered.rows[place], ordered.run_of_row[place] = rows[source], runs - 1
        ordered.run_ends[runs - 1], ordered.run_strata[runs - 1] = place + 1, strata[source]
    return runs


@kernel
def _count_runs(index: Index, rows: _SortedRows, itemsets: Lists, scratch: Scratch, answers: StratumCounts) -> None:
    """Counts each itemset in each run of `rows`, which all hold its head."""
    words, bitmaps, places, lowest = (len(rows.rows) + 63) >> 6, scratch.squeezed, scratch.places, len(scratch.places)
    needed = scratch.needed[: note_needed(itemsets.values, places, scratch.needed, 0)]
    for slot, item in enumerate(needed):
        places[item], lowest = slot * words, min(lowest, item)
    squeeze_rows(index, rows.rows, lowest, needed, scratch, bitmaps)

    entries = 0
    for itemset in range(len(itemsets.offsets) - 1):
        previous_run = -1
        for word in range(words):
            bits = ~uint64(0)
            for at in range(uint64(itemsets.offsets[itemset]), uint64(itemsets.offsets[itemset + 1])):
                bits &= bitmaps[uint64(places[uint64(itemsets.values[at])] + word)]
            while bits:
                run = rows.run_of_row[uint64(64 * word + lowest_one(bits))]
                end = rows.run_ends[uint64(run)] - 64 * word
                later = bits >> uint64(end) << uint64(end) if end < 64 else uint64(0)
                if run != previous_run:
                    answers.strata[entries], answers.counts[entries] = rows.run_strata[uint64(run)], 0
                    entries, previous_run = entries + 1, run
                answers.counts[uint64(entries - 1)] += count_ones(bits ^ later)
                bits = later
        answers.offsets[itemset + 1] = entries
    for item in needed:
        places[item] = -1
