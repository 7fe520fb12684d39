"""The frequent items of a run, with their taxonomy, and the engine that counts them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparkrules.arrays import Counts, Flags, Ids, as_counts, as_ids, lineages_of
from sparkrules.counting.dataset import Dataset
from sparkrules.counting.engine import Engine, Recoding
from sparkrules.counting.itemsets import rarest_first
from sparkrules.reading.taxonomy import Taxonomy, read_taxonomy
from sparkrules.running import Run
from sparkrules.vocabulary import Vocabulary


@dataclass(frozen=True)
class Universe:
    """Items here have the engine's ids, rarest first."""

    engine: Engine
    vocabulary: Vocabulary
    taxonomy: Taxonomy | None
    #: For each item: its id in the vocabulary, count, parent or −1, taxonomy level, and that level's minimum count.
    ids: Ids
    counts: Counts
    parents: Ids
    levels: Ids
    minimums: Counts
    #: About the sum of the squared row lengths, which bounds the pairs.
    pair_work: float

    @classmethod
    def of(
        cls, dataset: Dataset, minimums: tuple[int, ...], exclude: tuple[str, ...], run: Run, source: Any = None
    ) -> "Universe":
        """`minimums` has a count for each level from the top, and `source` is the taxonomy."""
        encoding = dataset.summary.get("encoding")
        taxonomy = None if source is None else read_taxonomy(source, dataset.vocabulary, encoding)
        vocabulary = taxonomy.vocabulary if taxonomy else dataset.vocabulary
        size = len(vocabulary)
        parents = taxonomy.parents if taxonomy else np.full(size, -1, np.int32)
        levels = taxonomy.levels if taxonomy else np.ones(size, np.int32)
        allowed = np.ones(size, np.bool_)
        allowed[vocabulary.find(exclude, "--exclude")] = False
        allowed = _with_ancestors(allowed, parents, levels)
        if taxonomy:
            lineages = lineages_of(parents).take(taxonomy.item_ids)
            recoding = Recoding(lineages.keep(allowed[taxonomy.item_ids][lineages.owners()]), size)
            counts = dataset.engine(recoding, run).item_counts()
        else:
            recoding, counts = Recoding.choosing(np.arange(size, dtype=np.int32), size), dataset.item_counts
        needed = as_counts(minimums)[np.minimum(levels, len(minimums)) - 1]
        ids = rarest_first(
            as_ids(np.flatnonzero(_with_ancestors(allowed & (counts >= needed), parents, levels))), counts
        )
        places = np.full(size + 1, -1, np.int32)
        places[ids] = np.arange(len(ids))
        engine = dataset.engine(recoding.then_choosing(ids), run)
        lengths = np.arange(len(dataset.size_counts)) * float(levels.max(initial=1))
        own = counts[ids], places[parents[ids]], levels[ids], needed[ids]
        return cls(engine, vocabulary, taxonomy, ids, *own, float(dataset.size_counts @ lengths**2))

    def chosen(self, names: tuple[str, ...], option: str) -> Flags:
        return np.isin(self.ids, self.vocabulary.find(names, option))

    def facts(self) -> dict[str, Any]:
        """What the summary says about the taxonomy."""
        if not self.taxonomy:
            return {"notes": []}
        unnamed = self.taxonomy.unnamed
        notes = [f"The taxonomy lacks {unnamed:,} of the data's items, which count as top-level."] if unnamed else []
        return {"taxonomy": {"levels": int(self.taxonomy.levels.max()), "unnamed_items": unnamed}, "notes": notes}


def _with_ancestors(holds: Flags, parents: Ids, levels: Ids) -> Flags:
    """Where something holds for an item and for all its ancestors."""
    for level in range(2, int(levels.max(initial=1)) + 1):
        holds[levels == level] &= holds[parents[levels == level]]
    return holds
