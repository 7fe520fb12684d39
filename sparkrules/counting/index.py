"""The rows of a block in the three forms that counting needs: by row, by item, and as bitmaps."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.core.arrays import Counts, Ids, Lists, Words, accumulate, even_cuts, offsets_of
from sparkrules.core.jit import kernel
from sparkrules.core.run import Run
from sparkrules.counting.engine import Recoding
from sparkrules.counting.vectors import VECTOR_WORDS, aligned_words

#: An item gets a bitmap when it is in one of this many rows.
_SPARSEST_BITMAP = 256
#: Rows are turned into columns and back in runs of this many items, which stay in the cache.
_RUN_ITEMS = 1 << 15


class Index(NamedTuple):
    row_offsets: Counts
    #: The items of each row, ascending.
    row_items: Ids
    item_offsets: Counts
    #: The rows of each item, ascending.
    item_rows: Ids
    #: `words` words, which make whole vectors, for each item from `first_dense` up. Items come rarest first.
    bitmaps: Words
    first_dense: int
    words: int


class Census(NamedTuple):
    """The sizes that an index will have, for the row ranges that threads will fill."""

    cuts: list[tuple[int, int]]
    item_counts: Counts
    #: Two zeros, and then each row's length. `build_index` turns this into its row offsets, in place.
    row_lengths: Counts


class _Cursors(NamedTuple):
    """How far one thread has filled an index."""

    #: For each item: the last row that held it, where its next row goes, and its first row not yet sorted into place.
    last_row: Ids
    written: Counts
    read: Counts
    #: For each row, where its next item goes.
    of_rows: Counts


def take_census(baskets: Lists, recoding: Recoding, run: Run) -> Census:
    parts = min(run.threads, run.parts(len(baskets.values), 50_000))
    # Ranges start at multiples of 64 rows, so that no two threads write to one word of a bitmap.
    bounds = sorted({start & -64 for start, _ in even_cuts(baskets.offsets, parts)} | {0, baskets.size})
    cuts = list(pairwise(bounds))
    run.budget.require(8 * baskets.size, "Indexing the rows")
    census = Census(cuts, np.zeros((len(cuts), recoding.items), np.int64), np.zeros(baskets.size + 2, np.int64))

    def tally(part: int) -> None:
        last_row = np.full(recoding.items, -1, np.int32)
        _tally(baskets, recoding.targets, cuts[part], last_row, census.item_counts[part], census.row_lengths[2:])

    run.map(tally, range(len(cuts)))
    return census


def build_index(baskets: Lists, recoding: Recoding, census: Census, run: Run) -> Index:
    counts = census.item_counts.sum(axis=0)
    cells, words = int(counts.sum()), -(-baskets.size // (64 * VECTOR_WORDS)) * VECTOR_WORDS
    dense = int(np.count_nonzero(counts >= baskets.size / _SPARSEST_BITMAP))
    run.budget.require(8 * (cells + dense * words), "Indexing the rows")
    row_items, item_rows = np.empty(cells, np.int32), np.empty(cells, np.int32)
    bitmaps = aligned_words(dense * words)
    bitmaps[:] = 0
    # A row's cursor is the offset after its own: it starts where the row does, and ends where the next one starts.
    accumulate(census.row_lengths)
    row_offsets, row_cursors, item_offsets = census.row_lengths[:-1], census.row_lengths[1:], offsets_of(counts)
    index = Index(row_offsets, row_items, item_offsets, item_rows, bitmaps, recoding.items - dense, words)
    item_cursors = item_offsets[:-1] + np.cumsum(census.item_counts, axis=0) - census.item_counts

    def fill(part: int) -> None:
        last_row = np.full(recoding.items, -1, np.int32)
        cursors = _Cursors(last_row, item_cursors[part], item_cursors[part].copy(), row_cursors)
        _fill(baskets, recoding.targets, census.cuts[part], cursors, index)

    run.map(fill, range(len(census.cuts)))
    return index


@kernel
def _tally(
    baskets: Lists, recoded: Lists, cut: tuple[int, int], last_row: Ids, counts: Counts, lengths: Counts
) -> None:
    """Counts each recoded item's rows, and each row's items. `last_row` keeps a shared group from counting twice."""
    (offsets, items), (target_offsets, targets) = baskets, recoded
    for row in range(cut[0], cut[1]):
        length = 0
        for cell in range(uint64(offsets[row]), uint64(offsets[row + 1])):
            source = uint64(items[cell])
            for at in range(uint64(target_offsets[source]), uint64(target_offsets[source + uint64(1)])):
                item = uint64(targets[at])
                if last_row[item] != row:
                    last_row[item] = row
                    counts[item] += 1
                    length += 1
        lengths[row] = length


@kernel
def _fill(baskets: Lists, recoded: Lists, cut: tuple[int, int], cursors: _Cursors, index: Index) -> None:
    """Deals each run of rows out to its items, then reads the items back in order, which sorts every row."""
    (offsets, items), (target_offsets, targets), (start, stop) = baskets, recoded, cut
    last_row, written, read, row_cursors = cursors
    item_rows, row_items, bitmaps = index.item_rows, index.row_items, index.bitmaps
    run_start = offsets[start]
    for row in range(start, stop):
        for cell in range(uint64(offsets[row]), uint64(offsets[row + 1])):
            source = uint64(items[cell])
            for at in range(uint64(target_offsets[source]), uint64(target_offsets[source + uint64(1)])):
                target = uint64(targets[at])
                if last_row[target] != row:
                    last_row[target] = row
                    item_rows[uint64(written[target])] = row
                    written[target] += 1
        if row + 1 < stop and offsets[row + 1] - run_start < max(_RUN_ITEMS, 8 * len(read)):
            continue
        run_start = offsets[row + 1]
        for item in range(len(read)):
            bitmap = (item - index.first_dense) * index.words
            for at in range(uint64(read[item]), uint64(written[item])):
                holder = uint64(item_rows[at])
                row_items[uint64(row_cursors[holder])] = item
                row_cursors[holder] += 1
                if bitmap >= 0:
                    bitmaps[uint64(bitmap) + (holder >> uint64(6))] |= uint64(1) << (holder & uint64(63))
            read[item] = written[item]
