"""Whole baskets from parts, which the long layout may give anywhere in its input."""

import mmap
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
from numba import uint64

from sparkrules.core.arrays import Counts, Ids, Lists, Words, accumulate, as_ids, offsets_of
from sparkrules.core.budget import Budget
from sparkrules.core.intrinsics import prefetch
from sparkrules.core.jit import kernel
from sparkrules.reading import limits
from sparkrules.reading.names import narrowed
from sparkrules.reading.numbering import Numbering

_PAGES_AT_ONCE = 1 << 21
_AHEAD = 16


class Merger:
    """Takes batches of parts, and keeps only their numbers, as narrow as they can be."""

    def __init__(self, disagreement: Callable[[Sequence[object], int, int], Exception]) -> None:
        """`disagreement` makes the error for a key whose parts are in two strata."""
        self.size = self.cells = 0
        self.numbering = Numbering()
        self._disagreement = disagreement
        self._batches: deque[tuple[np.ndarray, np.ndarray, Ids | int]] = deque()
        self._pages, self._strata = _Pages(), np.empty(0, np.int32)

    def add(self, parts: Lists, prints: Words | None, strata: Ids | None, keys: Sequence[pa.Array]) -> tuple[Ids, Ids]:
        """The basket of each part, and the parts that start a basket. Without fingerprints, each part is a basket."""
        if prints is None:
            new = np.arange(parts.size, dtype=np.int32)
            owners = new + np.int32(self.size)
        else:
            owners, new = self.numbering.add(prints)
        # Where each part follows the last, the first one's basket tells all.
        in_order = len(owners) and (np.diff(owners) == 1).all()
        lengths, values = self._pages.copy(narrowed(parts.lengths)), self._pages.copy(narrowed(parts.values))
        self._batches.append((lengths, values, int(owners[0]) if in_order else self._pages.copy(owners)))
        self.size, self.cells = self.size + len(new), self.cells + len(parts.values)
        if strata is not None:
            if self.size > len(self._strata):
                self._strata = np.concatenate([self._strata, np.empty(self.size, np.int32)])
            self._strata[owners[new]] = strata[new]
            for part in np.flatnonzero(self._strata[owners] != strata)[:1]:
                raise self._disagreement([key[part] for key in keys], self._strata[owners[part]], strata[part])
        return owners, new

    @property
    def strata(self) -> Ids:
        return self._strata[: self.size]

    def baskets(self, ids: Ids, budget: Budget, purpose: str) -> Lists:
        """The baskets, with `ids[value]` once for each value. The merger is used up."""
        self.numbering, self._pages = Numbering(), _Pages()
        budget.require(4 * self.cells + 8 * self.size, purpose)
        # `offsets[basket + 1]` starts as the place of the basket's first item, and ends as that of the next basket's.
        offsets, values = np.zeros(self.size + 2, np.int64), np.empty(self.cells, np.int32)
        for lengths, _, owners in self._batches:
            if isinstance(owners, int):
                offsets[owners + 2 : owners + 2 + len(lengths)] += lengths.astype(np.int64)
            else:
                np.add.at(offsets[2:], owners, lengths.astype(np.int64))
        accumulate(offsets)
        while self._batches:
            lengths, raw, owners = self._batches.popleft()
            each = np.arange(owners, owners + len(lengths), dtype=np.int32) if isinstance(owners, int) else owners
            _scatter(Lists.of(offsets_of(lengths), raw), as_ids(ids), each, offsets[1:], values)
        return without_repeats(Lists(offsets[:-1], values))


class _Pages:
    """Memory apart from the heap. The system gets it back when it is freed, and it pins no gaps between batches."""

    def __init__(self) -> None:
        self._room = np.empty(0, np.uint8)

    def copy(self, numbers: np.ndarray) -> np.ndarray:
        size = -(-numbers.nbytes // 8) * 8
        if size > len(self._room):
            self._room = np.frombuffer(mmap.mmap(-1, max(size, _PAGES_AT_ONCE), access=mmap.ACCESS_COPY), np.uint8)
        copy, self._room = self._room[: numbers.nbytes].view(numbers.dtype), self._room[size:]
        copy[:] = numbers
        return copy


def without_repeats(baskets: Lists) -> Lists:
    """The baskets with each id once and no −1. It works in place."""
    baskets, last_basket = Lists.of(*baskets), np.full(baskets.values.max(initial=0) + 2, -1, np.int32)
    limits.check_basket(_drop_repeats(baskets, last_basket))
    return Lists(baskets.offsets, baskets.values[: baskets.offsets[-1]])


@kernel
def _drop_repeats(baskets: Lists, last_basket: Ids) -> int:
    """`last_basket[id + 1]` is the last basket that had the id. Gives the length of the longest basket."""
    (offsets, values), start, end, longest = baskets, 0, 0, 0
    for basket in range(len(offsets) - 1):
        last_basket[0] = basket
        for at in range(uint64(start), uint64(offsets[basket + 1])):
            item = values[uint64(end)] = values[at]
            end += last_basket[uint64(item + 1)] != basket
            last_basket[uint64(item + 1)] = basket
        start, offsets[basket + 1], longest = offsets[basket + 1], end, max(longest, end - offsets[basket])
    return longest


@kernel
def _scatter(parts: Lists, ids: Ids, owners: Ids, places: Counts, values: Ids) -> None:
    """Writes the `ids` of part `i` at `places[owners[i]]`, and moves that place on."""
    starts, items = parts
    for part in range(len(owners)):
        if part + 2 * _AHEAD < len(owners):
            prefetch(places, np.int64(owners[part + 2 * _AHEAD]))
            prefetch(values, places[uint64(owners[part + _AHEAD])])
        place = places[uint64(owners[part])]
        for at in range(starts[part], starts[part + 1]):
            values[uint64(place)] = ids[uint64(items[uint64(at)])]
            place += 1
        places[uint64(owners[part])] = place
