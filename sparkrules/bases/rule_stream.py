"""Every rule, sorted on the disk.

A first pass counts the rules and samples them. The sample gives splitters, which cut the order into partitions that fit
in memory. A second pass deals the rules into those, as three nodes each, and each is then sorted and tabulated alone.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparkrules.bases.all_rules import Share, Splits, split_shares
from sparkrules.bases.rule_order import in_order, sort_keys, table_of
from sparkrules.bases.rule_sets import RuleSet, Side, Tally
from sparkrules.core.arrays import Counts, Ids, Lists, as_ids, equal_cuts, groups_of, order_by
from sparkrules.core.disk import Disk, Spill
from sparkrules.core.run import Run
from sparkrules.counting.engine import Engine
from sparkrules.lattice.order import ranks, renamed
from sparkrules.results.streams import Stream, piece_bytes

#: What a rule takes on the disk, and in memory while it is dealt or sorted.
_SPILLED_BYTES, _SORTING_BYTES = 12, 160
#: Larger partitions sort more slowly. With this many sampled rules for each, none is far over its share.
_PARTITION_RULES, _SAMPLED_EACH = 1 << 20, 256
#: A look at one itemset in so many shows early that the rules cannot fit. Primes miss the patterns of a level.
_GLANCES = (4093, 61)
_NO_RULES = np.empty((0, 3), np.int32)


def streamed_rules(
    splits: Splits, names: pa.Array, ids: Ids, engine: Engine | None, run: Run
) -> tuple[Stream, Tally] | None:
    """None if the rules have nowhere to go, or are few enough to list in memory."""
    if not (disk := run.disk):
        return None
    trie = splits.trie
    run.budget.require(24 * trie.itemsets.size, "Listing the rules")
    shares, steps = split_shares(trie.itemsets, trie)
    # Naming and ranking the itemsets comes out of the room first.
    indexing = trie.itemsets.nbytes + 64 * trie.itemsets.size
    room = run.budget.limit - run.budget.used() - indexing
    size = int(np.clip(room // 2 // _SORTING_BYTES, min(_PARTITION_RULES, 4 * _SAMPLED_EACH), _PARTITION_RULES))
    tally, sample = _survey(splits, shares, steps, size, disk, engine, run)
    if tally.rules <= size // 2:
        return None
    run.budget.require(indexing, "Sorting the rules")
    named = renamed(trie.itemsets, ids, run)
    partitions = -(-tally.rules // size)
    piece = piece_bytes(run) // (110 + 4 * trie.longest) + 1
    sorter = _Sorter(splits, names, named, ranks(named), [], size // run.threads + 1, piece)
    keys = sorter.keys(sample)
    chosen = order_by(keys)[np.arange(1, partitions) * len(sample) // partitions]
    sorter = sorter._replace(splitters=[key[chosen] for key in keys])
    pieces = _spilled(sorter, shares, tally.rules, run)
    return Stream(tally.rules, pieces, lambda executors, finish: executors.shuffled(sorter, shares, finish)), tally


def _survey(
    splits: Splits, shares: list[Share], steps: int, size: int, disk: Disk, engine: Engine | None, run: Run
) -> tuple[Tally, Ids]:
    """The number of rules and a sample, for partitions of `size`. Rules that the disk cannot hold are refused."""
    batch, rate = size // run.threads // 4 + 1, min(1, _SAMPLED_EACH / size)
    for stride in _GLANCES:
        about = (
            stride * _look(splits, batch, 0, Share(range(stride // 2, splits.trie.itemsets.size, stride), 1))[0].rules
        )
        disk.require_rows(about / 2, f"About {about:,} rules", _SPILLED_BYTES)
    run.budget.require(_SORTING_BYTES * rate * about, f"Sorting about {about:,} rules")
    look = partial(_look, splits, batch, rate)
    found = (
        engine.map(look, shares, min(steps, 4 * about + len(splits.trie.items))) if engine else run.map(look, shares)
    )
    tally = _total([each for each, _ in found])
    disk.require_rows(tally.rules, f"{tally.rules:,} rules", _SPILLED_BYTES)
    return tally, np.concatenate([_NO_RULES, *(sample for _, sample in found)])


def _look(splits: Splits, batch: int, rate: float, share: Share) -> tuple[Tally, Ids]:
    counts, chance = splits.trie.counts, np.random.default_rng(share.starts.start)
    tallies, sample = [], [_NO_RULES]
    for rules, dropped in splits.batches(share.numbers(), batch):
        tallies.append(Tally(len(rules), int(np.count_nonzero(counts[rules[:, 0]] == counts[rules[:, 1]])), dropped))
        sample.append(rules[(len(rules) * chance.random(chance.binomial(len(rules), rate))).astype(np.int64)])
    return _total(tallies), np.concatenate(sample)


def _total(tallies: Sequence[Tally]) -> Tally:
    return Tally(*np.array([(0, 0, 0), *tallies]).sum(axis=0).tolist())


class _Sorter(NamedTuple):
    """Deals the rules of a share, and tabulates those of a partition. It pickles."""

    splits: Splits
    names: pa.Array
    #: The trie's itemsets as places in `names`, and the numbers that order them.
    named: Lists
    ranks: Counts
    #: The sort keys of the first rule of each partition but the first.
    splitters: list[Counts]
    #: How many rules are dealt at a time, and how many make a piece of the stream.
    dealt: int
    piece: int

    @property
    def partitions(self) -> int:
        return len(self.splitters[0]) + 1

    def keys(self, rules: Ids) -> list[Counts]:
        *measures, left, right = sort_keys(
            self._rule_set(rules), self.ranks, self.ranks, int(self.splits.trie.counts[0])
        )
        return [*measures, left << 31 | right]

    def deal(self, share: Share) -> Iterator[Lists]:
        """For each `dealt` rules or so, a list for each partition, with the nodes of its rules."""
        batches: list[Ids] = []
        for batch, _ in self.splits.batches(share.numbers(), self.dealt):
            batches.append(batch.copy())
            if sum(map(len, batches)) >= self.dealt // 2:
                yield self._dealt(batches)
                batches = []
        if batches:
            yield self._dealt(batches)

    def tables(self, numbers: Ids, run: Run) -> Iterator[pa.Table]:
        """The rules of one partition, in order."""
        rules = in_order(self._rule_set(numbers.reshape(-1, 3)), self.ranks, self.ranks, run)
        del numbers
        for cut in equal_cuts(rules.size, 1 + rules.size // self.piece) or [(0, 0)]:
            yield table_of(rules.take(slice(*cut)), self.names, int(self.splits.trie.counts[0]), run)

    def _dealt(self, batches: list[Ids]) -> Lists:
        places = np.concatenate([_places(self.keys(batch), self.splitters) for batch in batches])
        offsets, order = groups_of(places, self.partitions)
        return Lists(3 * offsets, np.concatenate(batches).take(order, axis=0).reshape(-1))

    def _rule_set(self, rules: Ids) -> RuleSet:
        counts = self.splits.trie.counts
        left, right = (Side(as_ids(rules[:, column]), self.named, counts) for column in (1, 2))
        return RuleSet(left, right, counts[rules[:, 0]])


def _places(keys: list[Counts], splitters: list[Counts]) -> Ids:
    """How many splitters each rule reaches. One key alone would not do: millions of rules may have confidence 1."""
    own, theirs = np.zeros(len(keys[0]), np.int64), np.zeros(len(splitters[0]), np.int64)
    for key, marks in zip(keys, splitters, strict=True):
        # All that matters of a key is which marks it equals or passes, and three such small numbers fit in one.
        steps = np.union1d(marks, marks + 1)
        own = own * (len(steps) + 1) + np.searchsorted(steps, key, "right")
        theirs = theirs * (len(steps) + 1) + np.searchsorted(steps, marks, "right")
    return as_ids(np.searchsorted(theirs, own, "right"))


def _spilled(sorter: _Sorter, shares: list[Share], rules: int, run: Run) -> Iterator[pa.Table]:
    run.budget.require(16 * sorter.partitions * (2 * rules // sorter.dealt + len(shares)), f"Sorting {rules:,} rules")
    with closing(Spill()) as spill:

        def spill_share(share: Share) -> list[Counts]:
            return [spill.append(dealt.values) + dealt.offsets for dealt in sorter.deal(share)]

        def nodes_of(partition: int) -> Ids:
            spans = bounds[:, partition : partition + 2].tolist()
            return np.concatenate([spill.read(start, stop - start) for start, stop in spans])

        bounds = np.array([*share for share in run.map(spill_share, shares)])
        for partition in range(sorter.partitions):
            yield from sorter.tables(nodes_of(partition), run)
