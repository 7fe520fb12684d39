"""The data set of the embedded engine."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from sparkrules.core.arrays import Flags, Ids, Lists, even_cuts
from sparkrules.core.run import Run
from sparkrules.core.vocabulary import Vocabulary
from sparkrules.counting.embedded import EmbeddedEngine
from sparkrules.counting.engine import Engine, Recoding
from sparkrules.data.dataset import Dataset
from sparkrules.data.holdout import training_rows
from sparkrules.data.read_record import ReadRecord

_AT_ONCE = 100_000


@dataclass(eq=False, repr=False)
class Transactions(Dataset):
    """Transactions in this process's memory. A basket holds each id once, in any order."""

    baskets: Lists
    vocabulary: Vocabulary
    summary: dict[str, Any] = field(default_factory=dict)
    #: The transaction key or id of each row, where the input has one.
    keys: pa.Table | None = None
    reading: ReadRecord = field(default_factory=ReadRecord)
    #: With --within, the stratum of each row, numbered from 0.
    strata: Ids | None = None
    strata_count: int = 1
    labels: pa.Table | None = None
    engine_name = "local"

    def __post_init__(self) -> None:
        self.rows = self.baskets.size
        self.item_counts, self.size_counts = np.zeros(len(self.vocabulary), np.int64), np.zeros(0, np.int64)
        # A little at a time, since NumPy counts a copy in 64 bits.
        for cut in even_cuts(self.baskets.offsets, len(self.baskets.values) // max(_AT_ONCE, len(self.vocabulary)) + 1):
            part = self.baskets.part(*cut)
            self.item_counts += np.bincount(part.values, minlength=len(self.vocabulary))
            sizes = np.bincount(part.lengths, minlength=len(self.size_counts))
            sizes[: len(self.size_counts)] += self.size_counts
            self.size_counts = sizes

    def __repr__(self) -> str:
        return f"<Transactions: {self.rows:,} rows, {len(self.vocabulary):,} items>"

    def engine(self, recoding: Recoding, run: Run) -> Engine:
        return EmbeddedEngine(self.baskets, recoding, run, self.strata)

    def split(self, share: float, seed: int) -> tuple[Dataset, Dataset]:
        chosen = training_rows(self.baskets, share, seed, self.strata)
        return self._rows(chosen), self._rows(~chosen)

    def by_stratum(self) -> list[Dataset]:
        strata = np.zeros(self.rows, np.int32) if self.strata is None else self.strata
        whole = replace(self, strata=None, strata_count=1)
        return [whole._rows(strata == code) for code in range(self.strata_count)]

    def _rows(self, chosen: Flags) -> Transactions:
        strata = None if self.strata is None else self.strata[chosen]
        return replace(self, baskets=self.baskets.take(chosen), keys=None, strata=strata)

    def map_rows(self, function: Callable[[Lists], Lists], run: Run, purpose: str) -> tuple[Lists, pa.Table | None]:
        sizes: list[int] = []

        def map_part(cut: tuple[int, int]) -> Lists:
            lists = function(self.baskets.part(*cut))
            sizes.append(len(lists.values))
            run.budget.require(100 * sum(sizes), purpose)
            return lists

        cuts = even_cuts(self.baskets.offsets, len(self.baskets.values) // _AT_ONCE + 1)
        return Lists.concatenate(run.map(map_part, cuts)), self.keys
