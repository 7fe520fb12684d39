"""Itemsets with their counts: what each search returns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparkrules.core.arrays import Counts, Lists
from sparkrules.lattice.level import Level


class Counted(NamedTuple):
    itemsets: Lists
    counts: Counts

    @classmethod
    def concatenate(cls, parts: Sequence[Counted]) -> Counted:
        counts = np.concatenate([np.empty(0, np.int64), *(part.counts for part in parts)])
        return cls(Lists.concatenate([part.itemsets for part in parts]), counts)

    @classmethod
    def of_levels(cls, levels: Sequence[Level]) -> Counted:
        return cls.concatenate([cls(Lists.from_matrix(level.items), level.counts) for level in levels])

    @property
    def nbytes(self) -> int:
        return self.itemsets.nbytes + self.counts.nbytes

    def take(self, chosen: np.ndarray) -> Counted:
        return Counted(self.itemsets.take(chosen), self.counts[chosen])
