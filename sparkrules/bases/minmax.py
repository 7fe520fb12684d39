"""The min-max rules of some closed itemsets, and which of them the reliable basis keeps."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.arrays import Counts, Flags, Ids, Lists, offsets_of
from sparkrules.bases.closing import Counted
from sparkrules.compiling import helper, kernel
from sparkrules.intrinsics import lowest_one, product_reaches
from sparkrules.lattice.level import seek
from sparkrules.lattice.lookup import Lookup, find_itemset
from sparkrules.lattice.trie import Trie
from sparkrules.measures.scores import Ratio

_BATCH = 1 << 16


class Families(NamedTuple):
    #: Holds every generator, and flags them.
    trie: Trie
    generators: Flags
    closed: Counted
    #: For the reliable basis: itemsets whose counts are known, the closed ones among them.
    known: Lookup | None
    known_counts: Counts


def min_max_rules(families: Families, confidence: Ratio, wholes: Counts) -> Iterator[Ids]:
    """Batches of rules, each a row of a closed itemset, a generator's node, and whether the basis keeps the rule."""
    trie, (closed, counts) = families.trie, families.closed
    stack, done, batch = np.empty((trie.longest + 1, 3), np.int64), 0, _BATCH
    if families.known is not None:
        asked, rests = np.full(len(trie.counts), -1, np.int32), np.empty(len(trie.counts), np.int64)
        nodes, rest = np.empty(1 << trie.longest, np.int32), np.empty(trie.children[1], np.int32)
    while done < len(wholes):
        rules = np.empty((batch, 3), np.int32)
        done, size = _walk(trie, families.generators, *closed, counts, confidence, wholes, done, stack, rules)
        if families.known is not None:
            _test(trie, *closed, counts, families.known, families.known_counts, asked, rests, nodes, rest, rules[:size])
        batch *= 1 if size else 4
        yield rules[:size]


@kernel
def _walk(
    trie: Trie,
    generators: Flags,
    offsets: Counts,
    items: Ids,
    counts: Counts,
    confidence: Ratio,
    wholes: Counts,
    done: int,
    stack: Counts,
    rules: Ids,
) -> tuple[int, int]:
    """Walks the generators inside each closed itemset, and stops before the first whose rules do not all fit.

    A row of `stack` is a cursor into a node's children, their end, and the next item to try.
    """
    size = 0
    for number in range(done, len(wholes)):
        whole, before, depth = wholes[number], size, 0
        length, end = offsets[whole + 1] - offsets[whole], offsets[whole + 1]
        stack[0, 0], stack[0, 1], stack[0, 2] = trie.children[0], trie.children[1], offsets[whole]
        while depth >= 0:
            at = stack[depth, 2]
            if at == end or stack[depth, 0] == stack[depth, 1] or depth + 1 == length:
                depth -= 1
                continue
            node = seek(trie.last, stack[depth, 0], stack[depth, 1], items[at]) if depth else 1 + items[at]
            stack[depth, 0], stack[depth, 2] = node, at + 1
            if node == stack[depth, 1] or trie.last[node] != items[at] or not generators[node]:
                continue
            if product_reaches((counts[whole], confidence[1]), (trie.counts[node], confidence[0])):
                if size == len(rules):
                    return number, before
                rules[size, 0], rules[size, 1], rules[size, 2] = whole, node, 1
                size += 1
            depth += 1
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = trie.children[node], trie.children[node + 1], at + 1
    return len(wholes), size


@kernel
def _test(
    trie: Trie,
    offsets: Counts,
    items: Ids,
    counts: Counts,
    known: Lookup,
    known_counts: Counts,
    asked: Ids,
    rests: Counts,
    nodes: Ids,
    rest: Ids,
    rules: Ids,
) -> None:
    """`X ⇒ Y` is unreliable when `X ∖ Q ⇒ Y` is as confident for some `Q`. One such `Q` leaves `XY ∖ Q` closed.

    `rests[Q]` keeps the count of `XY ∖ Q` for the closed itemset `asked[Q]`. `nodes[bits]` is a part of `X`.
    """
    for rule in range(len(rules)):
        whole, antecedent = rules[rule, 0], rules[rule, 1]
        first = trie.offsets[antecedent]
        length = trie.offsets[antecedent + 1] - first
        everything = (1 << length) - 1
        # A single item nearly always shows it, so those come first, and need no table of the subsets.
        for step in range(-length if length > 1 else 0, everything - 1 if length > 2 else 0):
            if step == 0:
                nodes[everything] = antecedent
                for bits in range(everything - 1, 0, -1):
                    missing = lowest_one(uint64(~bits))
                    nodes[bits] = trie.links[uint64(trie.offsets[uint64(nodes[bits | 1 << missing])] + missing)]
            if step < 0:
                part, shorter = uint64(1 + trie.items[first - step - 1]), trie.links[first - step - 1]
            else:
                part, shorter = uint64(nodes[step + 1]), nodes[everything - step - 1]
            if asked[part] != whole:
                taken = trie.items[trie.offsets[part] : trie.offsets[part + uint64(1)]]
                size = _subtract(items[offsets[whole] : offsets[whole + 1]], taken, rest)
                found = find_itemset(known, rest[:size])
                asked[part], rests[part] = whole, known_counts[found] if found >= 0 else 0
            if product_reaches((rests[part], trie.counts[antecedent]), (counts[whole], trie.counts[uint64(shorter)])):
                rules[rule, 2] = 0
                break


def differences(wholes: Lists, chosen: Ids, parts: Lists, nodes: Ids) -> Lists:
    """Each chosen whole, less the part beside it."""
    offsets = offsets_of(wholes.lengths[chosen] - parts.lengths[nodes])
    result = Lists(offsets, np.empty(offsets[-1], np.int32))
    _differences(*wholes, chosen, *parts, nodes, *result)
    return result


@kernel
def _differences(
    offsets: Counts,
    items: Ids,
    chosen: Ids,
    part_offsets: Counts,
    part_items: Ids,
    nodes: Ids,
    starts: Counts,
    result: Ids,
) -> None:
    for rule in range(len(chosen)):
        whole, node = chosen[rule], nodes[rule]
        part = part_items[part_offsets[node] : part_offsets[node + 1]]
        _subtract(items[offsets[whole] : offsets[whole + 1]], part, result[starts[rule] :])


@helper
def _subtract(whole: Ids, part: Ids, result: Ids) -> int:
    size = skipped = 0
    for item in whole:
        if skipped < len(part) and part[skipped] == item:
            skipped += 1
        else:
            result[size] = item
            size += 1
    return size
