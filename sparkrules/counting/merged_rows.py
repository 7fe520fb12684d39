"""Bitmaps over the different rows of a block, each with a weight.

Many rows of few items repeat each other. Merged, as in an FP-tree (Han, Pei and Yin 2000), they make the cost of a
count follow the different rows and not all of them.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.core.arrays import Counts, Ids, Lists, Words, as_counts, equal_cuts
from sparkrules.core.jit import kernel
from sparkrules.core.lookup import distinct
from sparkrules.core.run import Run
from sparkrules.counting.engine import Recoding
from sparkrules.counting.kernels import TILE_WORDS, Scratch, sweep
from sparkrules.counting.vectors import VECTOR_WORDS, aligned_words

#: All pairs of items are swept, and each row takes a bit for each item.
_MOST_ITEMS = 256
#: A bitmap of up to this many rows costs more to reach than to sweep.
_SHORT_BITMAP = 1 << 12
_FEWEST_ROWS = 4 * _SHORT_BITMAP
#: Up to this many rows are merged at a time, and no more different ones are held.
_BATCH_ROWS = 1 << 18
#: A weighted word costs more to count, so the bitmaps must become this many times shorter.
_LEAST_GAIN = 1.5


class MergedRows(NamedTuple):
    """A weight is a sum of powers of two, and its row appears once for each of those."""

    #: A bitmap for each item, as long as `powers`, which makes whole vectors.
    bitmaps: Words
    #: For each word of a bitmap, the power of two by which its 64 rows count.
    powers: Words


def merge_rows(baskets: Lists, recoding: Recoding, run: Run) -> MergedRows | None:
    """None where counting would not gain by it."""
    if not 0 < recoding.items <= _MOST_ITEMS or baskets.size < _FEWEST_ROWS:
        return None
    if len(baskets.values) < recoding.items * _SHORT_BITMAP:
        return None
    width, targets = -(-recoding.items // 64), recoding.targets
    # Merging takes up to this many bytes for each row of a batch, and is not worth a refusal.
    if (120 + 40 * width) * min(baskets.size, _BATCH_ROWS) > run.budget.limit // 4:
        return None
    bits, (columns, shifts) = np.zeros((width, targets.size), np.uint64), np.divmod(targets.values, 64)
    np.bitwise_or.at(bits, (columns, targets.owners()), uint64(1) << shifts.astype(np.uint64))

    def merge_part(cut: tuple[int, int]) -> tuple[Words, Counts]:
        words = np.empty((cut[1] - cut[0], width), np.uint64)
        _gather_bits(baskets.offsets[cut[0] :], baskets.values, bits, words)
        return _merge_equal(words)

    rows, weights, stop = np.empty((0, width), np.uint64), as_counts([]), 0
    while stop < baskets.size:
        # Batches start small, so that little is lost on rows that seldom repeat.
        start, stop = stop, min(stop + min(max(stop, _FEWEST_ROWS), _BATCH_ROWS), baskets.size)
        cuts = equal_cuts(stop - start, run.parts(baskets.offsets[stop] - baskets.offsets[start], 200_000))
        parts = [(rows, weights), *run.map(merge_part, [(start + first, start + last) for first, last in cuts])]
        rows, weights = _merge_equal(*map(np.concatenate, zip(*parts, strict=True)))
        # The plain index squeezes its bitmaps down to the rows of one item, so the mean item's rows are to be beaten.
        squeezed = (weights @ np.bitwise_count(rows)).sum() / recoding.items * baskets.size / stop
        # Later rows add to the different ones. From a quarter of the way on, the rows so far must show a gain too.
        worthwhile = max(min(squeezed, max(stop, baskets.size / 4)) / _LEAST_GAIN, _SHORT_BITMAP)
        if np.bitwise_count(weights).sum() > min(worthwhile, _BATCH_ROWS):
            return None
    return _as_bitmaps(rows, weights, recoding.items)


def _merge_equal(rows: Words, weights: Counts | None = None) -> tuple[Words, Counts]:
    different, places = distinct(Lists.from_matrix(rows.view(np.int32)))
    return different.values.view(np.uint64).reshape(-1, rows.shape[1]), as_counts(np.bincount(places, weights))


@kernel
def _gather_bits(offsets: Counts, items: Ids, bits: Words, words: Words) -> None:
    """Writes each row as a line of `words`. For each of its columns, `bits` has what each source item sets there."""
    for column, of_item in enumerate(bits):
        for row in range(len(words)):
            word = uint64(0)
            for cell in range(uint64(offsets[row]), uint64(offsets[row + 1])):
                word |= of_item[uint64(items[cell])]
            words[row, column] = word


def _as_bitmaps(rows: Words, weights: Counts, items: int) -> MergedRows:
    layers = [rows[weights >> power & 1 > 0] for power in range(int(weights.max()).bit_length())]
    layer_words = [-(-len(layer) // 64) for layer in layers]
    layer_words[-1] += -sum(layer_words) % VECTOR_WORDS
    padded, start = np.zeros((64 * sum(layer_words), rows.shape[1]), "<u8"), 0
    for layer, words in zip(layers, layer_words, strict=True):
        padded[start : start + len(layer)], start = layer, start + 64 * words
    columns, bitmaps = padded.view(np.uint8).T.copy(), aligned_words(items * sum(layer_words))
    for item, bitmap in enumerate(bitmaps.reshape(items, -1)):
        bitmap[:] = np.packbits(columns[item >> 3] & 1 << (item & 7)).view(np.uint64)
    powers = aligned_words(sum(layer_words))
    powers[:] = np.arange(len(layers)).repeat(layer_words)
    return MergedRows(bitmaps, powers)


@kernel
def count_merged(
    rows: MergedRows,
    prefixes: Ids,
    extension_lists: Lists,
    misses: bool,
    cut: tuple[int, int],
    scratch: Scratch,
    answers: Counts,
) -> None:
    """Fills `answers` for the prefixes in `cut`. Arguments are as in `count_candidates`."""
    (offsets, items), (start, stop), words = extension_lists, cut, len(rows.powers)
    for item in range(len(scratch.places)):
        scratch.places[item] = item * words
    for at in range(uint64(offsets[start]), uint64(offsets[stop])):
        answers[at] = 0
    while start < stop:
        end = start
        while end < stop and prefixes[end, 0] == prefixes[start, 0]:
            end += 1
        for first in range(0, words, TILE_WORDS):
            bitmaps, powers, width = rows.bitmaps[first:], rows.powers[first:], min(TILE_WORDS, words - first)
            sweep(bitmaps, powers, width, prefixes, offsets, items, misses, (start, end), scratch, answers)
        start = end
