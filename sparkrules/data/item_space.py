"""The items that mining, scoring and recommending see: the data's, less those excluded, with their groups."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from sparkrules.core.arrays import Counts, Flags, Ids, Lists, as_ids, lineages_of
from sparkrules.core.run import Run
from sparkrules.core.vocabulary import Vocabulary
from sparkrules.counting.engine import Recoding
from sparkrules.data.dataset import Dataset
from sparkrules.data.taxonomy import Taxonomy


@dataclass(frozen=True)
class ItemSpace:
    """Items and groups, numbered by `vocabulary`."""

    vocabulary: Vocabulary
    #: The group above each, or −1.
    parents: Ids
    #: The items and groups that were taken out by name. All that lies below them goes too.
    excluded: Ids
    #: The data that is being mined, and its taxonomy. The space of a stored result has neither.
    source: Vocabulary | None = None
    taxonomy: Taxonomy | None = None

    @classmethod
    def of(cls, data: Vocabulary, exclude: Iterable[str] = (), taxonomy: Taxonomy | None = None) -> ItemSpace:
        vocabulary = taxonomy.vocabulary if taxonomy else data
        parents = taxonomy.parents if taxonomy else np.full(len(data), -1, np.int32)
        return cls(vocabulary, parents, vocabulary.find(exclude, "--exclude"), data, taxonomy)

    def __len__(self) -> int:
        return len(self.vocabulary)

    @cached_property
    def lineages(self) -> Lists:
        """For each item, itself and then its ancestors."""
        return lineages_of(self.parents)

    @property
    def levels(self) -> Counts:
        """A root has level 1."""
        return self.lineages.lengths

    @cached_property
    def included(self) -> Flags:
        named = np.zeros(len(self), np.bool_)
        named[self.excluded] = True
        return self.with_all_ancestors(~named)

    def with_all_ancestors(self, holds: Flags) -> Flags:
        """Where something holds for an item and for all its ancestors."""
        return self.lineages.keep(~holds[self.lineages.values]).lengths == 0

    @cached_property
    def held(self) -> Lists:
        """For each item, what a row holds through it: its lineage, or nothing if it is excluded."""
        return self.lineages.keep(self.included[self.lineages.owners()])

    def ids_of(self, data: Vocabulary) -> Ids:
        """The id here of each item of the data, or −1."""
        if data is self.source:
            return self.taxonomy.item_ids if self.taxonomy else np.arange(len(self), dtype=np.int32)
        return self.vocabulary.match(data.names)

    def recoding(self, data: Vocabulary) -> Recoding:
        """How an engine must see the data's rows to count in this space."""
        # An id of −1 takes the last list, which is empty.
        return Recoding(Lists.concatenate([self.held, Lists.from_lists([[]])]).take(self.ids_of(data)), len(self))

    def counts(self, dataset: Dataset, run: Run) -> Counts:
        """The rows that hold each item and group. The rows are read only where several items count for one."""
        recoding = self.recoding(dataset.vocabulary)
        targets = recoding.targets
        if np.bincount(targets.values).max(initial=0) > 1:
            return dataset.engine(recoding, run).item_counts()
        counts = np.zeros(len(self), np.int64)
        counts[targets.values] = dataset.item_counts[targets.owners()]
        return counts

    def without_groups(self) -> ItemSpace:
        """The same ids and exclusions, with no row holding a group."""
        return replace(self, parents=np.full(len(self), -1, np.int32), excluded=as_ids(np.flatnonzero(~self.included)))

    def allowed(self, names: tuple[str, ...], option: str) -> Flags:
        """The items that an option allows on one side of a rule. With no names, all are."""
        allowed = np.full(len(self), not names)
        allowed[self.vocabulary.find(names, option)] = True
        return allowed & self.included

    def tables(self) -> dict[str, pa.Table]:
        """What a result must keep to rebuild this space."""
        return {"taxonomy": self.taxonomy.edges} if self.taxonomy else {}

    def facts(self) -> dict[str, Any]:
        """What a summary says about the taxonomy."""
        if not self.taxonomy:
            return {"notes": []}
        unnamed = self.taxonomy.unnamed
        notes = [f"The taxonomy lacks {unnamed:,} of the data's items, which count as top-level."] if unnamed else []
        return {"taxonomy": {"levels": int(self.levels.max()), "unnamed_items": unnamed}, "notes": notes}
