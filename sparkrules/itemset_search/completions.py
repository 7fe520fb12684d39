"""The ways to complete a generator from its closure, where a taxonomy or a length limit forbids taking all of it.

A completion adds items of the closure, no two of them related, until no other can join or the limit is reached.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.core.arrays import Counts, Ids, Lists, as_ids, equal_cuts, lineages_of, offsets_of, order_by
from sparkrules.core.jit import inlined, kernel
from sparkrules.itemset_search.search import Search

_PURPOSE = "Listing the closed itemsets"
#: What a completion takes until the equal ones are gone, apart from its items.
_BYTES_EACH = 100
#: In place of a number of completions, when counting them passed the memory budget.
_TOO_MANY = -1
#: The rows of the scratch. Each has an entry for each optional item, in preorder: its position in the closure, the
#: entry after its descendants, and how many entries from it on have no descendant.
_POSITION, _AFTER, _LEAVES = range(3)
#: These have an entry for each added item: which it is, and whether a leaf before it was passed over.
_ADDED, _PASSED = range(3, 5)
#: For each position in the closure, whether the completion holds it.
_HELD = 5


class _Job(NamedTuple):
    generators: Lists
    closures: Lists
    #: Each item's place when parents come right before their descendants, and the place after those.
    preorder: Ids
    after: Ids
    max_length: int
    #: Counting stops at this many bytes.
    most: int


class _Completions(NamedTuple):
    itemsets: Lists
    generators: Counts


def completions_of(search: Search, generators: Lists, closures: Lists) -> tuple[Lists, Counts]:
    """The ascending completions, and beside each the number of its generator."""
    run, longest = search.run, int(closures.lengths.max())
    job = _Job(generators, closures, *_preorder(search.items.parents), search.max_length, run.budget.limit)
    cuts = equal_cuts(closures.size, run.parts(len(closures.values), 50_000))

    def complete(cut: tuple[int, int], first: tuple[int, int], found: _Completions) -> tuple[int, int, bool]:
        return _complete(job, cut, np.empty((_HELD + 1, longest + 1), np.int32), first, found)

    def count(cut: tuple[int, int]) -> tuple[int, int, bool]:
        sizes = complete(cut, (0, 0), _Completions(Lists.from_lists([]), np.empty(0, np.int64)))
        if sizes[0] == _TOO_MANY:
            raise run.budget.refusal(_PURPOSE)
        return sizes

    rows, cells, were_cut = map(offsets_of, zip(*run.map(count, cuts), strict=True))
    search.cut_short |= bool(were_cut[-1])
    run.budget.require(_BYTES_EACH * rows[-1] + 4 * cells[-1], _PURPOSE)
    itemsets = Lists(np.zeros(rows[-1] + 1, np.int64), np.empty(cells[-1], np.int32))
    found = _Completions(itemsets, np.empty(rows[-1], np.int64))
    run.map(lambda part: complete(cuts[part], (int(rows[part]), int(cells[part])), found), range(len(cuts)))
    return found


def _preorder(parents: Ids) -> tuple[Ids, Ids]:
    lineages = lineages_of(parents)
    owners, paths = lineages.owners(), np.full((int(lineages.lengths.max()), len(parents)), -1)
    paths[lineages.offsets[1:][owners] - 1 - np.arange(len(owners)), owners] = lineages.values
    places = np.argsort(order_by(list(paths)))
    return as_ids(places), as_ids(places + np.bincount(lineages.values))


@inlined
def _list_optional(job: _Job, generator: Ids, closure: Ids, scratch: Ids) -> int:
    """Fills the scratch for the closure's items that are related to none of the generator's. Gives their number."""
    size, is_own_closure = 0, len(generator) == len(closure)
    for position, item in enumerate(closure):
        place, related, held = job.preorder[uint64(item)], is_own_closure, is_own_closure
        if not is_own_closure:
            for own in generator:
                related |= (place < job.after[uint64(own)]) & (job.preorder[uint64(own)] < job.after[uint64(item)])
                held |= own == item
        scratch[_HELD, position], entry = held, size
        if not related:
            while entry and job.preorder[closure[scratch[_POSITION, entry - 1]]] > place:
                scratch[_POSITION, entry], entry = scratch[_POSITION, entry - 1], entry - 1
            scratch[_POSITION, entry], size = position, size + 1
    scratch[_LEAVES, size] = 0
    for entry in range(size - 1, -1, -1):
        end, after = job.after[closure[scratch[_POSITION, entry]]], entry + 1
        while after < size and job.preorder[closure[scratch[_POSITION, after]]] < end:
            after = scratch[_AFTER, after]
        scratch[_AFTER, entry], scratch[_LEAVES, entry] = after, scratch[_LEAVES, entry + 1] + (after == entry + 1)
    return size


@kernel
def _complete(
    job: _Job, cut: tuple[int, int], scratch: Ids, first: tuple[int, int], found: _Completions
) -> tuple[int, int, bool]:
    """Writes from the row and cell `first` on, or only counts if `found` is empty.

    Gives the next row and cell, and whether the length limit cut any closure.

    It backtracks over the optional items in preorder, and adds or passes over each. A completion that passes over a
    leaf could still take it, so it must reach the length limit. The leaves to come tell whether it can, and so no
    branch is a dead end.
    """
    (row, cell), (offsets, values), was_cut = first, found.itemsets, False
    for node in range(cut[0], cut[1]):
        generator = job.generators.values[job.generators.offsets[node] : job.generators.offsets[node + 1]]
        closure = job.closures.values[job.closures.offsets[node] : job.closures.offsets[node + 1]]
        size, room = _list_optional(job, generator, closure, scratch), job.max_length - len(generator)
        was_cut |= scratch[_LEAVES, 0] > room
        added, entry, passed = 0, 0, False
        while added >= 0:
            if added < room and entry < size:
                if not passed or scratch[_LEAVES, scratch[_AFTER, entry]] >= room - added - 1:
                    scratch[_ADDED, added], scratch[_PASSED, added] = entry, passed
                    scratch[_HELD, scratch[_POSITION, entry]] = 1
                    added, entry = added + 1, scratch[_AFTER, entry]
                else:
                    entry += 1
                continue
            if len(found.generators):
                at = cell
                for position, item in enumerate(closure):
                    if scratch[_HELD, position]:
                        values[uint64(at)], at = item, at + 1
                offsets[row + 1], found.generators[row] = at, node
            row, cell = row + 1, cell + len(generator) + added
            if not len(found.generators) and _BYTES_EACH * row + 4 * cell >= job.most:
                return _TOO_MANY, cell, was_cut
            # Go back to the last added item that can be passed over.
            added -= 1
            while added >= 0:
                entry = scratch[_ADDED, added] + 1
                scratch[_HELD, scratch[_POSITION, entry - 1]] = 0
                passed = scratch[_PASSED, added] > 0 or scratch[_AFTER, entry - 1] == entry
                if not passed or scratch[_LEAVES, entry] >= room - added:
                    break
                added -= 1
    return row, cell, was_cut
