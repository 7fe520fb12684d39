"""The array types that all layers share."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from sparkrules.core.jit import kernel

Ids = NDArray[np.int32]
Counts = NDArray[np.int64]
Words = NDArray[np.uint64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]

_CACHED = 1 << 15


def as_ids(values: ArrayLike) -> Ids:
    """Numba compiles anew for a read-only or strided array, so kernels get this form only."""
    return np.require(values, np.int32, ("C", "W"))


def as_counts(values: ArrayLike) -> Counts:
    return np.require(values, np.int64, ("C", "W"))


def cleared(shape: int | tuple[int, int], dtype: DTypeLike) -> np.ndarray:
    """Zeros that will be read before they are written.

    The pages of `np.zeros` would be mapped twice, once for each, and the second time stalls every other thread.
    """
    return np.full(shape, 0, dtype)


def offsets_of(lengths: ArrayLike) -> Counts:
    lengths = np.asarray(lengths)
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def accumulate(numbers: Counts) -> None:
    """Running totals in place. `cumsum` would take a copy of the whole array."""
    for start in range(0, len(numbers), _CACHED):
        block = numbers[start : start + _CACHED + 1]
        np.cumsum(block, out=block)


def spans(starts: Counts, lengths: Counts) -> Counts:
    """The positions of all the ranges `start … start + length`, end to end."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


class Lists(NamedTuple):
    """Lists of ids, end to end: list `i` is `values[offsets[i]:offsets[i + 1]]`, and `offsets[0]` is 0."""

    offsets: Counts
    values: Ids

    @classmethod
    def of(cls, offsets: ArrayLike, values: ArrayLike) -> Lists:
        return cls(as_counts(offsets), as_ids(values))

    @classmethod
    def with_lengths(cls, lengths: ArrayLike) -> Lists:
        """Lists whose values are yet to be written."""
        offsets = offsets_of(lengths)
        return cls(offsets, np.empty(offsets[-1], np.int32))

    @classmethod
    def from_lists(cls, lists: Iterable[Sequence[int]]) -> Lists:
        lists = list(lists)
        return cls.of(offsets_of([len(ids) for ids in lists]), [*ids for ids in lists])

    @classmethod
    def from_matrix(cls, matrix: Ids) -> Lists:
        return cls.of(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.reshape(-1))

    @classmethod
    def concatenate(cls, parts: Sequence[Lists]) -> Lists:
        if len(parts) <= 1:
            return parts[0] if parts else cls.from_lists([])
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(offsets_of(lengths), np.concatenate([part.values for part in parts]))

    @property
    def size(self) -> int:
        """The number of lists."""
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Counts:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + self.values.nbytes

    def owners(self) -> Ids:
        """For each value, the number of its list."""
        return np.repeat(np.arange(self.size, dtype=np.int32), self.lengths)

    def part(self, start: int, stop: int) -> Lists:
        offsets = self.offsets[start : stop + 1]
        return Lists(offsets - offsets[0], self.values[offsets[0] : offsets[-1]])

    def take(self, chosen: ArrayLike) -> Lists:
        """The lists that an index array or a mask chooses."""
        chosen = np.asarray(chosen)
        starts = self.offsets[:-1][chosen]
        taken = Lists.with_lengths(self.offsets[1:][chosen] - starts)
        _copy_runs(as_ids(self.values), as_counts(starts), taken)
        return taken

    def keep(self, wanted: Flags) -> Lists:
        """The same lists, with only the wanted values."""
        return Lists(offsets_of(wanted)[self.offsets], self.values[wanted])

    def hold_any(self, ids: Flags) -> Flags:
        """Which lists hold one of the flagged ids."""
        holding = np.zeros(self.size, np.bool_)
        if ids.any():
            _flag_holders(Lists.of(self.offsets, self.values), ids, holding)
        return holding

    def by_length(self) -> Iterator[tuple[Counts, Ids]]:
        """For each length, which lists have it, and those lists as a matrix."""
        lengths = self.lengths
        for length in np.flatnonzero(np.bincount(lengths)):
            chosen = np.flatnonzero(lengths == length)
            yield chosen, self.take(chosen).values.reshape(len(chosen), length)

    def to_lists(self) -> list[list[int]]:
        return [self.values[start:stop].tolist() for start, stop in pairwise(self.offsets)]


@kernel
def _copy_runs(source: Ids, starts: Counts, lists: Lists) -> None:
    """Fills each list from its start in `source`."""
    offsets, target = lists
    for run in range(len(starts)):
        for step in range(offsets[run + 1] - offsets[run]):
            target[np.uint64(offsets[run] + step)] = source[np.uint64(starts[run] + step)]


@kernel
def _flag_holders(lists: Lists, ids: Flags, holding: Flags) -> None:
    for number in range(len(holding)):
        for at in range(np.uint64(lists.offsets[number]), np.uint64(lists.offsets[number + 1])):
            holding[number] |= ids[np.uint64(lists.values[at])]


def groups_of(keys: Ids, groups: int) -> Lists:
    """For each key below `groups`, the positions that have it, ascending."""
    grouped = Lists(np.zeros(groups + 1, np.int64), np.empty(len(keys), np.int32))
    _group(keys, grouped)
    return grouped


@kernel
def _group(keys: Ids, grouped: Lists) -> None:
    """A counting sort. The offsets first mark where each group ends, and move to its start as it fills backwards."""
    offsets, positions = grouped
    for key in keys:
        offsets[np.uint64(key)] += 1
    for group in range(1, len(offsets)):
        offsets[group] += offsets[group - 1]
    for position in range(len(keys) - 1, -1, -1):
        key = np.uint64(keys[np.uint64(position)])
        offsets[key] -= 1
        positions[np.uint64(offsets[key])] = position


def by_appearance(keys: np.ndarray) -> tuple[Counts, Counts]:
    """Numbers small keys in the order in which they first appear. Gives each one's number, and each number's first."""
    places, firsts = np.arange(len(keys)), np.full(keys.max(initial=0) + 1, len(keys))
    np.minimum.at(firsts, keys, places)
    own_first = firsts[keys]
    is_first = own_first == places
    return (np.cumsum(is_first) - 1)[own_first], np.flatnonzero(is_first)


def order_by(keys: Sequence[np.ndarray]) -> Counts:
    """The stable order by the first integer key, then the second, and so on.

    NumPy sorts plain words many times faster than it sorts indices, so each pass packs key bits above the position.
    """
    size = len(keys[0])
    position_bits, positions = size.bit_length(), np.arange(size)
    words, used = list[Counts](), 63
    for key in reversed(keys if size else []):
        key = np.subtract(key, key.min(), dtype=np.int64)
        left = int(key.max()).bit_length()
        while left:
            if used == 63:
                words.append(np.zeros(size, np.int64))
                used = position_bits
            taken = min(left, 63 - used)
            words[-1] |= (key if taken == left else key & (1 << taken) - 1) << used
            key, left, used = key >> taken, left - taken, used + taken
    order = positions
    for word in words:
        packed = word.take(order) | positions
        packed.sort()
        order = order.take(packed & (1 << position_bits) - 1)
    return order


def even_cuts(offsets: Counts, parts: int) -> list[tuple[int, int]]:
    """At most `parts` non-empty ranges of lists, with about as many values in each."""
    if parts <= 1:
        return [(0, len(offsets) - 1)] if len(offsets) > 1 else []
    # To compare them with floats, NumPy would convert all the offsets.
    shares = np.ceil(np.arange(1, parts) * (offsets[-1] / parts)).astype(offsets.dtype)
    bounds = sorted({0, *np.searchsorted(offsets, shares).tolist(), len(offsets) - 1})
    return list(pairwise(bounds))


def equal_cuts(size: int, parts: int) -> list[tuple[int, int]]:
    """At most `parts` non-empty ranges of about one length."""
    return list(pairwise(sorted({size * part // parts for part in range(parts + 1)})))


def lineages_of(parents: Ids) -> Lists:
    """For each node of a forest, itself and then its ancestors. A root's parent is −1."""
    items = np.arange(len(parents), dtype=np.int32)
    owners, reached = [items], [items]
    while (above := parents[reached[-1]] >= 0).any():
        owners.append(owners[-1][above])
        reached.append(parents[reached[-1][above]])
    offsets, order = groups_of(np.concatenate(owners), len(parents))
    return Lists.of(offsets, np.concatenate(reached)[order])


def related(lineages: Lists, first: np.ndarray, second: np.ndarray) -> Flags:
    """Whether the nodes of each pair are the same, or one is above the other."""
    below, above = lineages.owners().astype(np.int64), lineages.values.astype(np.int64)
    return np.isin(first.astype(np.int64) << 32 | second, np.concatenate([below << 32 | above, above << 32 | below]))
