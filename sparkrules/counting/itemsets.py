"""Counting arbitrary itemsets, such as those of stored rules."""

import numpy as np

from sparkrules.arrays import Counts, Ids, Lists, as_ids, order_by
from sparkrules.counting.dataset import Dataset
from sparkrules.counting.engine import Candidates, Engine, Recoding
from sparkrules.running import Run


def rarest_first(items: Ids, counts: Counts) -> Ids:
    """The order that counting likes. Ties go by id, so that every engine agrees."""
    return as_ids(items[np.argsort(counts[items], kind="stable")])


def count_itemsets(dataset: Dataset, itemsets: Lists, run: Run, recoding: Recoding | None = None) -> Counts:
    """The rows that hold each itemset. Its ids are the vocabulary's, or those of `recoding`."""
    if recoding is None:
        items = len(dataset.vocabulary)
        recoding, counts = Recoding.choosing(np.arange(items, dtype=np.int32), items), dataset.item_counts
    else:
        counts = dataset.engine(recoding, run).item_counts()
    used = rarest_first(as_ids(np.flatnonzero(np.bincount(itemsets.values, minlength=len(counts)))), counts)
    renamed = np.zeros(len(counts), np.int32)
    renamed[used] = np.arange(len(used))
    engine = dataset.engine(recoding.then_choosing(used), run)
    return count_lists(engine, Lists(itemsets.offsets, renamed[itemsets.values]), counts[used])


def count_lists(engine: Engine, itemsets: Lists, item_counts: Counts) -> Counts:
    """The same, for the engine's own ids."""
    counts = np.full(itemsets.size, engine.rows, np.int64)
    batches, places = [], []
    for chosen, matrix in itemsets.by_length():
        matrix.sort(axis=1)
        length = matrix.shape[1]
        if length == 1:
            counts[chosen] = item_counts[matrix[:, 0]]
        elif length > 1:
            order = order_by(list(matrix.T[:-1]))
            batches.append(Candidates(as_ids(matrix[order, :-1]), Lists.from_matrix(matrix[order, -1:])))
            places.append(chosen[order])
    for place, answers in zip(places, engine.count(batches) if batches else [], strict=True):
        counts[place] = answers
    return counts
