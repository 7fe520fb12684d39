"""The Spark engine: candidates go out to the partitions, and only sums come back."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
from scipy import sparse

from sparkrules.core.arrays import Counts, Ids, Lists, as_counts, equal_cuts, even_cuts, offsets_of
from sparkrules.core.run import Run
from sparkrules.counting.block import Block
from sparkrules.counting.engine import Candidates, Pairs, Projections, Recoding, SizeRule, StratumCounts
from sparkrules.spark.engine.blocks import as_batch
from sparkrules.spark.engine.mapping import mapped
from sparkrules.spark.engine.partitions import Answers, Partitions, in_slices, whole
from sparkrules.spark.frames import SEND_BYTES, Batches, collect
from sparkrules.spark.session import executor_cores

#: `map` is a stage when the executors' cores take at least this many steps off the longest thread.
STAGE_STEPS = 100_000_000
#: The pair table is cut into a slice for each task to add up, but with a number of pairs between these.
_FEW_PAIRS, _PAIR_SLICE = 1 << 15, 1 << 21
_ITEMSET_SLICE = 1 << 13


class SparkEngine:
    lookahead = 200_000

    def __init__(
        self, partitions: Partitions, item_counts: Counts, size_counts: Counts, keys: int, recoding: Recoding, run: Run
    ) -> None:
        """`keys` is the number of `within` values that rows can have."""
        self.rows, self._keys = int(size_counts.sum()), keys
        self._partitions, self._recoding, self._run = partitions, recoding, run
        targets = recoding.targets
        #: Exact unless several items share a target, as they do an ancestor.
        self._most_rows = np.zeros(recoding.items, np.int64)
        np.add.at(self._most_rows, targets.values, item_counts[targets.owners()])
        self._longest_row = (len(size_counts) - 1) * int(targets.lengths.max(initial=0))

    def item_counts(self) -> Counts:
        return self._item_counts

    @cached_property
    def _item_counts(self) -> Counts:
        recoding = self._recoding
        if np.bincount(recoding.targets.values).max(initial=0) <= 1:
            return self._most_rows
        return whole(self._partitions.add_up(partial(_count_items, recoding), 4 * recoding.items), recoding.items)

    def pairs(self, min_count: int | Counts) -> Pairs:
        items = self._recoding.items
        if items < 2:
            return Pairs(Lists.of(np.zeros(items + 1), []), np.zeros(0, np.int64))
        most_partners = np.minimum(np.arange(items)[::-1], self._most_rows * float(self._longest_row))
        most_pairs = offsets_of(most_partners.astype(np.int64))
        return self._frequent(partial(_count_pairs, self._recoding), most_pairs, items, min_count)

    def projected_pairs(self, projections: Projections, min_count: int) -> Pairs:
        widths = projections.others.lengths
        most_pairs, width = offsets_of(np.repeat(widths, widths - projections.passive)), int(widths.max(initial=1))
        return self._frequent(partial(_count_projected, self._recoding, projections), most_pairs, width, min_count)

    def _frequent(self, count: Callable[..., Answers], most_pairs: Counts, width: int, least: int | Counts) -> Pairs:
        """Adds up a table of pairs, which `count` gives in the slices that it is told, and keeps the frequent ones."""
        total = int(most_pairs[-1])
        cuts = even_cuts(most_pairs, 1 + max(total // _PAIR_SLICE, min(self._partitions.tasks, total // _FEW_PAIRS)))
        slices = self._partitions.add_up(partial(count, cuts, width), 8 * total, partial(_at_least, least))
        self._run.budget.require(24 * sum(part.nnz for part in slices.values()), "Counting pairs")
        table = _stacked(slices, cuts, width)
        return Pairs(Lists.of(table.indptr, table.indices), as_counts(table.data))

    def count(self, batches: Sequence[Candidates]) -> list[Counts]:
        pieces = [
            batch.part(*cut)
            for batch in batches
            if batch.size
            for cut in even_cuts(_byte_offsets(batch), 1 + 4 * batch.nbytes // SEND_BYTES)
        ]
        counts, done = np.empty(sum(batch.size for batch in batches), np.int64), 0
        for job in _jobs([piece.nbytes for piece in pieces], SEND_BYTES):
            size = sum(piece.size for piece in pieces[job])
            sums = self._partitions.add_up(partial(_count, self._recoding, pieces[job]), 4 * size)
            counts[done : done + size] = whole(sums, size)
            done += size
        return [counts[start:stop] for start, stop in pairwise(offsets_of([batch.size for batch in batches]))]

    def count_by_stratum(self, itemsets: Lists, size_rule: SizeRule | None) -> StratumCounts:
        strata = self._keys * (size_rule.width if size_rule else 1)
        cuts = equal_cuts(itemsets.size, 1 + itemsets.size // _ITEMSET_SLICE)
        job = partial(_count_by_stratum, self._recoding, itemsets, size_rule, strata, cuts)
        slices = self._partitions.add_up_by_stratum(job, 8 * itemsets.size * min(strata, self.rows))
        table = _stacked(slices, cuts, strata)
        return StratumCounts(as_counts(table.indptr), as_counts(table.indices), as_counts(table.data))

    def map[Part, Outcome](
        self, function: Callable[[Part], Outcome], parts: Sequence[Part], steps: int
    ) -> list[Outcome]:
        if len(parts) < 2 or steps < STAGE_STEPS:
            return self._run.map(function, parts)
        spark = self._partitions.frame.sparkSession
        cores = executor_cores(spark)
        if steps * max(0, 1 / self._run.threads - 1 / min(cores, len(parts))) < STAGE_STEPS:
            return self._run.map(function, parts)
        sizes = list(map(pickled_size, parts))
        if pickled_size(function) > 2 * SEND_BYTES or max(sizes) > SEND_BYTES:
            return self._run.map(function, parts)
        outcomes = []
        for job in _jobs(sizes, SEND_BYTES):
            numbers = spark.range(0, len(parts[job]), 1, min(len(parts[job]), 2 * cores))
            answers = collect(numbers.transform(mapped, partial(_apply, function, parts[job]), "outcome binary"))
            self._run.budget.require(answers.nbytes, "The executors' answers")
            outcomes += [pickle.loads(answer.as_buffer()) for answer in answers["outcome"]]
        return outcomes


def _stacked(slices: dict[int, sparse.csr_array], cuts: Sequence[tuple[int, int]], width: int) -> sparse.csr_array:
    """The table whose rows were cut into these slices. One with no counts may be missing."""
    nothing = [sparse.csr_array((last - first, width), dtype=np.int64) for first, last in cuts]
    table = sparse.vstack([slices.get(key, empty) for key, empty in enumerate(nothing)], "csr")
    table.sort_indices()
    return table


def pickled_size(value: object) -> int:
    """Measured without a copy of the arrays."""
    buffers: list[pickle.PickleBuffer] = []
    return len(pickle.dumps(value, 5, buffer_callback=buffers.append)) + sum(each.raw().nbytes for each in buffers)


def _byte_offsets(batch: Candidates) -> Counts:
    return 4 * batch.extensions.offsets + np.arange(len(batch.prefixes) + 1) * (8 + 4 * batch.prefixes.shape[1])


def _jobs(sizes: Sequence[int], most: int) -> Iterator[slice]:
    """Runs of consecutive loads that fit in one job."""
    start, total = 0, 0
    for number, size in enumerate(sizes):
        if total and total + size > most:
            yield slice(start, number)
            start, total = number, 0
        total += size
    if sizes:
        yield slice(start, len(sizes))


# The rest runs in the executors.


def _count_items(recoding: Recoding, baskets: Lists) -> Answers:
    return in_slices(Block(baskets, recoding, Run(threads=1)).item_counts)


def _count(recoding: Recoding, batches: Sequence[Candidates], baskets: Lists) -> Answers:
    return in_slices(np.concatenate(Block(baskets, recoding, Run(threads=1)).count_all(batches)))


def _count_pairs(recoding: Recoding, cuts: Sequence[tuple[int, int]], width: int, baskets: Lists) -> Answers:
    block = Block(baskets, recoding, Run(threads=1))
    tables = (_table_of(block.pairs(1, first, last), width) for first, last in cuts)
    return ((key, table) for key, table in enumerate(tables) if table.nnz)


def _count_projected(
    recoding: Recoding, projections: Projections, cuts: Sequence[tuple[int, int]], width: int, baskets: Lists
) -> Answers:
    table = _table_of(Block(baskets, recoding, Run(threads=1)).projected_pairs(projections, 1), width)
    return ((key, table[first:last]) for key, (first, last) in enumerate(cuts))


def _table_of(pairs: Pairs, width: int) -> sparse.csr_array:
    (offsets, partners), counts = pairs
    return sparse.csr_array((counts, partners, offsets.astype(np.int32)), (len(offsets) - 1, width))


def _count_by_stratum(
    recoding: Recoding,
    itemsets: Lists,
    size_rule: SizeRule | None,
    strata: int,
    cuts: Sequence[tuple[int, int]],
    baskets: Lists,
    keys: Ids | None,
) -> Answers:
    answer = Block(baskets, recoding, Run(threads=1), keys).count_by_stratum(itemsets, size_rule)
    table = sparse.csr_array((answer.counts, answer.strata, answer.offsets), (itemsets.size, strata))
    return ((key, table[first:last]) for key, (first, last) in enumerate(cuts))


def _at_least(min_count: int | Counts, pairs: sparse.csr_array) -> sparse.csr_array:
    pairs.data[pairs.data < np.broadcast_to(min_count, pairs.shape[1])[pairs.indices]] = 0
    pairs.eliminate_zeros()
    return pairs.copy()  # Or it would keep the whole table's memory.


def _apply[Part, Outcome](function: Callable[[Part], Outcome], parts: Sequence[Part], batches: Batches) -> Batches:
    for batch in batches:
        for number in batch.column(0).to_pylist():
            yield as_batch(pickle.dumps(function(parts[number])))
