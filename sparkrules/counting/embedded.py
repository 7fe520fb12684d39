"""The embedded engine: all rows in one block, counted by this process's threads."""

from collections.abc import Callable, Sequence
from functools import cached_property

from sparkrules.core.arrays import Counts, Ids, Lists
from sparkrules.core.run import Run
from sparkrules.counting.block import Block
from sparkrules.counting.engine import Candidates, Pairs, Projections, Recoding, SizeRule, StratumCounts


class EmbeddedEngine:
    lookahead = 0

    def __init__(self, baskets: Lists, recoding: Recoding, run: Run, keys: Ids | None = None) -> None:
        self.rows = baskets.size
        self._baskets, self._recoding, self._run, self._keys = baskets, recoding, run, keys

    @cached_property
    def _block(self) -> Block:
        return Block(self._baskets, self._recoding, self._run, self._keys, lasting=True)

    def item_counts(self) -> Counts:
        return self._block.item_counts

    def pairs(self, min_count: int | Counts) -> Pairs:
        return self._block.pairs(min_count)

    def projected_pairs(self, projections: Projections, min_count: int) -> Pairs:
        return self._block.projected_pairs(projections, min_count)

    def count(self, batches: Sequence[Candidates]) -> list[Counts]:
        return self._block.count_all(batches)

    def count_by_stratum(self, itemsets: Lists, size_rule: SizeRule | None) -> StratumCounts:
        return self._block.count_by_stratum(itemsets, size_rule)

    def map[Part, Outcome](
        self, function: Callable[[Part], Outcome], parts: Sequence[Part], steps: int
    ) -> list[Outcome]:
        return self._run.map(function, parts)
