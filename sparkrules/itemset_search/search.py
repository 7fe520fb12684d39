"""What all searches for itemsets share: the limits on an itemset, and the level-wise loop."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np

from sparkrules.core.arrays import Counts, Flags, lineages_of, related
from sparkrules.core.run import Run
from sparkrules.counting.engine import Pairs
from sparkrules.itemset_search.frequent_items import FrequentItems
from sparkrules.lattice.join import Joined, grow, join, join_pairs
from sparkrules.lattice.level import Level
from sparkrules.lattice.lookahead import Lookahead

#: Under a short length limit, a large share of the itemsets are at the limit. All of those are closed and maximal, so
#: skipping the shorter ones costs more than it saves. In dense data it pays sooner.
_SHORT_LIMIT, _SHORT_IF_DENSE = 10, 7
#: In dense data, a frequent pair has over this share of the rows of its rarer item.
_DENSE = 0.3
#: Given a level, some of its counted candidates and flags on the frequent ones, unflags those that a search skips.
Thinning = Callable[[Level, Joined, Counts, Flags], None]


class Search:
    """Says which itemsets are frequent, and records the work of finding them."""

    def __init__(
        self, items: FrequentItems, run: Run, max_length: int | None = None, *, same_level: bool = False
    ) -> None:
        self.items, self.run, self.same_level = items, run, same_level
        self.max_length = max_length or items.size + 1
        #: The lowest minimum of any taxonomy level. A caller may raise it between two levels of the search.
        self.min_count = int(items.minimums.min(initial=items.engine.rows + 1))
        #: How many itemsets were counted, and whether the length limit hid any.
        self.counted, self.cut_short = items.size, False

    @cached_property
    def pairs(self) -> Pairs:
        """The frequent pairs. What a taxonomy forbids in a pair, no superset can reach."""
        items, pairs = self.items, self.items.engine.pairs(self.min_count)
        if not items.space.taxonomy:
            return pairs
        self.run.budget.require(48 * len(pairs.counts), "Listing the pairs")
        first, second = pairs.partners.owners(), pairs.partners.values
        allowed = ~related(lineages_of(items.parents), first, second)
        allowed &= pairs.counts >= items.minimums[np.where(items.levels[first] > items.levels[second], first, second)]
        if self.same_level:
            allowed &= items.levels[first] == items.levels[second]
        return Pairs(pairs.partners.keep(allowed), pairs.counts[allowed])

    @cached_property
    def is_dense(self) -> bool:
        partners, counts = self.pairs
        return bool(counts.sum() > _DENSE * (self.items.counts @ partners.lengths))

    @property
    def has_short_limit(self) -> bool:
        return self.max_length <= min(_SHORT_LIMIT, self.items.size)

    @cached_property
    def related(self) -> Flags:
        """The items that an ancestor or a descendant can keep out of an itemset."""
        parents = self.items.parents
        return ((parents >= 0) | np.isin(np.arange(len(parents)), parents)) & (not self.same_level)

    @cached_property
    def skippable(self) -> Flags:
        """The items that a search may leave out where they are perfect extensions, and add back later.

        Such an item changes no count. But it makes new subsets, whose deepest item is at its level or below. If one of
        those levels has more than the lowest minimum, a subset may miss it.
        """
        levels, minimums = self.items.levels, self.items.minimums
        strict = levels[minimums > minimums.min(initial=self.items.engine.rows)].max(initial=0)
        pays = not self.has_short_limit or (self.max_length > _SHORT_IF_DENSE and self.is_dense)
        return ((levels > strict) | self.same_level) & pays

    @cached_property
    def _minimums_differ(self) -> bool:
        return len(np.unique(self.items.minimums)) > 1

    def levels(self, thin: Thinning | None = None, *, subsets: bool = True) -> Iterator[Level]:
        """The frequent itemsets, less those that `thin` drops and their extensions, from single items up.

        With `subsets` this is Apriori (Agrawal and Srikant 1994), which counts a candidate only if all its subsets were
        kept. Without, it is Eclat's join of siblings (Zaki 2000), which cannot honour a taxonomy.
        """
        items, run = self.items, self.run
        lookahead = Lookahead(items.engine, run, self.max_length, subsets=subsets)
        level = Level.of_items(np.arange(items.size, dtype=np.int32), items.counts)
        run.end_level(1, counted=level.size, kept=level.size)
        yield level
        while level.size > 1 and level.length < self.max_length:
            counted, grown, purpose = self.counted, [], f"Keeping the itemsets of {level.length + 1} items"
            for parts, counts, done in self._rounds(level, lookahead, subsets):
                self.counted += sum(map(len, counts))
                part = grow(level, parts, counts, self.min_count, run, partial(thin, level) if thin else None)
                grown.append(part.keep(self._meets_own_minimum(part)) if self._minimums_differ else part)
                # Joining the parts into one level holds them twice.
                held = sum(each.nbytes for each in grown)
                run.budget.require(held if len(grown) > 1 else 0, purpose)
                run.budget.foresee(2 * held, done, purpose)
                run.progress(f"Level {level.length + 1}", int(1000 * done), 1000)
            if not sum(part.size for part in grown):
                return
            level = self.narrow(Level.concatenate(grown))
            del grown, part, parts, counts
            lookahead.advance(level)
            run.end_level(level.length, counted=self.counted - counted, kept=level.size)
            yield level
        self.cut_short |= level.length == self.max_length and bool((np.diff(level.links[:, -1]) == 0).any())

    def narrow(self, level: Level) -> Level:
        """The chance for a subclass to raise `min_count`, and to thin the newest level to match."""
        return level

    def _rounds(
        self, level: Level, lookahead: Lookahead, subsets: bool
    ) -> Iterator[tuple[list[Joined], list[Counts], float]]:
        """The candidates that extend a level, with their counts and the share of the level that is done."""
        if level.length == 1:
            joined, counts = join_pairs(level, self.pairs, subsets=subsets)
            yield [joined], [counts], 1.0
            return
        for number, (parts, done) in enumerate(join(level, self.run, subsets=subsets)):
            if any(part.candidates.size for part in parts):
                yield parts, lookahead.count(level, parts, complete=number == 0 and done == 1), done

    def _meets_own_minimum(self, level: Level) -> Flags:
        """An itemset needs the minimum count of its deepest item."""
        deepest = level.items[np.arange(level.size), self.items.levels[level.items].argmax(axis=1)]
        return level.counts >= self.items.minimums[deepest]
