"""The min-max rules of some closed itemsets, less those that one needless item shows to be unreliable."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.arrays import Counts, Flags, Ids, Words
from sparkrules.bases.closing import Counted
from sparkrules.compiling import inlined, kernel
from sparkrules.intrinsics import count_ones, product_reaches
from sparkrules.lattice.trie import Trie, child
from sparkrules.measures.scores import Ratio

_BATCH = 1 << 16


class Families(NamedTuple):
    #: Holds every generator, and flags them.
    trie: Trie
    generators: Flags
    closed: Counted
    #: Beside each item of `closed`, the count without it, or 0 if that is the same.
    rests: Counts
    #: For each node, a bit for each of the 64 commonest items that it has a child for.
    common: Words

    @classmethod
    def of(cls, trie: Trie, generators: Flags, closed: Counted, rests: Counts) -> "Families":
        common = np.zeros(len(trie.counts), np.uint64)
        _flag_common(trie.children, trie.last, common)
        return cls(trie, generators, closed, rests, common)


def min_max_rules(families: Families, confidence: Ratio, reliable: bool, wholes: Counts) -> Iterator[tuple[Ids, int]]:
    """Batches of rules, each a row of a closed itemset and a generator's node, and how many others were dropped."""
    trie, generators, (closed, counts), rests, common = families
    inside, rest_of, done = np.empty(len(trie.counts) + 1, np.int32), np.empty(trie.children[1], np.int64), 0
    rules = np.empty((_BATCH + len(inside), 2), np.int32)
    while done < len(wholes):
        done, size, dropped = _list_rules(
            trie, generators, common, *closed, counts, rests, confidence, reliable, wholes, done, inside, rest_of, rules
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
    reliable: bool,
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
        first, found, inside[0], confident = 0, 1, 0, 0
        for position, item in enumerate(itemset):
            rest = rest_of[uint64(item)] = rests[offsets[whole] + position]
            before, found = found, _extend(trie, generators, common, item, inside, first, found)
            # An antecedent that lacks the item has at least the rows of the rest, which may be too many.
            if not product_reaches((count, confidence[1]), (rest, confidence[0])):
                first = before
        newest = inside[found - 1]
        found -= trie.offsets[newest + 1] - trie.offsets[newest] == len(itemset)
        for place in range(max(1, first), found):
            node = inside[uint64(confident)] = inside[uint64(place)]
            confident += product_reaches((count, confidence[1]), (trie.counts[uint64(node)], confidence[0]))
        for node in inside[:confident]:
            needless, own = False, trie.counts[uint64(node)]
            if reliable and node >= first_pair:
                for at in range(uint64(trie.offsets[uint64(node)]), uint64(trie.offsets[uint64(node + 1)])):
                    shorter = trie.counts[uint64(trie.links[at])]
                    needless |= product_reaches((rest_of[uint64(trie.items[at])], own), (count, shorter))
            rules[uint64(size), 0], rules[uint64(size), 1] = whole, node
            size, dropped = size + 1 - needless, dropped + needless
    return done, size, dropped


@inlined
def _extend(trie: Trie, generators: Flags, common: Words, item: int, inside: Ids, first: int, found: int) -> int:
    """Appends the generators that `item` makes of the nodes `inside[first:found]`, and gives the new end."""
    bit = item - (trie.children[1] - 1 - 64)
    if bit >= 0:
        # Dense data spends its time here, so a child is found by counting bits, with no branch.
        for node in inside[first:found]:
            later = common[uint64(node)] >> uint64(bit)
            extension = (trie.children[uint64(node + 1)] - count_ones(later)) * np.int64(later & uint64(1))
            inside[uint64(found)] = extension
            found += generators[uint64(extension)]
    else:
        for node in inside[first:found]:
            extension = inside[uint64(found)] = max(0, child(trie.children, trie.last, node, item))
            found += generators[uint64(extension)]
    return found
