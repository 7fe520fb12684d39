"""Matches baskets against rules where the baskets are."""

from functools import partial
from typing import cast

import numpy as np
import pyarrow as pa

from sparkrules.applying.rule_index import Matches, RuleIndex
from sparkrules.arrays import Ids, Lists
from sparkrules.counting.dataset import Dataset
from sparkrules.running import Run
from sparkrules.spark.dataset import SparkDataset


def match_in_executors(index: RuleIndex, dataset: Dataset, limit: int, run: Run) -> tuple[Matches, pa.Table | None]:
    """The matches of each basket, in the order of the input, and the baskets' keys."""
    run.budget.require(
        100 * dataset.rows, f"Recommending for {dataset.rows:,} baskets in one table, not with transform,"
    )
    ids = index.vocabulary.match(dataset.vocabulary.names)
    pairs, keys = cast(SparkDataset, dataset).partitions.gather(partial(_match, index, ids, limit))
    run.budget.require(50 * len(pairs.values), f"Recommending with --limit {limit}")
    return Matches(Lists.of(pairs.offsets // 2, pairs.values[::2]), pairs.values[1::2].copy()), keys


def _match(index: RuleIndex, ids: Ids, limit: int, baskets: Lists) -> Lists:
    """For each basket, each item that it lacks, followed by the rule that offers it."""
    items, rules = index.match_ids(Lists(baskets.offsets, ids[baskets.values]), limit)
    return Lists.of(2 * items.offsets, np.column_stack([items.values, rules]).ravel())
