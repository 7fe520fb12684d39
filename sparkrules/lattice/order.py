"""Putting itemsets in the order that results show."""

import numpy as np
from numpy import uint64

from sparkrules.core.arrays import Counts, Ids, Lists, equal_cuts, order_by
from sparkrules.core.jit import inlined, kernel
from sparkrules.core.lanes import LANES, load_lanes, store_lanes, with_id
from sparkrules.core.run import Run


def renamed(lists: Lists, names: Ids, run: Run, chosen: Counts | None = None) -> Lists:
    """The lists, or the chosen ones, with `names[i]` for each `i`, and each list ascending."""
    chosen = np.arange(lists.size) if chosen is None else chosen
    result = Lists.with_lengths(lists.lengths[chosen])
    cuts = equal_cuts(len(chosen), run.parts(len(result.values), 40_000))
    run.map(lambda cut: _rename(lists, chosen, names, cut, result), cuts)
    return result


@kernel
def _rename(lists: Lists, chosen: Counts, names: Ids, cut: tuple[int, int], renamed: Lists) -> None:
    (offsets, values), (starts, result) = lists, renamed
    own = result[: starts[cut[1]]]
    for row in range(cut[0], cut[1]):
        write_renamed(values, offsets[chosen[row]], starts[row + 1] - starts[row], names, own, starts[row])


@inlined
def write_renamed(items: Ids, source: int, length: int, names: Ids, values: Ids, target: int) -> None:
    """Writes the names of a run of items at `target`, ascending. It may overwrite all that follows in `values`.

    This is an insertion sort, which suits lists this short.
    """
    if length <= LANES and target + LANES <= len(values):
        lanes = load_lanes(values, target, 0)
        for at in range(uint64(source), uint64(source + length)):
            lanes = with_id(lanes, names[uint64(items[at])])
        store_lanes(values, target, lanes)
        return
    for done in range(length):
        _insert(values, target, done, names[uint64(items[uint64(source + done)])], target)


@inlined
def write_with(values: Ids, source: int, length: int, value: int, target: int) -> None:
    """Copies an earlier ascending run to `target`, with `value` added. It may overwrite all that follows."""
    if length < LANES and target + LANES <= len(values):
        store_lanes(values, target, with_id(load_lanes(values, source, length), value))
    else:
        _insert(values, source, length, value, target)


@inlined
def _insert(values: Ids, source: int, length: int, value: int, target: int) -> None:
    """Taking a minimum and a maximum at each step is faster than a test that the processor cannot predict."""
    for position in range(length):
        other = values[uint64(source + position)]
        values[uint64(target + position)], value = min(value, other), max(value, other)
    values[uint64(target + length)] = value


def ranks(lists: Lists) -> Counts:
    """Numbers that order the lists by length and then by items. Equal lists get equal numbers."""
    result, first = np.zeros(lists.size, np.int64), 0
    for chosen, matrix in lists.by_length():
        order, new = sort_rows(matrix)
        result[chosen[order]] = first + np.cumsum(new)
        first += len(order)
    return result


def sort_rows(matrix: Ids) -> tuple[Counts, np.ndarray]:
    """The lexicographic order of the rows, and whether each row in that order differs from the one before."""
    bits = max(1, int(matrix.max(initial=0)).bit_length())
    # Several columns fit in one sort key.
    keys = [np.zeros(len(matrix), np.int64)]
    for position in range(matrix.shape[1]):
        if position and position % (63 // bits) == 0:
            keys.append(np.zeros(len(matrix), np.int64))
        keys[-1] = keys[-1] << bits | matrix[:, position]
    order = order_by(keys)
    return order, np.any([np.diff(key[order], prepend=-1) != 0 for key in keys], axis=0)
