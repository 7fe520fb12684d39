"""Maximal itemsets by Max-Miner (Bayardo 1998), on the depth-first search.

An itemset with no tail left is maximal exactly when no excluded item is left either. Max-Miner adds one shortcut: if a
head is frequent with its whole tail, that union is the only itemset below that can be maximal.
"""

import numpy as np

from sparkrules.core.arrays import Counts, Lists
from sparkrules.core.jit import kernel
from sparkrules.counting.embedded import EmbeddedEngine
from sparkrules.counting.engine import Candidates, Recoding
from sparkrules.counting.itemsets import count_lists
from sparkrules.itemset_search.closed import closed_itemsets
from sparkrules.itemset_search.counted import Counted
from sparkrules.itemset_search.depth_first import DepthFirst
from sparkrules.itemset_search.generators import masked_generators
from sparkrules.itemset_search.neighbours import flag_maximal, flagged
from sparkrules.itemset_search.nodes import BRANCH, DROP, LOOK_AHEAD, REPORT, Nodes, Sifted
from sparkrules.itemset_search.search import Search
from sparkrules.lattice.level import lengths_of


def maximal_itemsets(search: Search) -> Counted:
    """The items of each come in no order."""
    return _MaxMiner(search).find() if _suits_max_miner(search) else _among_closed(search)


def _suits_max_miner(search: Search) -> bool:
    """It cannot hold subsets to their own minimums. Its shortcuts wait until a length limit is out of reach, and in
    sparse data they seldom get past a taxonomy.
    """
    if not search.items.size or search.has_short_limit or not search.skippable.all():
        return False
    return bool(search.related.mean() < 0.5 or search.is_dense)


def _among_closed(search: Search) -> Counted:
    """A closed itemset is maximal unless another holds it. If that one is a generator, the levels show it."""
    searched, items = masked_generators(search), search.items.size
    unextended = flag_maximal(searched.levels)
    if searched.exhaustive:
        return flagged(searched.levels, unextended, search.run.budget)
    found = closed_itemsets(search, searched)
    generators, lengths = found.generators[found.closed], found.closures.itemsets.lengths[found.closed]
    longer = lengths > lengths_of(searched.levels)[generators]
    maximal = longer | np.concatenate(unextended)[generators]
    doubtful, closed = maximal & (lengths < search.max_length), found.closures.itemsets
    # With the longer ones as rows, counting tells how many of them hold each.
    recoding = Recoding.choosing(np.arange(items, dtype=np.int32), items)
    engine = EmbeddedEngine(closed.take(found.closed[longer]), recoding, search.run)
    holders = count_lists(engine, closed.take(found.closed[doubtful]), engine.item_counts())
    maximal[doubtful] = holders == longer[doubtful]
    return found.closures.take(found.closed[maximal])


class _MaxMiner(DepthFirst):
    def _settle(self, nodes: Nodes, sifted: Sifted) -> None:
        self._look_ahead(nodes, sifted)
        self._report(nodes, sifted, np.flatnonzero(sifted.fates == REPORT), with_tails=True)

    def _look_ahead(self, nodes: Nodes, sifted: Sifted) -> None:
        """Counts heads with their whole tails, alone and with each excluded item, and settles the frequent ones."""
        asked = np.flatnonzero(sifted.fates == LOOK_AHEAD)
        if not len(asked):
            return
        # The prefixes of a batch have one length, so tails are padded to a power of two.
        widths = 1 << np.frexp(sifted.tail[asked] - 1)[1]
        batches = [(asked[widths == width], int(width)) for width in np.unique(widths)]
        questions = []
        for chosen, width in batches:
            prefixes = np.empty((len(chosen), nodes.heads.shape[1] + width), np.int32)
            questions.append(Candidates(prefixes, Lists.with_lengths(1 + sifted.excluded[chosen])))
            _ask_unions(nodes, sifted, chosen, questions[-1])
        answers = self.search.items.engine.count(questions)
        for (chosen, _), question, counts in zip(batches, questions, answers, strict=True):
            self.counted[nodes.heads.shape[1] + 1] += question.size
            _settle_unions(nodes, sifted, chosen, question.extensions.offsets, counts, self.limits.minimums)


@kernel
def _ask_unions(nodes: Nodes, sifted: Sifted, chosen: Counts, question: Candidates) -> None:
    """A prefix is a head and its tail, padded with repeats. Its first extension, a repeat too, counts it alone."""
    prefixes, (offsets, extensions), _ = question
    items, depth = nodes.others.values, nodes.heads.shape[1]
    for row, node in enumerate(chosen):
        first, excluded = nodes.others.offsets[node], sifted.excluded[node]
        for position in range(depth):
            prefixes[row, position] = nodes.heads[node, position]
        for position in range(prefixes.shape[1] - depth):
            prefixes[row, depth + position] = items[first + excluded + min(position, sifted.tail[node] - 1)]
        extensions[offsets[row]] = prefixes[row, 0]
        for position in range(excluded):
            extensions[offsets[row] + 1 + position] = items[first + position]


@kernel
def _settle_unions(
    nodes: Nodes, sifted: Sifted, chosen: Counts, offsets: Counts, answers: Counts, minimums: Counts
) -> None:
    """A frequent union is a result, unless an excluded item extends it. An infrequent one must be searched."""
    for row, node in enumerate(chosen):
        minimum, count, extended = minimums[nodes.heads[node, 0]], answers[offsets[row]], False
        if count < minimum:
            sifted.fates[node] = BRANCH
            continue
        for at in range(offsets[row] + 1, offsets[row + 1]):
            extended |= answers[at] >= minimum
        sifted.fates[node], nodes.counts[node] = DROP if extended else REPORT, count
