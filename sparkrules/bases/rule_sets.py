"""Rules as numbers: gathering them within the memory budget, and turning them into a sorted table."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparkrules.arrays import Counts, Flags, Ids, Lists
from sparkrules.bases.splits import MOST_SHARES, split_all, split_shares
from sparkrules.counting.engine import Engine
from sparkrules.lattice.ordering import ranks, renamed
from sparkrules.lattice.trie import Trie
from sparkrules.measures.scores import Ratio
from sparkrules.results.tables import rule_table
from sparkrules.running import Run

Source = Callable[[Counts], Iterator[Ids]]


def rule_bytes(items: int) -> int:
    """What a rule takes until it is a row of the result."""
    return 200 + 4 * items


class Side(NamedTuple):
    """One side of some rules: a place in `itemsets` for each rule."""

    places: Ids
    itemsets: Lists
    itemset_counts: Counts

    @property
    def counts(self) -> Counts:
        return self.itemset_counts[self.places]

    def take(self, chosen: np.ndarray) -> "Side":
        return self._replace(places=self.places[chosen])

    def holds(self, items: Flags) -> tuple[Flags, Flags]:
        """For each rule, whether this side has any of the items, and whether it has only them."""
        held = self.itemsets.keep(items[self.itemsets.values]).lengths
        return (held > 0)[self.places], (held == self.itemsets.lengths)[self.places]


class RuleSet(NamedTuple):
    left: Side
    right: Side
    counts: Counts

    @property
    def size(self) -> int:
        return len(self.counts)

    def take(self, chosen: np.ndarray) -> "RuleSet":
        return RuleSet(self.left.take(chosen), self.right.take(chosen), self.counts[chosen])

    def to_table(self, names: pa.Array, ids: Ids, rows: int, run: Run) -> pa.Table:
        """By confidence, then count, then length and items. `ids` gives each item's place in `names`."""
        (left, left_ranks), (right, right_ranks) = (_named(side, ids, run) for side in (self.left, self.right))
        order = np.argsort(left_ranks * (right_ranks.max(initial=0) + 1) + right_ranks)
        counts = self.counts[order]
        order = order[np.lexsort((-counts, -counts / left.counts[order]))]
        left, right, counts = RuleSet(left, right, self.counts).take(order)
        cells = sum(int(side.itemsets.lengths[side.places].sum()) for side in (left, right))
        run.budget.require(4 * cells + 110 * self.size, f"A table of {self.size:,} rules")
        sides = run.map(lambda side: side.itemsets.take(side.places), [left, right])
        negated = np.zeros(self.size, np.bool_)
        return rule_table(names, rows, sides[0], sides[1], negated, counts, left.counts, right.counts, run)


def _named(side: Side, ids: Ids, run: Run) -> tuple[Side, Counts]:
    """The side with only the itemsets in use, renamed, and each rule's rank by them."""
    used = np.zeros(side.itemsets.size, np.bool_)
    used[side.places] = True
    places = (np.cumsum(used, dtype=np.int32) - 1)[side.places]
    itemsets = renamed(side.itemsets, ids, run, np.flatnonzero(used))
    return Side(places, itemsets, side.itemset_counts[used]), ranks(itemsets)[places]


def all_rules(trie: Trie, confidence: Ratio, engine: Engine | None, run: Run) -> RuleSet:
    (wholes, *sides), _ = gather(partial(split_all, trie, confidence), trie.itemsets, trie, engine, run)
    left, right = (Side(nodes, trie.itemsets, trie.counts) for nodes in sides)
    return RuleSet(left, right, trie.counts[wholes])


def gather(source: Source, wholes: Lists, trie: Trie, engine: Engine | None, run: Run) -> tuple[list[Ids], int]:
    """The columns of the rules that `source` gives for all of `wholes`, and how many it dropped by a last cell of 0."""
    shares, steps = split_shares(wholes, trie)
    count, each = len(shares), rule_bytes(int(wholes.lengths.max(initial=0)))
    most = max(0, run.budget.limit - run.budget.used()) // each
    collect, found = partial(_collect, source, most), []
    if count == MOST_SHARES:
        # One share shows early that the whole cannot fit.
        found.append(collect(shares.pop()))
        run.budget.foresee(len(found[0][0]) * each, 1 / count, f"About {len(found[0][0]) * count:,} rules")
    found += engine.map(collect, shares, steps) if engine else run.map(collect, shares)
    size = sum(len(rules) for rules, _ in found)
    if size > most:
        raise run.budget.refusal(f"{size:,} rules or more")
    columns = [np.concatenate([rules[:, column] for rules, _ in found]) for column in range(3)]
    return columns, sum(dropped for _, dropped in found)


def _collect(source: Source, most: int, share: range) -> tuple[Ids, int]:
    batches, kept, seen = [np.empty((0, 3), np.int32)], 0, 0
    for batch in source(np.arange(share.start, share.stop, share.step)):
        batches.append(batch.compress(batch[:, -1] != 0, axis=0))
        kept, seen = kept + len(batches[-1]), seen + len(batch)
        if kept > most:
            break
    return np.concatenate(batches), seen - kept
