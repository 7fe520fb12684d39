"""The tests of `strict`: does a cause raise an effect among some rows, within strata?

Mining, pruning, `score`, `explain` and `compare` all ask through a `Tester`. Every table is a sum and difference of the
counts of plain itemsets, so an engine needs to know nothing of absences or of rows that are left out.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from sparkrules.core.arrays import (
    Counts,
    Flags,
    Floats,
    Ids,
    Lists,
    as_ids,
    equal_cuts,
    even_cuts,
    offsets_of,
)
from sparkrules.core.jit import helper, kernel
from sparkrules.core.lookup import distinct
from sparkrules.core.run import Run
from sparkrules.counting.engine import Engine, Recoding, StratumCounts, outside
from sparkrules.counting.itemsets import count_lists, rarest_first
from sparkrules.data.dataset import Dataset
from sparkrules.data.item_space import ItemSpace
from sparkrules.lattice.unions import unions
from sparkrules.measures.scores import fisher_scores
from sparkrules.measures.stratified import stratified_scores, stratum_moments
from sparkrules.significance.strict.adjustment import Adjustment

#: The most counts by stratum to hold at once, and what one costs with its copies.
_ENTRIES, _ENTRY_BYTES = 1 << 23, 64
#: The margins of a test's table.
_ROWS, _CAUSE, _EFFECT = range(3)


def empty_lists(size: int) -> Lists:
    return Lists.of(np.zeros(size + 1), [])


def single_items(items: np.ndarray) -> Lists:
    return Lists.of(np.arange(len(items) + 1), items)


class Tests(NamedTuple):
    """Test `i` is over the rows that hold all of `among[i]`, but not all of `unless[i]` if that has an item."""

    among: Lists
    unless: Lists
    cause: Lists
    effect: Lists
    #: Whether the cause, or the effect, is the absence of its item.
    cause_negated: Flags
    effect_negated: Flags
    #: The item or group that the sizes leave out, as it must for the test to be exact on shuffled baskets (Holland and
    #: Thayer 1988). It is the cause, or all the rows hold it.
    left_out: Ids

    @property
    def size(self) -> int:
        return len(self.left_out)

    def take(self, chosen: np.ndarray) -> Tests:
        return Tests._make(column.take(chosen) for column in self)


class Tables(NamedTuple):
    rows: Counts
    cause: Counts
    effect: Counts
    both: Counts

    def take(self, chosen: np.ndarray) -> Tables:
        return Tables._make(column[chosen] for column in self)

    @property
    def expected(self) -> Floats:
        return self.cause / np.maximum(self.rows, 1) * self.effect


class Outcomes(NamedTuple):
    #: Fisher's ln p, and the worse of that and the bound by strata.
    fisher: Floats
    scores: Floats
    expected: Floats


class RuleTests(NamedTuple):
    """What some rules' tests showed."""

    #: The table of each rule, and of each of its items' tests.
    tables: Tables
    item_tables: Tables
    items: Outcomes
    #: For each rule: its weakest test, by Fisher's ln p alone and with the strata, and the largest expected count.
    weakest: Outcomes


class Tester:
    def __init__(
        self, dataset: Dataset, engine: Engine, recoding: Recoding, counts: Counts, adjustment: Adjustment, run: Run
    ) -> None:
        """`engine` sees the data through `recoding`, and `counts` are those of its items."""
        self.engine, self.adjustment, self._counts, self._run = engine, adjustment, counts, run
        self._strata = dataset.strata_count * (adjustment.size_rule.width if adjustment.size_rule else 1)
        if size_rule := adjustment.size_rule:
            bundle_sizes = np.bincount(size_rule.bundles + 1)[size_rule.bundles + 1]
            weights = bundle_sizes[recoding.targets.owners()]
            #: Whether leaving an item out makes each of its rows smaller by just one, which needs no look at the rows.
            self._alone = np.bincount(recoding.targets.values, weights, recoding.items) <= 1

    @classmethod
    def for_items(
        cls, dataset: Dataset, space: ItemSpace, items: Ids, adjustment: Adjustment, run: Run
    ) -> tuple[Tester, Ids]:
        """A tester that knows only these items of the space, and the id there of each item of the space."""
        recoding, counts = space.recoding(dataset.vocabulary), space.counts(dataset, run)
        used = rarest_first(as_ids(np.flatnonzero(np.bincount(items, minlength=len(space)))), counts)
        places = np.full(len(space), -1, np.int32)
        places[used] = np.arange(len(used))
        recoding = recoding.then_choosing(used)
        return cls(dataset, dataset.engine(recoding, run), recoding, counts[used], adjustment, run), places

    def count(self, itemsets: Lists) -> Counts:
        different, places = distinct(itemsets)
        return count_lists(self.engine, different, self._counts)[places]

    def tables(self, tests: Tests) -> Tables:
        with_cause = unions(tests.among, tests.cause)
        sets = [tests.among, with_cause, unions(tests.among, tests.effect), unions(with_cause, tests.effect)]
        narrowed = np.flatnonzero(tests.unless.lengths)
        left_out = [unions(each.take(narrowed), tests.unless.take(narrowed)) for each in sets]
        answers = self.count(Lists.concatenate([*sets, *left_out]))
        counts = answers[: 4 * tests.size].reshape(4, -1)
        counts[:, narrowed] -= answers[4 * tests.size :].reshape(4, -1)
        rows, cause, effect, both = counts
        effect, both = np.where(tests.effect_negated, [rows - effect, cause - both], [effect, both])
        cause, both = np.where(tests.cause_negated, [rows - cause, effect - both], [cause, both])
        return Tables(rows, cause, effect, both)

    def run(self, tests: Tests) -> Outcomes:
        tables = self.tables(tests)
        return self._with_strata(tests, tables, fisher_scores(*tables), np.arange(tests.size))

    def test_rules(
        self,
        antecedents: Lists,
        consequents: Lists,
        negated: Flags,
        unless: Lists | None = None,
        *,
        limits: Floats | float = np.inf,
        known: tuple[Tables, Tables] | None = None,
    ) -> RuleTests:
        """Tests each rule as a whole, and each of its items among the rows of the others.

        A rule that Fisher's tests already put above its limit gets no tests by strata. `known` has the tables of the
        rules and of their items, if the caller has counted them.
        """
        rules, owners, items = antecedents.size, antecedents.owners(), antecedents.values
        unless, others = empty_lists(rules) if unless is None else unless, antecedents.take(owners)
        among = others.keep(others.values != items[others.owners()])
        never = np.zeros(len(items), np.bool_)
        tests = Tests(
            among, unless.take(owners), single_items(items), consequents.take(owners), never, negated[owners], items
        )
        if known is None:
            wholes = Tests(empty_lists(rules), unless, antecedents, consequents, never[:rules], negated, items[:rules])
            counted = self.tables(Tests._make(map(_joined, wholes, tests, strict=True)))
            known = counted.take(np.arange(rules)), counted.take(rules + np.arange(tests.size))
        tables, item_tables = known
        item_fisher = self._fisher(item_tables)
        fisher = _worst(item_fisher, antecedents)
        longer = np.flatnonzero(antecedents.lengths > 1)  # The test of a lone item is that of its rule.
        fisher[longer] = np.maximum(fisher[longer], self._fisher(tables.take(longer)))
        outcomes = self._with_strata(tests, item_tables, item_fisher, np.flatnonzero((fisher <= limits)[owners]))
        scores = np.maximum(fisher, _worst(outcomes.scores, antecedents))
        return RuleTests(
            tables, item_tables, outcomes, Outcomes(fisher, scores, _worst(outcomes.expected, antecedents))
        )

    def _fisher(self, tables: Tables) -> Floats:
        cuts = equal_cuts(len(tables.rows), self._run.parts(len(tables.rows), 5000))
        parts = self._run.map(lambda cut: fisher_scores(*(column[slice(*cut)] for column in tables)), cuts)
        return np.concatenate([np.empty(0), *parts])

    def _with_strata(self, tests: Tests, tables: Tables, fisher: Floats, chosen: Counts) -> Outcomes:
        """Only the chosen tests are cut into strata."""
        outcomes = Outcomes(fisher, fisher.copy(), tables.expected)
        if not self.adjustment.stratified:
            return outcomes
        # Most entries belong to the itemset with both sides. The tests of lone items share their margins.
        joint = np.where(tests.effect_negated, tables.cause - tables.both, tables.both)
        entries = np.minimum(np.where(tests.among.lengths + tests.unless.lengths, tables.rows, joint), self._strata)
        work = offsets_of(entries[chosen] + 4)
        room = min(_ENTRIES, self._run.budget.limit // (4 * _ENTRY_BYTES))
        for start, stop in even_cuts(work, 1 + int(work[-1]) // room):
            part = chosen[start:stop]
            self._run.budget.require(_ENTRY_BYTES * (work[stop] - work[start]), "Testing rules within strata")
            expected, variance = self._moments(tests.take(part))
            bounds = stratified_scores(tables.cause[part], tables.both[part], expected, variance)
            outcomes.scores[part], outcomes.expected[part] = np.maximum(fisher[part], bounds), expected
        return outcomes

    def _moments(self, tests: Tests) -> tuple[Floats, Floats]:
        """The expected count of each test and its variance, summed over its strata.

        The strata by the size outside an item are those by the whole size, but for the rows that hold the item. These
        are taken away, and added back at their smaller size.
        """
        size_rule, everyone = self.adjustment.size_rule, np.arange(tests.size)
        narrowed = np.flatnonzero(tests.unless.lengths)
        margins = tests.among, unions(tests.among, tests.cause), unions(tests.among, tests.effect)
        asked = np.full((tests.size, 3, 2, 3), -1, np.int32)
        sets: list[Lists] = []

        def ask(itemsets: Lists, chosen: Counts, margin: int, side: int, term: int) -> None:
            asked[chosen, margin, side, term] = sum(each.size for each in sets) + np.arange(len(chosen))
            sets.append(itemsets)

        for margin, itemsets in enumerate(margins):
            both_sides = (everyone, itemsets), (narrowed, unions(itemsets.take(narrowed), tests.unless.take(narrowed)))
            for side, (chosen, own) in enumerate(both_sides):
                ask(own, chosen, margin, side, _ALL)
                if size_rule:
                    left_out = tests.left_out[chosen]
                    ask(unions(own, single_items(left_out)), chosen, margin, side, _HOLDERS)
                    shared = np.flatnonzero(~self._alone[left_out])
                    marks = single_items(outside(left_out[shared]))
                    ask(unions(own.take(shared), marks), chosen[shared], margin, side, _MOVED)
        different, places = distinct(Lists.concatenate(sets))
        counts = self.engine.count_by_stratum(different, size_rule)
        asked = np.append(places, np.int32(-1))[asked]
        moments, longest = np.empty((2, tests.size)), int(np.diff(counts.offsets).max())

        def add_up(cut: tuple[int, int]) -> None:
            part, scratch = slice(*cut), np.empty((4, longest), np.int64)
            negated = tests.cause_negated[part], tests.effect_negated[part]
            _add_moments(counts, asked[part], *negated, scratch, moments[0, part], moments[1, part])

        self._run.map(add_up, equal_cuts(tests.size, self._run.parts(tests.size, 500)))
        return moments[0], moments[1]


#: The terms of a margin: its rows by the whole size, those that hold the left-out item, and those by the smaller size.
_ALL, _HOLDERS, _MOVED = range(3)


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, Lists):
        return Lists.concatenate([first, second])
    return np.concatenate([first, second])


def _worst(values: Floats, antecedents: Lists) -> Floats:
    """The largest of the values of each rule's items."""
    return np.maximum.reduceat(values, antecedents.offsets[:-1]) if antecedents.size else np.empty(0)


@kernel
def _add_moments(
    counts: StratumCounts,
    asked: Ids,
    cause_negated: Flags,
    effect_negated: Flags,
    scratch: Counts,
    expected: Floats,
    variance: Floats,
) -> None:
    """Fills `expected` and `variance` for each test.

    `asked[test, margin, side, term]` is an itemset of `counts`, or −1. Side 1 has the rows that `unless` takes away.
    Holders with no moved term move down by one. `scratch` has a row for each margin, and one for their strata.
    """
    for test in range(len(expected)):
        # Only strata with a row of the cause add anything. All such rows hold the left-out item, so all of them move.
        terms = asked[test, _ROWS if cause_negated[test] else _CAUSE, 0]
        leading, shift = _moved_term(terms) if terms[_HOLDERS] >= 0 else (terms[_ALL], 0)
        size = counts.offsets[leading + 1] - counts.offsets[leading]
        strata = scratch[3, :size]
        for place in range(size):
            strata[place] = counts.strata[counts.offsets[leading] + place] - shift
            scratch[_ROWS, place] = scratch[_CAUSE, place] = scratch[_EFFECT, place] = 0
        for margin in range(3):
            for side, sign in enumerate((1, -1)):
                terms = asked[test, margin, side]
                if terms[_ALL] != terms[_HOLDERS]:
                    _add_counts(counts, terms[_ALL], 0, sign, strata, scratch[margin])
                    _add_counts(counts, terms[_HOLDERS], 0, -sign, strata, scratch[margin])
                moved, shift = _moved_term(terms)
                _add_counts(counts, moved, shift, sign, strata, scratch[margin])
        mean_sum = variance_sum = 0.0
        for place in range(size):
            rows, cause, effect = scratch[_ROWS, place], scratch[_CAUSE, place], scratch[_EFFECT, place]
            cause = rows - cause if cause_negated[test] else cause
            effect = rows - effect if effect_negated[test] else effect
            mean, spread = stratum_moments(float(rows), float(cause), float(effect))
            mean_sum, variance_sum = mean_sum + mean, variance_sum + spread
        expected[test], variance[test] = mean_sum, variance_sum


@helper
def _moved_term(terms: Ids) -> tuple[int, int]:
    """The itemset that has the holders at their smaller size, once its strata are lowered by the second value."""
    return (terms[_MOVED], 0) if terms[_MOVED] >= 0 else (terms[_HOLDERS], 1)


@helper
def _add_counts(counts: StratumCounts, itemset: int, shift: int, sign: int, strata: Counts, sums: Counts) -> None:
    """Adds an itemset's counts, with their strata lowered by `shift`, to the sums of the ascending `strata`."""
    if itemset < 0:
        return
    at, end, place = counts.offsets[itemset], counts.offsets[itemset + 1], 0
    # Where the itemset has far more strata than are wanted, as all rows have, bisection beats a merge.
    far_more = end - at > 16 * len(strata)
    while at < end and place < len(strata):
        wanted = strata[uint64(place)] + shift
        if far_more:
            high = end - 1
            while at < high:
                middle = (at + high) >> 1
                at, high = (middle + 1, high) if counts.strata[uint64(middle)] < wanted else (at, middle)
        stratum = counts.strata[uint64(at)]
        sums[uint64(place)] += sign * counts.counts[uint64(at)] * (stratum == wanted)
        at, place = at + (stratum <= wanted), place + (stratum >= wanted)
