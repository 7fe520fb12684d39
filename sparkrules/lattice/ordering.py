"""Putting itemsets in the order that results show."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from sparkrules.arrays import Counts, Ids, Lists, equal_cuts, offsets_of
from sparkrules.compiling import kernel
from sparkrules.lattice.level import Level
from sparkrules.running import Run


def renamed(lists: Lists, names: Ids) -> Lists:
    """The lists with `names[i]` for each `i`, and each list ascending."""
    values = np.empty(len(lists.values), np.int32)
    _rename(*lists, names, values)
    return Lists(lists.offsets, values)


@kernel
def _rename(offsets: Counts, values: Ids, names: Ids, result: Ids) -> None:
    for row in range(len(offsets) - 1):
        for at in range(offsets[row], offsets[row + 1]):
            name, place = names[values[at]], at
            while place > offsets[row] and result[place - 1] > name:
                result[place] = result[place - 1]
                place -= 1
            result[place] = name


def ranks(lists: Lists) -> Counts:
    """Numbers that order the lists by length and then by items. Equal lists get equal numbers."""
    result, first = np.zeros(lists.size, np.int64), 0
    for chosen, matrix in by_length(lists):
        order, new = sort_rows(matrix)
        result[chosen[order]] = first + np.cumsum(new)
        first += len(order)
    return result


def by_length(lists: Lists) -> Iterator[tuple[Counts, Ids]]:
    """For each length, which lists have it, and those lists as a matrix."""
    lengths = lists.lengths
    for length in np.flatnonzero(np.bincount(lengths)):
        chosen = np.flatnonzero(lengths == length)
        yield chosen, lists.values[lists.offsets[chosen, None] + np.arange(length)]


def sort_rows(matrix: Ids) -> tuple[Counts, np.ndarray]:
    """The lexicographic order of the rows, and whether each row in that order differs from the one before."""
    bits = max(1, int(matrix.max(initial=0)).bit_length())
    # Several columns fit in one sort key.
    keys = [np.zeros(len(matrix), np.int64)]
    for position in range(matrix.shape[1]):
        if position and position % (63 // bits) == 0:
            keys.append(np.zeros(len(matrix), np.int64))
        keys[-1] = keys[-1] << bits | matrix[:, position]
    order = np.argsort(keys[0]) if len(keys) == 1 else np.lexsort(keys[::-1])
    return order, np.any([np.diff(key[order], prepend=-1) != 0 for key in keys], axis=0)


def renamed_levels(levels: Sequence[Level], names: Ids, run: Run) -> Lists:
    """As `renamed`, for whole levels. Each itemset is its prefix, which is already in order, and one more item."""
    starts = offsets_of([level.items.size for level in levels])
    firsts = offsets_of([level.size for level in levels])
    offsets, values = np.zeros(firsts[-1] + 1, np.int64), np.empty(starts[-1], np.int32)
    below: Ids = np.empty((1, 0), np.int32)
    for level, start, first in zip(levels, starts, firsts, strict=False):
        matrix = values[start : start + level.items.size].reshape(level.items.shape)
        insert = partial(_insert_last, below, level.items, level.links, names, matrix, start, offsets[first + 1 :])
        run.map(insert, equal_cuts(level.size, run.parts(level.items.size, 100_000)))
        below = matrix
    return Lists(offsets, values)


@kernel
def _insert_last(
    below: Ids, items: Ids, links: Ids, names: Ids, result: Ids, start: int, ends: Counts, cut: tuple[int, int]
) -> None:
    length = below.shape[1]
    for row in range(np.uint64(cut[0]), np.uint64(cut[1])):
        prefix, name = np.uint64(links[row, -1]), names[np.uint64(items[row, length])]
        for position in range(length):
            result[row, position] = min(name, below[prefix, position])
            name = max(name, below[prefix, position])
        result[row, length] = name
        ends[row] = start + (np.int64(row) + 1) * (length + 1)
