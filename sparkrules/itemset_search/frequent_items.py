"""The frequent items of a run, with their taxonomy, and the engine that counts them."""

from dataclasses import dataclass

import numpy as np

from sparkrules.core.arrays import Counts, Flags, Ids, as_counts, as_ids
from sparkrules.core.run import Run
from sparkrules.counting.engine import Engine
from sparkrules.counting.itemsets import rarest_first
from sparkrules.data.dataset import Dataset
from sparkrules.data.item_space import ItemSpace


@dataclass(frozen=True)
class FrequentItems:
    """Items here have the engine's ids, rarest first."""

    engine: Engine
    space: ItemSpace
    #: For each item: its id in the space, count, parent or −1, taxonomy level, and that level's minimum count.
    ids: Ids
    counts: Counts
    parents: Ids
    levels: Ids
    minimums: Counts
    #: About the sum of the squared row lengths, which bounds the pairs.
    pair_work: float

    @property
    def size(self) -> int:
        return len(self.ids)

    @classmethod
    def of(
        cls, dataset: Dataset, space: ItemSpace, minimums: tuple[int, ...], run: Run, among: Flags | None = None
    ) -> FrequentItems:
        """`minimums` has a count for each taxonomy level from the top. `among` leaves out all but some items."""
        counts, levels = space.counts(dataset, run), as_ids(space.levels)
        needed = as_counts(minimums)[np.minimum(levels, len(minimums)) - 1]
        frequent = space.with_all_ancestors(counts >= needed)
        if among is not None:
            # Their ancestors stay, since it is through parents that two items are known to be related.
            frequent &= np.isin(np.arange(len(space)), space.lineages.take(among).values)
        ids = rarest_first(as_ids(np.flatnonzero(frequent)), counts)
        places = np.full(len(space) + 1, -1, np.int32)
        places[ids] = np.arange(len(ids))
        engine = dataset.engine(space.recoding(dataset.vocabulary).then_choosing(ids), run)
        lengths = np.arange(len(dataset.size_counts)) * float(levels.max(initial=1))
        own = counts[ids], places[space.parents[ids]], levels[ids], needed[ids]
        return cls(engine, space, ids, *own, float(dataset.size_counts @ lengths**2))
