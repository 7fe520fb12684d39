"""Closed itemsets by LCM (Uno and others 2004), which never lists a generator.

A basis needs the generators, and a taxonomy or a length limit needs their closures, so those use `closed.py`.
"""

import numpy as np

from sparkrules.itemset_search.depth_first import DepthFirst
from sparkrules.itemset_search.nodes import BRANCH, DROP, LOOK_AHEAD, Nodes, Sifted
from sparkrules.itemset_search.search import Search

#: So few rows often share further items by chance.
_FEW_ROWS = 24
#: Up to this many rows of a pair, counting is cheap.
_CHEAP_ROWS = 8192


def suits_lcm(search: Search) -> bool:
    """LCM spends less on each itemset, but also counts the excluded items.

    That pays where closures are common: if most pairs are in few rows, or if counting is cheap and one pair in fifty
    has all the rows of its rarer item.
    """
    if search.related.any() or not search.skippable.all() or search.max_length <= search.items.size:
        return False
    partners, counts = search.pairs
    if 2 * np.count_nonzero(counts <= _FEW_ROWS) >= len(counts):
        return len(counts) > 0
    return bool((counts == search.items.counts[partners.owners()]).mean() >= 0.02 and counts.mean() <= _CHEAP_ROWS)


class LCM(DepthFirst):
    def _settle(self, nodes: Nodes, sifted: Sifted) -> None:
        self._report(nodes, sifted, np.flatnonzero(sifted.fates != DROP), with_tails=False)
        sifted.fates[sifted.fates == LOOK_AHEAD] = BRANCH
