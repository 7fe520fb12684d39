"""All levels of a search as one tree, in which both subsets and supersets can be reached."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparkrules.core.arrays import Counts, Ids, Lists, as_counts, as_ids, offsets_of
from sparkrules.core.budget import Budget
from sparkrules.core.jit import inlined
from sparkrules.lattice.level import Level, seek


class Trie(NamedTuple):
    """Node 0 is the empty itemset, and node `1 + i` is item `i`. The levels follow in order."""

    offsets: Counts
    items: Ids
    #: Beside each item of a node, the node without that item.
    links: Ids
    counts: Counts
    #: Each node's last item.
    last: Ids
    #: The nodes `children[n] … children[n + 1]` extend node `n` by one later item.
    children: Counts

    @classmethod
    def of(cls, levels: Sequence[Level], rows: int, budget: Budget) -> Trie:
        budget.require(2 * sum(level.nbytes for level in levels), "Indexing the itemsets")
        firsts = offsets_of([1, *(level.size for level in levels)]).astype(np.int32)
        links = [level.links + first for level, first in zip(levels, firsts, strict=False)]
        prefixes = np.concatenate([level_links[:, -1] for level_links in links])
        offsets, items = Lists.concatenate(
            [Lists.from_lists([[]]), *(Lists.from_matrix(level.items) for level in levels)]
        )
        return cls(
            offsets,
            items,
            np.concatenate([level_links.reshape(-1) for level_links in links]),
            np.concatenate([as_counts([rows]), *(level.counts for level in levels)]),
            np.concatenate([as_ids([-1]), *(level.items[:, -1] for level in levels)]),
            1 + offsets_of(np.bincount(prefixes, minlength=firsts[-1])),
        )

    @property
    def itemsets(self) -> Lists:
        return Lists(self.offsets, self.items)

    @property
    def longest(self) -> int:
        return int(self.offsets[-1] - self.offsets[-2])


@inlined
def child(children: Counts, last: Ids, node: int, item: int) -> int:
    """The node with one more, later item, or −1."""
    if node == 0:
        return 1 + item
    end = children[node + 1]
    at = seek(last, children[node], end, item)
    return at if at < end and last[at] == item else -1
