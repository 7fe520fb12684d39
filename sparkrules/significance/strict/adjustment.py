"""What the tests allow for: whether the size of baskets matters in some data, and how it is measured there."""

from collections.abc import Sequence
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from sparkrules.core.arrays import Counts, Ids, Lists, as_ids
from sparkrules.core.lookup import distinct
from sparkrules.core.run import Run
from sparkrules.counting.engine import SizeRule
from sparkrules.counting.itemsets import count_lists, rarest_first
from sparkrules.data.dataset import Dataset
from sparkrules.data.item_space import ItemSpace
from sparkrules.measures.scores import TIE, fisher_scores, loosened

#: Two items with this correlation φ are parts of one purchase.
_BUNDLED = 0.7
_FEWEST_ITEMS = 10


class Adjustment(NamedTuple):
    #: None unless the tests allow for size.
    size_rule: SizeRule | None
    #: The columns on which the rows of a stratum agree.
    within: tuple[str, ...] = ()

    @property
    def stratified(self) -> bool:
        return bool(self.size_rule or self.within)


def size_rules(datasets: Sequence[Dataset], space: ItemSpace, adjust: str, run: Run) -> list[SizeRule | None]:
    """How each data set's rows are measured, by the bundles of all of them together. `adjust` is the option."""
    if adjust == "none":
        return [None for _ in datasets]
    plain = space.without_groups()
    counts = [plain.counts(dataset, run) for dataset in datasets]
    if adjust == "auto" and not _size_matters(datasets, plain, np.sum(counts, axis=0), run):
        return [None for _ in datasets]
    bundles = _bundles(datasets, plain, counts, run)
    width = max(len(dataset.size_counts) for dataset in datasets)
    return [_size_rule(dataset, plain, bundles, width) for dataset in datasets]


def _size_rule(dataset: Dataset, plain: ItemSpace, bundles: Ids, width: int) -> SizeRule:
    return SizeRule(
        as_ids(np.append(np.where(plain.included, bundles, -1), -1)[plain.ids_of(dataset.vocabulary)]), width
    )


def plain_sizes(dataset: Dataset, space: ItemSpace, run: Run) -> tuple[Counts, Counts]:
    """Numbers of items in a row, without the excluded ones, and how many rows have each."""
    width = len(dataset.size_counts)
    if space.included.all():
        return np.arange(width), dataset.size_counts
    size_rule = _size_rule(dataset, space, np.arange(len(space), dtype=np.int32), width)
    engine = dataset.engine(space.recoding(dataset.vocabulary).then_choosing(as_ids([])), run)
    _, strata, rows = engine.count_by_stratum(Lists.from_lists([[]]), size_rule)
    return strata % width, rows


def _size_matters(datasets: Sequence[Dataset], plain: ItemSpace, counts: Counts, run: Run) -> bool:
    """If items were independent, the variance of the sizes would be the sum of theirs. The excess feigns rules."""
    if any(dataset.reading.ranges is not None for dataset in datasets) or np.count_nonzero(counts) < _FEWEST_ITEMS:
        return False
    sizes, rows = map(np.concatenate, zip(*(plain_sizes(dataset, plain, run) for dataset in datasets), strict=True))
    total = int(rows.sum())
    mean = np.average(sizes, weights=rows)
    variance = np.average((sizes - mean) ** 2, weights=rows)
    item_variances = counts / total * ((total - counts) / total)
    independent = item_variances.sum()
    # Where all rows have one size, as in a table, the size outside an item gives the item away.
    comparable = variance > independent / 4 or mean < 2
    return bool(comparable and 2 * sqrt(total) * abs(variance - independent) * item_variances.max() >= independent**2)


def _bundles(datasets: Sequence[Dataset], plain: ItemSpace, side_counts: list[Counts], run: Run) -> Ids:
    """For each item, the lowest one of its bundle. Without bundles, a kit's parts would explain each other away."""
    counts, rows = np.sum(side_counts, axis=0), sum(dataset.rows for dataset in datasets)
    limit = loosened(log(0.025 / max(1, int(np.count_nonzero(counts))) ** 2))
    items = as_ids(np.flatnonzero(counts))
    items = rarest_first(items[fisher_scores(rows, counts[items], counts[items], counts[items]) <= limit], counts)
    engines = [dataset.engine(plain.recoding(dataset.vocabulary).then_choosing(items), run) for dataset in datasets]
    # φ is at most the cosine, so a bundled pair has 0.7² of its commoner item's rows, in one data set if not in all.
    # And a pair scores no better than two items that have only its rows, which rules out the smallest counts.
    small = np.arange(1, min(rows, 64) + 1)
    too_few = np.logical_and.accumulate(fisher_scores(rows, small, small, small) > limit)
    fewest = 1 + int(too_few.sum()) if len(datasets) == 1 else 1
    found = [
        engine.pairs(np.maximum(fewest, np.ceil((_BUNDLED - 2 * TIE) ** 2 * own[items]).astype(np.int64)))
        for engine, own in zip(engines, side_counts, strict=True)
    ]
    ends = [Lists.from_matrix(np.column_stack([each.partners.owners(), each.partners.values])) for each in found]
    pairs, both = ends[0], found[0].counts
    if len(datasets) > 1:
        pairs, _ = distinct(Lists.concatenate(ends))
        both = np.sum([count_lists(engine, pairs, np.zeros(len(items), np.int64)) for engine in engines], axis=0)
    first, second = items[pairs.values[::2]], items[pairs.values[1::2]]
    left, right = counts[first].astype(np.float64), counts[second].astype(np.float64)
    close = rows * both.astype(np.float64) - left * right >= (_BUNDLED - TIE) * np.sqrt(
        left * (rows - left) * right * (rows - right)
    )
    first, second, both = first[close], second[close], both[close]
    real = fisher_scores(rows, counts[first], counts[second], both) <= limit
    return _components(len(counts), first[real], second[real])


def _components(size: int, first: Ids, second: Ids) -> Ids:
    """The lowest node that each node is joined to by a chain of the edges."""
    lowest = np.arange(size, dtype=np.int32)
    while (lowest[first] != lowest[second]).any():
        ends = lowest[first], lowest[second]
        np.minimum.at(lowest, np.maximum(*ends), np.minimum(*ends))
        while (lowest != lowest[lowest]).any():
            lowest = lowest[lowest]
    return lowest
