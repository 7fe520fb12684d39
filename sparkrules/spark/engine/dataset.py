"""Transactions that stay in the executors."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from sparkrules.core.arrays import Lists, groups_of
from sparkrules.core.run import Run
from sparkrules.core.vocabulary import Vocabulary
from sparkrules.counting.engine import Engine, Recoding
from sparkrules.data.dataset import Dataset
from sparkrules.data.holdout import row_hashes, training_rows
from sparkrules.data.read_record import ReadRecord
from sparkrules.data.transactions import Transactions
from sparkrules.errors import InputError
from sparkrules.spark.engine.blocks import (
    BLOCK_SCHEMA,
    LISTS_SCHEMA,
    as_batch,
    blocks_of,
    joined,
    packed,
    strata_at,
    with_strata,
)
from sparkrules.spark.engine.engine import SparkEngine
from sparkrules.spark.engine.mapping import mapped
from sparkrules.spark.engine.partitions import Answers, Partitions, in_slices, whole
from sparkrules.spark.failures import CHANGED_INPUT
from sparkrules.spark.frames import Batches

#: Spark hashes a key to choose its partition, which deals evenly only with several keys for each.
_KEYS_PER_PARTITION = 8


class SparkDataset(Dataset):
    """Keeps a DataFrame of blocks until it is closed. `longest` is at least the number of items in any row."""

    engine_name = "spark"

    def __init__(
        self,
        blocks: DataFrame,
        vocabulary: Vocabulary,
        longest: int,
        summary: dict[str, Any],
        work_dir: str | None,
        reading: ReadRecord | None = None,
        strata_count: int = 1,
    ) -> None:
        self.strata_count = strata_count
        self.vocabulary, self.summary, self.reading = vocabulary, summary, reading or ReadRecord()
        self.partitions = Partitions(blocks, work_dir)
        items = len(vocabulary)
        try:
            size = items + longest + 1
            tally = whole(self.partitions.add_up(partial(_tally, items, longest), 4 * size), size)
        except BaseException:
            self.close()
            raise
        self.item_counts, self.size_counts = tally[:items], np.trim_zeros(tally[items:], "b")
        self.rows = int(self.size_counts.sum())

    def __repr__(self) -> str:
        return f"<SparkDataset: {self.rows:,} rows, {len(self.vocabulary):,} items>"

    def engine(self, recoding: Recoding, run: Run) -> Engine:
        return SparkEngine(self.partitions, self.item_counts, self.size_counts, self.strata_count, recoding, run)

    def split(self, share: float, seed: int) -> tuple[Dataset, Dataset]:
        tasks = self.partitions.tasks
        dealt = (
            self.partitions.frame.drop("labels")
            .transform(mapped, partial(_deal, _KEYS_PER_PARTITION * tasks), f"key long, {LISTS_SCHEMA}")
            .repartition(tasks, "key")
        )

        def side(training: bool) -> SparkDataset:
            blocks = dealt.transform(mapped, partial(_choose, share, seed, training), BLOCK_SCHEMA)
            return self._part(blocks, self.strata_count)

        with ExitStack() as on_failure:
            first, second = (on_failure.enter_context(side(training)) for training in (True, False))
            if np.add(first.partitions.receipt, second.partitions.receipt).tolist() != self.partitions.receipt:
                raise InputError(CHANGED_INPUT)
            on_failure.pop_all()
        return first, second

    def by_stratum(self) -> list[Dataset]:
        blocks = self.partitions.frame.drop("labels")
        with ExitStack() as on_failure:
            parts: list[Dataset] = [
                on_failure.enter_context(self._part(blocks.transform(mapped, partial(_stratum, code), BLOCK_SCHEMA), 1))
                for code in range(self.strata_count)
            ]
            counts = sum(part.item_counts for part in parts)
            if sum(map(len, parts)) != self.rows or not np.array_equal(counts, self.item_counts):
                raise InputError(CHANGED_INPUT)
            on_failure.pop_all()
        return parts

    def _part(self, blocks: DataFrame, strata_count: int) -> SparkDataset:
        longest, work_dir = len(self.size_counts), self.partitions.work_dir
        part = SparkDataset(blocks, self.vocabulary, longest, self.summary, work_dir, self.reading, strata_count)
        part.labels = self.labels
        return part

    def map_rows(self, function: Callable[[Lists], Lists], run: Run, purpose: str) -> tuple[Lists, pa.Table | None]:
        run.budget.require(100 * self.rows, f"{purpose} for {self.rows:,} baskets in one table, not with transform,")
        lists, keys, _ = self.partitions.gather(function)
        run.budget.require(100 * len(lists.values), purpose)
        return lists, keys

    def to_local(self) -> Transactions:
        """The same rows in this process."""
        baskets, keys, strata = self.partitions.gather()
        return Transactions(
            baskets, self.vocabulary, self.summary, keys, self.reading, strata, self.strata_count, self.labels
        )

    def close(self) -> None:
        self.partitions.close()


def _tally(items: int, longest: int, baskets: Lists) -> Answers:
    sizes = np.bincount(baskets.lengths, minlength=longest + 1)
    return in_slices(np.concatenate([np.bincount(baskets.values, minlength=items), sizes]))


def _deal(keys: int, batches: Batches) -> Batches:
    """Equal rows get one key, so that they meet in one partition."""
    for batch in batches:
        for baskets, strata in with_strata(batch):
            places = (row_hashes(baskets) % np.uint64(keys)).astype(np.int32)
            offsets, order = groups_of(places, keys)
            pieces = [
                (key, *packed(baskets.take(order[start:stop]), strata_at(strata, order[start:stop])))
                for key, (start, stop) in enumerate(pairwise(offsets))
                if start < stop
            ]
            yield as_batch(*map(pa.array, zip(*pieces, strict=True)))


def _choose(share: float, seed: int, training: bool, batches: Batches) -> Batches:
    baskets, strata = joined(piece for batch in batches for piece in with_strata(batch))
    chosen = training_rows(baskets, share, seed, strata) == training
    yield from (as_batch(*block) for block in blocks_of(baskets.take(chosen), None, strata_at(strata, chosen)))


def _stratum(code: int, batches: Batches) -> Batches:
    for batch in batches:
        for baskets, strata in with_strata(batch):
            chosen = baskets if strata is None else baskets.take(strata == code)
            yield from (as_batch(*block) for block in blocks_of(chosen, None, None))
