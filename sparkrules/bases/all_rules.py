"""Every rule of some frequent itemsets, as Agrawal and Srikant (1994) list them: each confident split of one in two."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from sparkrules.core.arrays import Counts, Flags, Ids, Lists
from sparkrules.core.intrinsics import product_reaches
from sparkrules.core.jit import kernel
from sparkrules.core.signals import checkpoint
from sparkrules.lattice.trie import Trie, child
from sparkrules.measures.scores import Ratio, flag_meeting, ratio_of

_BATCH = 1 << 17
#: Subset look-ups that make a share of the itemsets worth its own task.
_SHARE_STEPS = 100_000
MOST_SHARES = 32


class Share(NamedTuple):
    """Runs of neighbouring itemsets, which have subsets in common, from all over a list."""

    starts: range
    run: int

    def numbers(self) -> Counts:
        numbers = np.add.outer(np.arange(self.starts.start, self.starts.stop, self.starts.step), np.arange(self.run))
        return numbers[numbers < self.starts.stop]


class Sides(NamedTuple):
    """Where items may stand in a rule."""

    #: For each item, whether it may be in an antecedent, and in a consequent.
    left: Flags
    right: Flags
    #: For each node of the trie, whether it may be an antecedent.
    antecedents: Flags

    @classmethod
    def of(cls, trie: Trie, left: Flags, right: Flags) -> Sides:
        return cls(left, right, ~trie.itemsets.hold_any(~left))

    @classmethod
    def any(cls, trie: Trie) -> Sides:
        every_item = np.ones(trie.children[1] - 1, np.bool_)
        return cls.of(trie, every_item, every_item)


class Splits(NamedTuple):
    """Which splits of the frequent itemsets are rules."""

    trie: Trie
    sides: Sides
    confidence: Fraction
    lift: Fraction | None = None

    def batches(self, nodes: Counts, size: int = _BATCH) -> Iterator[tuple[Ids, int]]:
        """Up to `size` rules of `nodes` at a time, and how many others the lift removed."""
        counts = self.trie.counts
        for rules in split_all(self.trie, ratio_of(self.confidence), self.sides, nodes, size):
            checkpoint()
            kept = rules
            if self.lift:
                both, left, right = (counts[column] for column in rules.T)
                kept = rules[flag_meeting(counts[0], left, right, both, None, self.lift)]
            yield kept, len(rules) - len(kept)


def split_shares(itemsets: Lists, trie: Trie) -> tuple[list[Share], int]:
    """The itemsets dealt into interleaved, and so alike, shares, and the subset look-ups of all."""
    steps = int(np.exp2(np.minimum(itemsets.lengths, trie.longest + 1)).sum())
    count = min(MOST_SHARES, max(2, steps // _SHARE_STEPS))
    run = max(1, itemsets.size // (64 * count))
    return [Share(range(first * run, itemsets.size, count * run), run) for first in range(count)], steps


def split_all(trie: Trie, confidence: Ratio, sides: Sides, nodes: Counts, most: int = _BATCH) -> Iterator[Ids]:
    """Batches of the rules of `nodes`. A rule is a row of three nodes: its itemset, antecedent and consequent."""
    stack = np.empty((trie.longest + 1, 3), np.int64)
    done, depth = 0, -1
    while done < len(nodes):
        rules = np.empty((min(most, _BATCH), 3), np.int32)
        finished, depth, size = _split(trie, confidence, sides, nodes[done:], depth, stack, rules)
        done += finished
        yield rules[:size]


@kernel
def _split(
    trie: Trie, confidence: Ratio, sides: Sides, nodes: Counts, depth: int, stack: Counts, rules: Ids
) -> tuple[int, int, int]:
    """Moves items to the right in ascending order. Each move can only lower the confidence, so a miss ends its branch.

    A row of `stack` is an antecedent, a consequent and the next position to move. It carries over to the next call,
    with `depth`, its top row or −1. Gives the number of nodes finished, that depth, and the number of rules.
    """
    offsets, counts, done, size = trie.offsets, trie.counts, 0, 0
    while done < len(nodes) and size < len(rules):
        itemset = nodes[done]
        if depth < 0:
            depth, stack[0, 0], stack[0, 1], stack[0, 2] = 0, itemset, 0, 0
        left, position = stack[depth, 0], stack[depth, 2]
        length = offsets[left + 1] - offsets[left]
        if length < 2 or position == length:
            depth -= 1
            done += depth < 0
            continue
        item, antecedent = trie.items[offsets[left] + position], trie.links[offsets[left] + position]
        # An item that is passed by stays on the left for good, so one that may not stand there is the last to try.
        stack[depth, 2] = position + 1 if sides.left[item] else length
        if sides.right[item] and product_reaches((counts[itemset], confidence[1]), (counts[antecedent], confidence[0])):
            consequent = child(trie.children, trie.last, stack[depth, 1], item)
            rules[size, 0], rules[size, 1], rules[size, 2] = itemset, antecedent, consequent
            size, depth = size + sides.antecedents[antecedent], depth + 1
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = antecedent, consequent, position
    return done, depth, size
