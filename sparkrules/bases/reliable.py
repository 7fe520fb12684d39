"""The reliable bases of Xu and Li (2007): `X ⇒ Y` is unreliable when `W ⇒ Y` is as confident, for a subset `W` of `X`.

Most rules show it by one item, as they are listed. The rest are compared within each consequent, where the rules share
their antecedents' subsets, so that each subset is visited once.

Take the most confident `W`. No other item of `X` is in all rows of `W ∪ Y`, or adding it would raise the confidence. So
`W ∪ Y` is a closure whenever `X ∪ Y` is one. If it is also closed, `W ⇒ Y` is among the rules already. It can fail to
be only by an item that `X ∪ Y` has no room for: one that an item of `X` constrains, or any item at the length limit. In
those cases its count is looked up.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.bases.rule_sets import RuleSet
from sparkrules.bases.subset_counts import Scratch, SubsetCounts, count_from_subsets
from sparkrules.core.arrays import Counts, Flags, Ids, Lists, Words, cleared, even_cuts, groups_of
from sparkrules.core.intrinsics import product_reaches
from sparkrules.core.jit import helper, inlined, kernel
from sparkrules.core.lookup import find_itemset, hash_of, may_hold
from sparkrules.core.run import Run
from sparkrules.lattice.trie import child

#: The columns of a node's marks: the last consequent that settled it, that it was an antecedent of, and that rule.
_SETTLED, _ANTECEDENT, _RULE = range(3)
#: With up to this many groups, trying all their subsets in the table of closures is cheaper than a walk of the trie.
_FEW_GROUPS = 4


class _Walk(NamedTuple):
    """One thread's notes on the nodes under the antecedents of the current consequent."""

    marks: Ids
    #: For each settled node, the best confidence of it or any subset, as a numerator and a denominator.
    #: Then the most rows that it can have with the consequent.
    best: Counts
    #: A row is a node and its next link to follow.
    stack: Counts
    #: The hashes of the consequent with each subset of the groups.
    hashes: Words
    scratch: Scratch


def flag_unreliable(rules: RuleSet, known: SubsetCounts, run: Run) -> Flags:
    """Antecedents are nodes of the trie, and equal consequents have equal places."""
    trie, nodes = known.trie, len(known.trie.counts)
    run.budget.require(36 * nodes * run.threads + 8 * rules.size, "Comparing the rules")
    by_consequent, unreliable = groups_of(rules.right.places, rules.right.itemsets.size), np.zeros(rules.size, np.bool_)

    def flag(cut: tuple[int, int]) -> None:
        marks, best = cleared((nodes, 3), np.int32), np.empty((nodes, 3), np.int64)
        hashes = np.empty(1 << min(len(known.groups), _FEW_GROUPS), np.uint64)
        walk = _Walk(marks, best, np.empty((trie.longest, 2), np.int64), hashes, Scratch.of(trie))
        _flag(rules, by_consequent, known, cut, walk, unreliable)

    run.map(flag, even_cuts(by_consequent.offsets, run.parts(rules.size, max(5000, nodes // 4))))
    return unreliable


@kernel
def _flag(
    rules: RuleSet,
    by_consequent: Lists,
    known: SubsetCounts,
    cut: tuple[int, int],
    walk: _Walk,
    unreliable: Flags,
) -> None:
    """Walks down from each antecedent, and settles a node once all its subsets are settled."""
    trie, antecedents, consequents, (marks, best, stack, hashes, scratch) = (
        known.trie,
        rules.left.places,
        rules.right,
        walk,
    )
    first_pair = trie.children[1]
    for group in range(cut[0], cut[1]):
        members, mark = by_consequent.values[by_consequent.offsets[group] : by_consequent.offsets[group + 1]], group + 1
        consequent = consequents.itemsets.values[
            consequents.itemsets.offsets[group] : consequents.itemsets.offsets[group + 1]
        ]
        longest, lowest, constrained, consequent_count = 0, 1.0, False, consequents.itemset_counts[group]
        for rule in members:
            node = uint64(antecedents[uint64(rule)])
            marks[node, _ANTECEDENT], marks[node, _RULE] = mark, rule
            longest = max(longest, trie.offsets[node + uint64(1)] - trie.offsets[node])
            lowest = min(lowest, rules.counts[uint64(rule)] / trie.counts[node])
            constrained |= known.constrained[node]
        at_limit = longest + len(consequent) >= known.max_length
        look_up, screen = (
            constrained or at_limit,
            len(known.groups) <= _FEW_GROUPS and not (at_limit or known.exhaustive),
        )
        if len(members) == 1 and not look_up:
            continue
        if look_up and screen:
            _hash_with_groups(consequent, known.groups, hashes)
        for rule in members:
            node = antecedents[uint64(rule)]
            # With one or two items, an antecedent has passed the test against each of its subsets already.
            if marks[uint64(node), _SETTLED] == mark or trie.offsets[node + 1] - trie.offsets[node] <= 2:
                continue
            depth, stack[0, 0], stack[0, 1] = 0, node, trie.offsets[node]
            while depth >= 0:
                node, at = uint64(stack[depth, 0]), stack[depth, 1]
                first = trie.offsets[node]
                end = trie.offsets[node + uint64(1)] if node >= first_pair else first
                while at < end and marks[uint64(trie.links[uint64(at)]), _SETTLED] == mark:
                    at += 1
                if at < end:
                    stack[depth, 1], depth, subset = at + 1, depth + 1, trie.links[uint64(at)]
                    stack[depth, 0], stack[depth, 1] = subset, trie.offsets[uint64(subset)]
                    continue
                both, left, most = _best_of(trie.links[first:end], best, consequent_count)
                is_rule, own = marks[node, _ANTECEDENT] == mark, 0
                if is_rule:
                    own = rules.counts[uint64(marks[node, _RULE])]
                elif look_up:
                    # A count matters only if it beats the node's subsets, and the least confident of these rules.
                    floor = int(max(lowest, both / left) * trie.counts[node]) - 2
                    if most > floor and (not screen or _may_close(known, stack[depth, 0], hashes)):
                        own = _count_with(known, stack[depth, 0], consequent, floor, scratch)
                        most = max(own, floor)
                best[node, 2] = own or most
                if not product_reaches((both, trie.counts[node]), (own, left)):
                    both, left = own, trie.counts[node]
                elif is_rule:
                    unreliable[uint64(marks[node, _RULE])] = True
                marks[node, _SETTLED], best[node, 0], best[node, 1], depth = mark, both, left, depth - 1


@inlined
def _best_of(subsets: Ids, best: Counts, consequent_count: int) -> tuple[int, int, int]:
    """A row of `best` from those of these settled subsets: their highest confidence, and their lowest bound."""
    both, left, most = 0, 1, consequent_count
    for link in subsets:
        subset = uint64(link)
        most = min(most, best[subset, 2])
        better = product_reaches((best[subset, 0], left), (both, best[subset, 1]))
        both, left = best[subset, 0] if better else both, best[subset, 1] if better else left
    return both, left, most


@helper
def _hash_with_groups(consequent: Ids, groups: Ids, hashes: Words) -> None:
    hashes[0] = hash_of(consequent)
    for group in range(len(groups)):
        for subset in range(1 << group):
            hashes[(1 << group) + subset] = hashes[subset] + hash_of(groups[group : group + 1])


@helper
def _may_close(known: SubsetCounts, node: int, hashes: Words) -> bool:
    """Whether the node, the consequent and some groups may be a closure. Only groups can have made way for `X`."""
    own, found = hash_of(known.trie.items[known.trie.offsets[node] : known.trie.offsets[node + 1]]), False
    for hashed in hashes:
        found = found or may_hold(known.closures, own + hashed)
    return found


@helper
def _count_with(known: SubsetCounts, node: int, consequent: Ids, floor: int, scratch: Scratch) -> int:
    """The count of a node with the consequent, or 0 where that is at most `floor` and so cannot matter."""
    trie, union = known.trie, scratch.itemset
    at, end, taken = trie.offsets[node], trie.offsets[node + 1], 0
    length = end - at + len(consequent)
    for position in range(length):
        if taken == len(consequent) or (at < end and trie.items[at] < consequent[taken]):
            union[position], at = trie.items[at], at + 1
        else:
            union[position], taken = consequent[taken], taken + 1
    if known.exhaustive:
        node = 0
        for item in union[:length]:
            node = child(trie.children, trie.last, node, item)
            if trie.counts[uint64(node)] <= floor:
                return 0
        return trie.counts[node]
    found = find_itemset(known.closures, union[:length])
    if found >= 0:
        return known.counts[found]
    count = count_from_subsets(known, union[:length], floor, scratch.stack)
    return count if count > floor else 0
