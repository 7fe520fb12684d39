"""The min-max rules of some closed itemsets, less those that one needless item shows to be unreliable."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.arrays import Counts, Flags, Ids, Words
from sparkrules.bases.closing import Counted
from sparkrules.compiling import helper, kernel
from sparkrules.intrinsics import count_ones, product_reaches
from sparkrules.lattice.trie import Trie, child
from sparkrules.measures.scores import Ratio

_BATCH = 1 << 16


class Families(NamedTuple):
    #: Holds every generator, and flags them.
    trie: Trie
    generators: Flags
    closed: Counted
    #: Beside each item of `closed`, the count without it, or 0 if that is the same. Empty keeps every rule.
    rests: Counts
    #: For each node, a bit for each of the 64 commonest items that it has a child for.
    common: Words

    @classmethod
    def of(cls, trie: Trie, generators: Flags, closed: Counted, rests: Counts) -> "Families":
        common = np.zeros(len(trie.counts), np.uint64)
        _flag_common(trie.children, trie.last, common)
        return cls(trie, generators, closed, rests, common)


def min_max_rules(families: Families, confidence: Ratio, wholes: Counts) -> Iterator[tuple[Ids, int]]:
    """Batches of rules, each a row of a closed itemset and a generator's node, and how many others were dropped."""
    trie, generators, (closed, counts), rests, common = families
    inside, rest_of, done = np.empty(len(trie.counts) + 1, np.int32), np.empty(trie.children[1], np.int64), 0
    rules = np.empty((_BATCH + len(inside), 2), np.int32)
    while done < len(wholes):
        done, size, dropped = _list_rules(
            trie, generators, common, *closed, counts, rests, confidence, wholes, done, inside, rest_of, rules
        )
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
    trie: Trie,
    generators: Flags,
    common: Words,
    offsets: Counts,
    items: Ids,
    counts: Counts,
    rests: Counts,
    confidence: Ratio,
    wholes: Counts,
    done: int,
    inside: Ids,
    rest_of: Counts,
    rules: Ids,
) -> tuple[int, int, int]:
    """Goes on while `rules` has room for every node. `X ⇒ Y` is dropped when `X` less an item is as confident."""
    size = dropped = 0
    first_pair = trie.children[1]
    while done < len(wholes) and size + len(inside) <= len(rules):
        whole = wholes[done]
        count, itemset, done = counts[whole], items[offsets[whole] : offsets[whole + 1]], done + 1
        found = _generators_inside(trie, generators, common, itemset, inside)
        newest = inside[found - 1]
        found -= trie.offsets[newest + 1] - trie.offsets[newest] == len(itemset)
        confident = 0
        for place in range(1, found):
            node = inside[uint64(confident)] = inside[uint64(place)]
            confident += product_reaches((count, confidence[1]), (trie.counts[uint64(node)], confidence[0]))
        for position in range(len(itemset) if len(rests) else 0):
            rest_of[uint64(itemset[position])] = rests[offsets[whole] + position]
        for node in inside[:confident]:
            needless, own = False, trie.counts[uint64(node)]
            if len(rests) and node >= first_pair:
                for at in range(uint64(trie.offsets[uint64(node)]), uint64(trie.offsets[uint64(node + 1)])):
                    shorter = trie.counts[uint64(trie.links[at])]
                    needless |= product_reaches((rest_of[uint64(trie.items[at])], own), (count, shorter))
            rules[uint64(size), 0], rules[uint64(size), 1] = whole, node
            size, dropped = size + 1 - needless, dropped + needless
    return done, size, dropped


@helper
def _generators_inside(trie: Trie, generators: Flags, common: Words, itemset: Ids, inside: Ids) -> int:
    """Lists their nodes, after the empty itemset's. Each item in turn extends all that were found before it."""
    lowest, found, inside[0] = trie.children[1] - 1 - 64, 1, 0
    for item in itemset:
        if item >= lowest:
            # Dense data spends its time here, so a child is found by counting bits, with no branch.
            for node in inside[:found]:
                later = common[uint64(node)] >> uint64(item - lowest)
                extension = (trie.children[uint64(node + 1)] - count_ones(later)) * np.int64(later & uint64(1))
                inside[uint64(found)] = extension
                found += generators[uint64(extension)]
        else:
            for node in inside[:found]:
                extension = inside[uint64(found)] = max(0, child(trie.children, trie.last, node, item))
                found += generators[uint64(extension)]
    return found
