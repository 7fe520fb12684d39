"""The counting loops. For each first item they take the cheaper of two ways.

One ANDs bitmaps of all rows, as Eclat (Zaki 2000) intersects lists. The other reads only the rows of that item: pairs
are tallied straight from them, and longer itemsets use bitmaps that are squeezed down to those rows.

Positions are cast to `uint64` in the hot loops, which spares Numba's test for negative indices.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.core.arrays import Counts, Ids, Lists, Words
from sparkrules.core.intrinsics import lowest_one, prefetch
from sparkrules.core.jit import helper, inlined, kernel
from sparkrules.counting.index import Index
from sparkrules.counting.kept_bitmaps import KeptBitmaps, publish, recall, reserve, spacing
from sparkrules.counting.vectors import VECTOR_WORDS, aligned_words, and_count, and_onward, and_weigh

#: Bitmaps are swept in tiles of this many words, which keeps a group's working set in the cache.
TILE_WORDS = 512
#: What it costs to reach a row and to read an item of it, in ANDs of one word.
_ROW_COST, _CELL_COST = 30, 4


class Scratch(NamedTuple):
    """One thread's working space."""

    #: Where the bitmap of each item in use starts, else −1.
    places: Counts
    #: The items in use.
    needed: Ids
    #: For each item, its bits in the 64 rows being squeezed.
    gathered: Words
    #: The bitmaps of the items in use, over only the rows of the first item.
    squeezed: Words
    #: The AND of the first 1, 2, … items of the current prefix.
    stack: Words

    @classmethod
    def of(cls, items: int, squeezed_words: int = 0, stack_words: int = 0) -> Scratch:
        words = np.empty(items, np.uint64), aligned_words(squeezed_words), aligned_words(stack_words)
        return cls(np.full(items, -1, np.int64), np.empty(items, np.int32), *words)


class PairScratch(NamedTuple):
    """One thread's working space for pairs."""

    #: For each item, the rows that it shares with the current one, and a bit that says whether there are any.
    tally: Counts
    touched: Words
    #: The frequent partners that have been found, and their counts.
    partners: Ids
    counts: Counts


@inlined
def prefetch_rows(row_offsets: Counts, row_items: Ids, rows: Ids, at: int) -> None:
    """Prefetches rows that come soon. They lie far apart, so each would wait for its offset and then for its items."""
    if at + 16 < len(rows):
        prefetch(row_offsets, rows[uint64(at + 16)])
        end = row_offsets[uint64(rows[uint64(at + 8)] + 1)]
        prefetch(row_items, end - 1)
        prefetch(row_items, end - 17)


@kernel
def count_pairs(
    index: Index, start: int, stop: int, min_count: int, scratch: PairScratch, lengths: Counts
) -> tuple[int, int]:
    """Lists the frequent later partners of the items from `start`, until `stop` or until the scratch is full.

    `lengths` gets each item's number of partners. Gives the next item and the number listed.
    """
    tally, touched, partners, counts = scratch
    items, words, found = len(tally), index.words, 0
    row_offsets, row_items, item_rows = index.row_offsets, index.row_items, index.item_rows
    mean_length = len(row_items) / max(1, len(row_offsets) - 1)
    for item in range(start, stop):
        if found + items > len(partners):
            return item, found
        first, last, before = index.item_offsets[item], index.item_offsets[item + 1], found
        row_cost = (last - first) * (_ROW_COST + _CELL_COST * min(mean_length, items - item))
        # With few rows to read, marking the partners that occur is cheaper than scanning the tally of all.
        sparse = row_cost < 8 * (items - item)
        if item >= index.first_dense and (items - item) * words < row_cost:
            sparse = False
            bitmaps, own = index.bitmaps, (item - index.first_dense) * words
            for other in range(item + 1, items):
                tally[other] = and_count(bitmaps, own, bitmaps, own + (other - item) * words, words // VECTOR_WORDS)
        elif last - first >= min_count:
            for at in range(first, last):
                prefetch_rows(row_offsets, row_items, item_rows, at)
                cell = row_offsets[uint64(item_rows[uint64(at)] + 1)] - 1
                while row_items[uint64(cell)] != item:
                    partner = uint64(row_items[uint64(cell)])
                    tally[partner] += 1
                    if sparse:
                        touched[partner >> uint64(6)] |= uint64(1) << (partner & uint64(63))
                    cell -= 1
        for word in range(item >> 6, len(touched)):
            bits = touched[uint64(word)] if sparse else ~uint64(0)
            touched[uint64(word)] = 0
            while bits:
                other = 64 * word + lowest_one(bits)
                if other >= items:
                    break
                bits &= bits - uint64(1)
                partners[uint64(found)], counts[uint64(found)] = other, tally[uint64(other)]
                found += tally[uint64(other)] >= min_count
                tally[uint64(other)] = 0
        lengths[item] = found - before
    return stop, found


@kernel
def count_candidates(
    index: Index,
    kept: KeptBitmaps,
    prefixes: Ids,
    extension_lists: Lists,
    misses: bool,
    cut: tuple[int, int],
    scratch: Scratch,
    answers: Counts,
) -> None:
    """Fills `answers` for the prefixes in `cut`, taking those with one first item together.

    `prefixes`, `extension_lists` and `misses` are the fields of `Candidates`.
    """
    (offsets, extensions), (start, stop), places, needed = extension_lists, cut, scratch.places, scratch.needed
    mean_length = len(index.row_items) / max(1, len(index.row_offsets) - 1)
    for at in range(uint64(offsets[start]), uint64(offsets[stop])):
        answers[at] = 0
    while start < stop:
        root, end, sweeps, lowest = prefixes[start, 0], start, 0, len(places)
        while end < stop and prefixes[end, 0] == root:
            sweeps, end = sweeps + (offsets[end] < offsets[end + 1]), end + 1
        if not sweeps:
            start = end
            continue
        used = note_needed(extensions[offsets[start] : offsets[end]], places, needed, 0)
        used = note_needed(prefixes[start:end].flat, places, needed, used)
        for item in needed[:used]:
            lowest = min(lowest, item)
        holders = index.item_rows[index.item_offsets[root] : index.item_offsets[root + 1]]
        # A test for misses mostly ends after a few words.
        sweeps += (offsets[end] - offsets[start]) // (4 if misses else 1)
        squeezed_words = (len(holders) + 63) >> 6
        squeeze_cost = len(holders) * (_ROW_COST + _CELL_COST * min(mean_length, len(places) - lowest))
        # Squeezing pays when the words that it saves outweigh reading the rows. An item with no bitmap forces it.
        pays = lowest < index.first_dense or squeeze_cost < sweeps * (index.words - squeezed_words)
        recalled, kept_items = recall(kept, root, squeezed_words, places)
        all_recalled, squeeze = recalled == used, pays and recalled < used
        entry = reserve(kept, needed[:used], squeezed_words) if squeeze and used > kept_items else -1
        # The bitmaps are in the pool, in the scratch one tile at a time, or else in the index.
        in_pool, in_scratch = all_recalled or entry >= 0, squeeze and entry < 0
        words = squeezed_words if in_pool or in_scratch else index.words
        tile = min(TILE_WORDS, words, len(scratch.squeezed) // used if in_scratch else words)
        if not all_recalled:
            for slot, item in enumerate(needed[:used]):
                if in_pool:
                    places[item] = entry + slot * spacing(words)
                else:
                    places[item] = slot * tile if in_scratch else (item - index.first_dense) * words
        for first in range(0, words, max(1, tile)):
            width = min(tile, words - first)
            bitmaps = scratch.squeezed if in_scratch else (kept.pool if in_pool else index.bitmaps)[first:]
            if squeeze:
                squeeze_rows(index, holders[64 * first : 64 * (first + width)], lowest, needed[:used], scratch, bitmaps)
            sweep(bitmaps, None, width, prefixes, offsets, extensions, misses, (start, end), scratch, answers)
        if entry >= 0:
            publish(kept, root, entry, used)
        for item in needed[:used]:
            places[item] = -1
        start = end


@inlined
def note_needed(items: Iterable[Any], places: Counts, needed: Ids, used: int) -> int:
    """Adds the new ones of `items` to `needed[:used]`, and gives its new length."""
    for item in items:
        if places[uint64(item)] < 0:
            places[item], needed[used] = 0, item
            used += 1
    return used


@helper
def squeeze_rows(index: Index, holders: Ids, lowest: int, needed: Ids, scratch: Scratch, bitmaps: Words) -> None:
    """Writes bitmaps of the needed items over only the rows `holders`, at their places."""
    gathered, row_offsets, row_items = scratch.gathered, index.row_offsets, index.row_items
    for item in needed:
        gathered[item] = 0
    for word in range((len(holders) + 63) >> 6):
        bit = uint64(1)
        for at in range(64 * word, min(64 * word + 64, len(holders))):
            prefetch_rows(row_offsets, row_items, holders, at)
            row = holders[uint64(at)]
            first, cell = row_offsets[uint64(row)], row_offsets[uint64(row + 1)] - 1
            while cell >= first and row_items[uint64(cell)] >= lowest:
                gathered[uint64(row_items[uint64(cell)])] |= bit
                cell -= 1
            bit <<= uint64(1)
        for item in needed:
            bitmaps[uint64(scratch.places[uint64(item)] + word)] = gathered[uint64(item)]
            gathered[uint64(item)] = 0


@helper
def sweep(
    bitmaps: Words,
    powers: Words | None,
    width: int,
    prefixes: Ids,
    offsets: Counts,
    extensions: Ids,
    misses: bool,
    cut: tuple[int, int],
    scratch: Scratch,
    answers: Counts,
) -> None:
    """Counts one tile of `width` words. The AND of the items that a prefix shares with the one before is reused.

    The prefixes in `cut` have one first item. `powers` weigh the rows, as in `MergedRows`.
    """
    (start, stop), places, stack = cut, scratch.places, scratch.stack
    length, vectors, previous = prefixes.shape[1], -(-width // VECTOR_WORDS), -1
    stride, root = vectors * VECTOR_WORDS, places[prefixes[start, 0]]
    top = (length - 1) * stride
    # The zeros that fill the last vector hide whatever follows each bitmap.
    for word in range(stride):
        stack[uint64(word)] = bitmaps[uint64(root + word)] if word < width else uint64(0)
    for prefix in range(start, stop):
        first, last = uint64(offsets[uint64(prefix)]), uint64(offsets[uint64(prefix + 1)])
        if first == last:
            continue
        shared = length
        for depth in range(length - 1, 0, -1):
            differs = prefixes[uint64(prefix), uint64(depth)] != prefixes[uint64(max(previous, 0)), uint64(depth)]
            shared = depth if differs | (previous < 0) else shared
        previous = prefix
        for depth in range(shared, length):
            place = places[uint64(prefixes[uint64(prefix), uint64(depth)])]
            and_onward(stack, (depth - 1) * stride, bitmaps, place, vectors)
        if misses:
            _find_misses(stack[top : top + width], bitmaps, places, extensions[first:last], answers[first:last])
            continue
        for at in range(first, last):
            place = places[uint64(extensions[at])]
            if powers is None:
                answers[at] += and_count(stack, top, bitmaps, place, vectors)
            else:
                answers[at] += and_weigh(stack, top, bitmaps, place, vectors, powers, 0)


@inlined
def _find_misses(rows: Words, bitmaps: Words, places: Counts, extensions: Ids, answers: Counts) -> None:
    """Answers whether any of `rows` lacks each extension.

    Four words spread over the rows show nearly every miss. Only the items that pass those are compared in full.
    """
    low, high = 0, len(rows) - 1
    while low <= high and not rows[uint64(low)]:
        low += 1
    if low > high:
        return
    while not rows[uint64(high)]:
        high -= 1
    second, third = (2 * low + high) // 3, (low + 2 * high) // 3
    while not rows[uint64(second)]:
        second += 1
    while not rows[uint64(third)]:
        third += 1
    probes = uint64(low), uint64(second), uint64(third), uint64(high)
    held = rows[probes[0]], rows[probes[1]], rows[probes[2]], rows[probes[3]]
    for at in range(len(extensions)):
        place = uint64(places[uint64(extensions[at])])
        lacking = held[0] & ~bitmaps[place + probes[0]] | held[1] & ~bitmaps[place + probes[1]]
        lacking |= held[2] & ~bitmaps[place + probes[2]] | held[3] & ~bitmaps[place + probes[3]]
        if not lacking:
            for word in range(probes[0], probes[3]):
                lacking |= rows[word] & ~bitmaps[place + word]
        answers[at] |= lacking != 0
