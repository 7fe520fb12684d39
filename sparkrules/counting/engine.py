"""The seam between the algorithms and the data. Nothing above it knows which engine is in use."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sparkrules.core.arrays import Counts, Ids, Lists


class Recoding(NamedTuple):
    """How an engine sees the data: a row holds the ids `targets[i]` for each of its items `i`.

    One recoding drops items, orders them rarest first, and adds their ancestors.
    """

    targets: Lists
    items: int

    @classmethod
    def choosing(cls, chosen: Ids, among: int) -> Recoding:
        """Item `chosen[i]` becomes `i`, and the others go."""
        return cls(Lists.from_matrix(np.arange(among, dtype=np.int32)[:, None]), among).then_choosing(chosen)

    def then_choosing(self, chosen: Ids) -> Recoding:
        renamed = np.full(self.items, -1, np.int32)
        renamed[chosen] = np.arange(len(chosen))
        values = renamed[self.targets.values]
        return Recoding(Lists(self.targets.offsets, values).keep(values >= 0), len(chosen))


class Candidates(NamedTuple):
    """Itemsets to count: row `i` of `prefixes` with each item of list `i` of `extensions`.

    Counting is fastest when the prefixes are sorted and each starts with its rarest item. With `misses`, an answer is
    0 if every row that holds the prefix holds the extension too, and otherwise positive. Both add up over blocks.
    """

    prefixes: Ids
    extensions: Lists
    misses: bool = False

    @property
    def size(self) -> int:
        return len(self.extensions.values)

    @property
    def nbytes(self) -> int:
        return self.prefixes.nbytes + self.extensions.nbytes

    def part(self, start: int, stop: int) -> Candidates:
        return Candidates(self.prefixes[start:stop], self.extensions.part(start, stop), self.misses)


class Pairs(NamedTuple):
    """List `a` of `partners` holds items above `a`, ascending, and `counts` has the count of each of those pairs."""

    partners: Lists
    counts: Counts


class Projections(NamedTuple):
    """Items to pair within the rows of a head: list `i` of `others` within those of `heads[i]`, which it lacks."""

    heads: Ids
    others: Lists
    #: How many of the first items in each list are only wanted as partners of the later ones.
    passive: Ids


class SizeRule(NamedTuple):
    """How to measure a row: its size is the number of bundles of which it holds an item."""

    #: For each item of the data, before any recoding: its bundle, or −1 if it does not count.
    bundles: Ids
    #: Above every size. A row's stratum is `key · width + size`, where the key numbers its `within` values.
    width: int


class StratumCounts(NamedTuple):
    """For itemset `i`, the entries `offsets[i]:offsets[i + 1]` give the strata that have its rows, ascending."""

    offsets: Counts
    strata: Counts
    counts: Counts


def outside(items: Ids) -> Ids:
    """The marks that, at the head of an itemset, stand for these items and leave them out of each row's size.

    The same function turns a mark back into its item.
    """
    return ~items


class Engine(Protocol):
    """Answers how many rows hold each itemset, and maps a function over the parts of a job."""

    @property
    def rows(self) -> int: ...

    @property
    def lookahead(self) -> int:
        """How many candidates are worth counting on speculation, to save a call."""

    def item_counts(self) -> Counts: ...

    def pairs(self, min_count: int | Counts) -> Pairs:
        """All pairs of items in at least `min_count` rows: 1 or more, or a number for each pair's higher item."""

    def projected_pairs(self, projections: Projections, min_count: int) -> Pairs:
        """For each item that is not passive, the positions in its list of all its frequent partners, ascending."""

    def count(self, batches: Sequence[Candidates]) -> list[Counts]:
        """For each batch, an answer for each extension."""

    def count_by_stratum(self, itemsets: Lists, size_rule: SizeRule | None) -> StratumCounts:
        """The rows of each ascending itemset in each stratum. With no size rule, a stratum is just a key."""

    def map[Part, Outcome](
        self, function: Callable[[Part], Outcome], parts: Sequence[Part], steps: int
    ) -> list[Outcome]:
        """`function` of each part, in order. All three pickle. `steps` estimates the job's subset look-ups."""
