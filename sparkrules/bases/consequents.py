"""The consequents of min-max rules: what is left of each closed itemset, with equal ones numbered alike."""

import numpy as np
from numpy import uint64

from sparkrules.core.arrays import Ids, Lists, equal_cuts, offsets_of
from sparkrules.core.jit import kernel
from sparkrules.core.lookup import distinct
from sparkrules.core.run import Run

#: Rules are numbered in runs of this many, whose tables stay in the cache, and the runs' few consequents after that.
_RUN = 1 << 16


def distinct_differences(closed: Lists, numbers: Ids, trie: Lists, nodes: Ids, run: Run) -> tuple[Lists, Ids]:
    """Each numbered closed itemset less the node beside it: the different lists, and each one's place among them."""
    closed_lengths, node_lengths = closed.lengths, trie.lengths

    def number(cut: tuple[int, int]) -> tuple[Lists, Ids]:
        own_numbers, own_nodes = numbers[slice(*cut)], nodes[slice(*cut)]
        offsets = offsets_of(closed_lengths.take(own_numbers) - node_lengths.take(own_nodes))
        items = np.empty(offsets[-1] + 1, np.int32)
        _subtract(closed, own_numbers, trie, own_nodes, items)
        return distinct(Lists(offsets, items[:-1]))

    runs = run.map(number, equal_cuts(len(nodes), 1 + len(nodes) // _RUN) or [(0, 0)])
    different, places = distinct(Lists.concatenate([lists for lists, _ in runs]))
    firsts = offsets_of([lists.size for lists, _ in runs])
    return different, np.concatenate([places[first:].take(own) for first, (_, own) in zip(firsts, runs, strict=False)])


@kernel
def _subtract(closed: Lists, numbers: Ids, trie: Lists, nodes: Ids, result: Ids) -> None:
    """Writes the differences end to end. To spare a branch, an item that goes is written too, and then overwritten."""
    (offsets, items), size = closed, 0
    for rule in range(len(numbers)):
        number, node = uint64(numbers[rule]), uint64(nodes[rule])
        skipped, last = trie.offsets[node], trie.offsets[node + uint64(1)] - 1
        for at in range(uint64(offsets[number]), uint64(offsets[number + uint64(1)])):
            taken = trie.values[uint64(min(skipped, last))] == items[at]
            result[uint64(size)] = items[at]
            size, skipped = size + 1 - taken, skipped + taken
