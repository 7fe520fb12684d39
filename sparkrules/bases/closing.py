"""Closed and maximal itemsets and generators.

With all frequent itemsets at hand, each kind is a comparison between neighbouring levels. With no taxonomy and no
length limit, each generator has exactly one closure, so the far smaller search for generators is enough.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.arrays import Counts, Flags, Ids, Lists, even_cuts, offsets_of
from sparkrules.bases.frequent import FrequentSearch
from sparkrules.compiling import kernel
from sparkrules.counting.engine import Candidates, Pairs
from sparkrules.lattice.join import ROUND
from sparkrules.lattice.level import Level, both_ways
from sparkrules.lattice.lookup import index_itemsets


class Counted(NamedTuple):
    itemsets: Lists
    counts: Counts

    @classmethod
    def concatenate(cls, parts: Sequence["Counted"]) -> "Counted":
        counts = np.concatenate([np.empty(0, np.int64), *(part.counts for part in parts)])
        return cls(Lists.concatenate([part.itemsets for part in parts]), counts)

    @classmethod
    def of_levels(cls, levels: Sequence[Level]) -> "Counted":
        return cls.concatenate([cls(Lists.from_matrix(level.items), level.counts) for level in levels])

    def take(self, chosen: np.ndarray) -> "Counted":
        return Counted(self.itemsets.take(chosen), self.counts[chosen])


def flag_kind(levels: Sequence[Level], kind: str) -> list[Flags]:
    """For each level of all frequent itemsets, which are `closed`, `maximal` or `generators`."""
    flags = [np.ones(level.size, np.bool_) for level in levels]
    for number, level in enumerate(levels[1:]):
        for subsets in level.links.T:
            same = levels[number].counts[subsets] == level.counts
            if kind == "generators":
                flags[number + 1] &= ~same
            else:
                flags[number][subsets[same] if kind == "closed" else subsets] = False
    return flags


def close_generators(search: FrequentSearch, *, maximal: bool = False) -> tuple[Counted, Counts]:
    """The closure of each generator that `search` found, and where each different closed, or maximal, itemset is."""
    run, parts, held = search.run, list[Counted](), 0
    for batches in _questions(search, both_ways(search.pairs, run.budget), maximal):
        answers = search.universe.engine.count([candidates for _, candidates in batches])

        def close(job: tuple[tuple[Level, Candidates], Counts]) -> Counted:
            (level, candidates), answer = job
            offsets, items = np.zeros(level.size + 1, np.int64), np.empty(level.items.size + len(answer), np.int32)
            _close(
                level.items,
                level.counts,
                *candidates.extensions,
                answer,
                search.min_count if maximal else 0,
                offsets,
                items,
            )
            return Counted(Lists(offsets, items[: offsets[-1]].copy()), level.counts)

        parts += run.map(close, list(zip(batches, answers, strict=True)))
        held += sum(part.itemsets.nbytes for part in parts[-len(batches) :])
        run.budget.require(3 * held, "Closing the generators")
    closures = Counted.concatenate(parts)
    growth = closures.itemsets.lengths - np.repeat(*np.array([(level.length, level.size) for level in search.levels]).T)
    # A generator that is closed is the only one with that closure.
    different, grown = growth == 0, np.flatnonzero(growth > 0)
    different[grown] = index_itemsets(closures.itemsets, grown)[1] == grown
    return closures, np.flatnonzero(different)


def _questions(search: FrequentSearch, pairs: Pairs, maximal: bool) -> Iterator[list[tuple[Level, Candidates]]]:
    """Rounds of generators, each with the items that could extend it: partners of its rarest item."""
    run, partners = search.run, pairs.partners.lengths
    # Small rounds stay in the cache, but each reads the rows again.
    costly = search.universe.engine.lookahead or search.universe.counts.sum() > ROUND

    def ask(job: tuple[Level, int]) -> tuple[Level, Candidates]:
        level, most = job
        offsets, items = np.zeros(level.size + 1, np.int64), np.empty(most + 1, np.int32)
        needed = np.full(level.size, search.min_count) if maximal else level.counts
        _extensions(
            level.items, needed, *pairs.partners, pairs.counts, np.zeros(len(partners), np.bool_), offsets, items
        )
        return level, Candidates(level.items, Lists(offsets, items[: offsets[-1]]), misses=not maximal)

    jobs, waiting, limit = (
        [],
        0,
        min(2 * ROUND if costly else ROUND // 2, run.budget.limit // 100),
    )
    for level in search.levels:
        work = offsets_of(partners[level.items[:, 0]])
        for start, stop in even_cuts(
            work, max(int(work[-1]) * 4 // limit, min(run.threads, run.parts(work[-1], 50_000)))
        ):
            jobs.append((level.part(start, stop), int(work[stop] - work[start])))
            waiting += jobs[-1][1]
            if waiting > limit:
                yield run.map(ask, jobs)
                jobs, waiting = [], 0
    if jobs:
        yield run.map(ask, jobs)


@kernel
def _extensions(
    generators: Ids,
    needed: Counts,
    starts: Counts,
    partners: Ids,
    counts: Counts,
    held: Flags,
    offsets: Counts,
    items: Ids,
) -> None:
    found = 0
    for node in range(len(generators)):
        generator, least = generators[node], needed[node]
        for item in generator:
            held[uint64(item)] = True
        for pair in range(uint64(starts[generator[0]]), uint64(starts[generator[0] + 1])):
            items[uint64(found)] = partners[pair]
            found += (counts[pair] >= least) & ~held[uint64(partners[pair])]
        for item in generator:
            held[uint64(item)] = False
        offsets[node + 1] = found


@kernel
def _close(
    generators: Ids,
    counts: Counts,
    starts: Counts,
    extensions: Ids,
    answers: Counts,
    min_count: int,
    offsets: Counts,
    items: Ids,
) -> None:
    """Merges each generator with the items that it implies.

    With `min_count` the answers are counts, and a closure that some other item extends comes out empty.
    """
    found, length = 0, generators.shape[1]
    for node in range(len(generators)):
        position, implied, extended = 0, counts[node] if min_count else 0, False
        for at in range(uint64(starts[node]), uint64(starts[node + 1])):
            if answers[at] == implied:
                while position < length and generators[node, position] < extensions[at]:
                    items[uint64(found)] = generators[node, position]
                    found, position = found + 1, position + 1
                items[uint64(found)] = extensions[at]
                found += 1
            elif 0 < min_count <= answers[at]:
                extended = True
        for rest in range(position, length):
            items[uint64(found)] = generators[node, rest]
            found += 1
        found = offsets[node + 1] = offsets[node] if extended else found
