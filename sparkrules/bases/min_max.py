"""The min-max rules of Pasquier and others (2005): from each generator to the rest of each closed itemset around it.

For the reliable basis, those that one needless item shows to be unreliable are dropped as they are listed.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.core.arrays import Counts, Flags, Ids, Words, cleared
from sparkrules.core.intrinsics import count_ones, product_reaches
from sparkrules.core.jit import inlined, kernel
from sparkrules.itemset_search.counted import Counted
from sparkrules.lattice.trie import Trie, child
from sparkrules.measures.scores import Ratio

_BATCH = 1 << 16


class Families(NamedTuple):
    """The generators and the closed itemsets that rules are made from."""

    trie: Trie
    #: Flags the nodes that may be antecedents. Each subset of such a generator is flagged too.
    generators: Flags
    closed: Counted
    #: Beside each item of `closed`, the count of its itemset without it.
    counts_without: Counts
    #: For each node, a bit for each of the 64 commonest items that it has a child for.
    common: Words

    @classmethod
    def of(cls, trie: Trie, generators: Flags, closed: Counted, counts_without: Counts) -> Families:
        common = cleared(len(trie.counts), np.uint64)
        _flag_common(trie.children, trie.last, common)
        return cls(trie, generators, closed, counts_without, common)


class _Scratch(NamedTuple):
    #: The nodes of generators inside the current closed itemset.
    inside: Ids
    #: Beside each, the fewest rows that it can have with any of the items still to come.
    least: Counts
    #: For each item of the closed itemset, the count of the others.
    without_item: Counts


def min_max_rules(families: Families, confidence: Ratio, reliable: bool, numbers: Counts) -> Iterator[tuple[Ids, int]]:
    """Batches of rules, each a row of a closed itemset and a generator's node, and how many others were dropped."""
    room, items, done = len(families.generators) + 1, families.trie.children[1], 0
    scratch = _Scratch(np.empty(room, np.int32), np.empty(room, np.int64), np.empty(items, np.int64))
    rules = np.empty((_BATCH + room, 2), np.int32)
    while done < len(numbers):
        done, size, dropped = _list_rules(families, confidence, reliable, numbers, done, scratch, rules)
        yield rules[:size].copy(), dropped


@kernel
def _flag_common(children: Counts, last: Ids, common: Words) -> None:
    lowest = children[1] - 1 - 64
    for node in range(len(common)):
        for extension in range(children[node], children[node + 1]):
            if last[extension] >= lowest:
                common[node] |= uint64(1) << uint64(last[extension] - lowest)


@kernel
def _list_rules(
    families: Families, confidence: Ratio, reliable: bool, numbers: Counts, done: int, scratch: _Scratch, rules: Ids
) -> tuple[int, int, int]:
    """Lists the rules of the closed itemsets `numbers`, from place `done`, while `rules` has room for every node.

    With `reliable`, `X ⇒ Y` is dropped when `X` less an item is as confident. Gives the next place, and how many rules
    were listed and dropped.
    """
    trie, size, dropped = families.trie, 0, 0
    first_pair = trie.children[1]
    while done < len(numbers) and size + len(scratch.inside) <= len(rules):
        number, done = numbers[done], done + 1
        count = families.closed.counts[number]
        for node in scratch.inside[: _antecedents(families, confidence, number, scratch)]:
            needless, own = False, trie.counts[uint64(node)]
            if reliable and node >= first_pair:
                for at in range(uint64(trie.offsets[uint64(node)]), uint64(trie.offsets[uint64(node + 1)])):
                    shorter = trie.counts[uint64(trie.links[at])]
                    needless |= product_reaches((scratch.without_item[uint64(trie.items[at])], own), (count, shorter))
            rules[uint64(size), 0], rules[uint64(size), 1] = number, node
            size, dropped = size + 1 - needless, dropped + needless
    return done, size, dropped


@inlined
def _antecedents(families: Families, confidence: Ratio, number: int, scratch: _Scratch) -> int:
    """Lists the generators that give a confident rule. Each item in turn extends those that were found before it.

    An antecedent without some item of the closed itemset is also in the rows that lack only that item. No row is such
    a row for two items, so they add up to a lower bound on the count of a generator and of all its extensions. Once
    that bound is too high for the confidence, the generator is dropped.
    """
    trie, (inside, least, without_item) = families.trie, scratch
    (offsets, items), count = families.closed.itemsets, families.closed.counts[number]
    found, inside[0], least[0] = 1, 0, count
    for at in range(offsets[number], offsets[number + 1]):
        without = without_item[uint64(items[at])] = families.counts_without[at]
        before, found = found, _extend(families, items[at], inside, least, found)
        if without > count:
            listed, found = found, 0
            for place in range(listed):
                rows = least[place] + (without - count) * (place < before)
                inside[uint64(found)], least[uint64(found)] = inside[place], rows
                found += product_reaches((count, confidence[1]), (rows, confidence[0]))
    listed, found = found, 0
    for node in inside[:listed]:
        inside[uint64(found)] = node
        found += product_reaches((count, confidence[1]), (trie.counts[uint64(node)], confidence[0])) & (node > 0)
    # The closed itemset may itself be a generator, and is then the last.
    newest = inside[max(0, found - 1)]
    return found - (
        found > 0 and trie.offsets[newest + 1] - trie.offsets[newest] == offsets[number + 1] - offsets[number]
    )


@inlined
def _extend(families: Families, item: int, inside: Ids, least: Counts, found: int) -> int:
    """Appends the generators that `item` makes of the nodes `inside[:found]`, and gives the new end."""
    children, bit = families.trie.children, item - (families.trie.children[1] - 1 - 64)
    for place in range(found):
        node = uint64(inside[place])
        if bit >= 0:
            # Dense data spends its time here, so a child is found by counting bits, with no search.
            later = families.common[node] >> uint64(bit)
            extension = (children[node + uint64(1)] - count_ones(later)) * np.int64(later & uint64(1))
        else:
            extension = max(0, child(children, families.trie.last, inside[place], item))
        inside[uint64(found)], least[uint64(found)] = extension, least[place]
        found += families.generators[uint64(extension)]
    return found
