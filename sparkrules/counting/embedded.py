"""The embedded engine: all rows in one block, counted by this process's threads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from sparkrules.arrays import Counts, Lists
from sparkrules.counting.block import Block
from sparkrules.counting.dataset import Dataset
from sparkrules.counting.engine import Candidates, Engine, Outcome, Pairs, Part, Recoding
from sparkrules.counting.splitting import training_rows
from sparkrules.running import Run
from sparkrules.vocabulary import Vocabulary


@dataclass(eq=False, repr=False)
class Transactions(Dataset):
    """Transactions in this process's memory. A basket holds each id once, in any order."""

    baskets: Lists
    vocabulary: Vocabulary
    summary: dict[str, Any] = field(default_factory=dict)
    #: The transaction key or id of each row, where the input has one.
    keys: pa.Table | None = None
    engine_name = "local"

    def __post_init__(self) -> None:
        self.rows = self.baskets.size
        self.item_counts = np.bincount(self.baskets.values, minlength=len(self.vocabulary))
        self.size_counts = np.bincount(self.baskets.lengths)

    def __repr__(self) -> str:
        return f"<Transactions: {self.rows:,} rows, {len(self.vocabulary):,} items>"

    def engine(self, recoding: Recoding, run: Run) -> Engine:
        return EmbeddedEngine(self.baskets, recoding, run)

    def split(self, share: float, seed: int) -> tuple[Dataset, Dataset]:
        chosen = training_rows(self.baskets, share, seed)
        first, second = (
            Transactions(self.baskets.take(rows), self.vocabulary, self.summary) for rows in (chosen, ~chosen)
        )
        return first, second


class EmbeddedEngine:
    lookahead = 0

    def __init__(self, baskets: Lists, recoding: Recoding, run: Run) -> None:
        self.rows = baskets.size
        self._baskets, self._recoding, self._run = baskets, recoding, run

    @cached_property
    def _block(self) -> Block:
        return Block(self._baskets, self._recoding, self._run)

    def item_counts(self) -> Counts:
        return self._block.item_counts

    def pairs(self, min_count: int) -> Pairs:
        return self._block.pairs(min_count)

    def count(self, batches: Sequence[Candidates]) -> list[Counts]:
        return self._block.count_all(batches)

    def map(self, function: Callable[[Part], Outcome], parts: Sequence[Part], steps: int) -> list[Outcome]:
        return self._run.map(function, parts)
