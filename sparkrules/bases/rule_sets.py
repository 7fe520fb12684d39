"""Rules as numbers: each side is a place in a list of itemsets."""

from typing import NamedTuple

import numpy as np

from sparkrules.core.arrays import Counts, Ids, Lists


class Side(NamedTuple):
    """One side of some rules: a place in `itemsets` for each rule."""

    places: Ids
    itemsets: Lists
    itemset_counts: Counts

    @property
    def counts(self) -> Counts:
        return self.itemset_counts[self.places]

    def take(self, chosen: np.ndarray | slice) -> Side:
        return self._replace(places=self.places[chosen])


class RuleSet(NamedTuple):
    left: Side
    right: Side
    counts: Counts

    @property
    def size(self) -> int:
        return len(self.counts)

    def take(self, chosen: np.ndarray | slice) -> RuleSet:
        return RuleSet(self.left.take(chosen), self.right.take(chosen), self.counts[chosen])


class Tally(NamedTuple):
    rules: int
    exact: int
    #: Those that a filter removed.
    dropped: int = 0

    @classmethod
    def of(cls, rules: RuleSet, dropped: int = 0) -> Tally:
        return cls(rules.size, int(np.count_nonzero(rules.counts == rules.left.counts)), dropped)
