"""`compare`: the items and rules that differ between two sets of transactions."""

import math
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sparkrules.core.arrays import Counts, Floats, Ids, Lists, as_counts, as_ids, offsets_of, order_by, spans
from sparkrules.core.lookup import distinct
from sparkrules.core.run import Run, log
from sparkrules.data.dataset import Dataset
from sparkrules.data.item_space import ItemSpace
from sparkrules.errors import InputError
from sparkrules.lattice.order import ranks, renamed
from sparkrules.lattice.unions import unions
from sparkrules.measures.scores import fisher_scores, loosened, tie_ranks
from sparkrules.measures.stratified import stratified_scores, summed_moments
from sparkrules.options.commands import CompareOptions, MineOptions, SearchOptions
from sparkrules.results.record import ResultRecord
from sparkrules.results.summary import origin_of, summarise
from sparkrules.results.tables import item_lists
from sparkrules.significance.notes import adjustment_note
from sparkrules.significance.problem import Problem, family_limits, rule_items
from sparkrules.significance.selection import select
from sparkrules.significance.strict.adjustment import Adjustment, size_rules
from sparkrules.significance.strict.tester import Tester, empty_lists, single_items

_DEFAULT_TOP, _NAMED_ITEMS = 1000, 100
#: What a compared rule takes while it is tested and becomes a row.
_RULE_BYTES = 2000


class _Measured(NamedTuple):
    """The compared items and rules on each side: an array has a row for each side. An item has no antecedent."""

    antecedent_counts: Counts
    counts: Counts
    expected: Floats
    #: The ln p that the consequent is commoner on that side, among the rows that hold the antecedent.
    commoner: Floats


def compare(
    whole: Dataset, sides: Sequence[Dataset], space: ItemSpace, options: CompareOptions, run: Run
) -> ResultRecord:
    """`whole` is the input that was split into the sides, or else the first side."""
    own_counts = np.array([space.without_groups().counts(side, run) for side in sides])
    _check_sides(sides, space, own_counts, options)
    side_counts = np.array([space.counts(side, run) for side in sides])
    present, _, consequents = rule_items(space, side_counts.sum(axis=0), own_counts.sum(axis=0), options)
    adjustments = [Adjustment(size_rule) for size_rule in size_rules(sides, space, options.adjust, run)]
    rules, notes = _rules_of_either(sides, space, options, adjustments, run)
    # Each limit is shared out between items and rules, and between the two directions.
    limits = family_limits(options.alpha, int(present.sum()), int(consequents.sum())) - math.log(4)
    limits[0] = math.log(options.alpha / (4 * present.sum()))
    rows = np.array([[side.rows] for side in sides])
    # Strata only weaken a test, so an item that Fisher's test clears needs no counts by size.
    unadjusted = [fisher_scores(rows.sum(), rows[at], side_counts.sum(axis=0), side_counts[at]) for at in range(2)]
    items = as_ids(np.flatnonzero(consequents & (np.minimum(*unadjusted) <= loosened(limits[0]))))
    run.budget.require(_RULE_BYTES * (len(items) + len(rules[1])), f"Comparing {len(rules[1]):,} rules")
    antecedents, concluded = Lists.concatenate([empty_lists(len(items)), rules[0]]), np.append(items, rules[1])
    measured = _measure(sides, space, adjustments, antecedents, concluded, run)

    lengths = antecedents.lengths
    scores = np.where(lengths > 0, np.maximum(measured.commoner, _lift_shift(measured)), measured.commoner).min(axis=0)
    changed = scores <= loosened(limits[lengths])
    shown = np.flatnonzero(changed | (options.unchanged & (lengths > 0)))
    shown = shown[
        order_by([~changed[shown], tie_ranks(scores[shown]), ranks(antecedents.take(shown)), concluded[shown]])
    ]
    columns = {
        "antecedent": item_lists(space.vocabulary.names, antecedents.take(shown)),
        "consequent": item_lists(space.vocabulary.names, single_items(concluded[shown])),
        "changed": changed[shown],
        "change_ln_p": scores[shown],
    }
    counts, held = measured.counts[:, shown], measured.antecedent_counts[:, shown]
    confidence = np.divide(counts, held, out=np.full(counts.shape, np.nan), where=held > 0)
    values = {
        "count": counts,
        "support": counts / rows,
        "confidence": confidence,
        "expected": measured.expected[:, shown],
    }
    for name, (first, second) in values.items():
        columns |= {
            f"first_{name}": pa.array(first, from_pandas=True),
            f"second_{name}": pa.array(second, from_pandas=True),
        }

    notes = [*space.facts()["notes"], adjustment_note(adjustments[0], options.adjust, 0), *notes]
    facts = {
        "changes": int(changed.sum()),
        "rules_compared": len(rules[1]),
        "sides": _side_facts(sides, space, own_counts, options),
    }
    summary = summarise("compare", whole, run, **facts, notes=notes)
    summary["input"] |= {"transactions": int(rows.sum()), "items": int(own_counts.any(axis=0).sum())}
    if not options.split:
        summary["input"]["source"] = " and ".join(str(side["source"]) for side in summary["sides"])
    origin = replace(origin_of(whole, options.exclude), transactions=int(rows.sum()))
    return ResultRecord(pa.table(columns), summary, options.to_json(), extras=space.tables(), origin=origin)


def _check_sides(sides: Sequence[Dataset], space: ItemSpace, own_counts: Counts, options: CompareOptions) -> None:
    for side, which in zip(sides, ("Every", "No"), strict=True):
        if not side.rows:
            cause = f"{which} transaction meets --split {options.split!r}. Check its value, and how dates are written."
            raise InputError(f"One side is empty. {cause if options.split else 'Its data set has no transactions.'}")
    if not own_counts.all(axis=0).any():
        first, second = (space.vocabulary.names.filter(counts > 0)[:3].to_pylist() for counts in own_counts)
        raise InputError(
            f"The two sides share no item. The first has {first}, and the second has {second}. Check that both name "
            "their items alike, by code or by description, and use --ignore-case if only the letter case differs."
        )


def _rules_of_either(
    sides: Sequence[Dataset], space: ItemSpace, options: CompareOptions, adjustments: list[Adjustment], run: Run
) -> tuple[tuple[Lists, Ids], list[str]]:
    """The antecedents and consequents of the rules that either side gives alone, and notes on the searches."""
    mining = MineOptions(**{entry.name: getattr(options, entry.name) for entry in fields(SearchOptions)})
    top = _DEFAULT_TOP if options.top is None and mining.best else mining.best
    keys, notes = [], []
    for side, adjustment, which in zip(sides, adjustments, ("first", "second"), strict=True):
        log.info(f"Mining the {which} side.")
        run.start_levels()
        selection = select(Problem.of(side, space, mining, run), adjustment, top, run)
        search, found = selection.search, selection.found.take(selection.chosen)
        # A rule's key is its antecedent, led by the complement of its consequent.
        keys.append(
            unions(renamed(found.antecedents, search.items, run), single_items(~search.items[found.consequents >> 1]))
        )
        if selection.cut_by_top:
            notes.append(f"Only the best {top:,} rules of the {which} side were compared. Raise --top for more.")
        if selection.next_work is not None:
            length = search.problem.max_length
            notes.append(f"The search of the {which} side stopped at --max-length {length}, since the next is costly.")
    rules, _ = distinct(Lists.concatenate(keys))
    return (rules.keep(rules.values >= 0), ~rules.values[rules.offsets[:-1]]), notes


def _measure(
    sides: Sequence[Dataset], space: ItemSpace, adjustments: list[Adjustment], antecedents: Lists, items: Ids, run: Run
) -> _Measured:
    size, rules = antecedents.size, np.flatnonzero(antecedents.lengths)
    if not size:
        return _Measured(as_counts([[], []]), as_counts([[], []]), np.empty((2, 0)), np.empty((2, 0)))
    size_rule = adjustments[0].size_rule
    width = size_rule.width if size_rule else 1
    answers, rule_expected = [], []
    for side, adjustment in zip(sides, adjustments, strict=True):
        tester, places = Tester.for_items(side, space, np.append(antecedents.values, items), adjustment, run)
        left, right = renamed(antecedents, places, run), single_items(places[items])
        tested = tester.test_rules(left.take(rules), right.take(rules), np.zeros(len(rules), np.bool_))
        rule_expected.append(tested.weakest.expected)
        itemsets, asked = distinct(Lists.concatenate([left, unions(left, right)]))
        answers.append(_BySize.of(tester, itemsets, asked, width))

    held, counts = np.hsplit(np.array([answer.totals for answer in answers]), 2)
    # Only the strata in which some side has the consequent add to an expected count or a variance.
    owners, strata = np.divmod(np.unique(np.concatenate([answer.cells(size) for answer in answers])), width)
    among, fitting = (np.array([answer.at(first + owners, strata) for answer in answers]) for first in (0, size))
    expected, commoner = np.empty((2, 2, size))
    for own in range(2):
        expected[own], variance = summed_moments(size, owners, among.sum(axis=0), among[own], fitting.sum(axis=0))
        commoner[own] = fisher_scores(held.sum(axis=0), held[own], counts.sum(axis=0), counts[own])
        if size_rule:
            commoner[own] = np.maximum(
                commoner[own], stratified_scores(held[own], counts[own], expected[own], variance)
            )
    expected[:, rules] = rule_expected
    return _Measured(held, counts, expected, commoner)


class _BySize(NamedTuple):
    """The rows of some itemsets on one side, by the size of the rows. Equal itemsets share their entries."""

    #: `itemset · width + size` for each entry, ascending, and its rows.
    keys: Counts
    counts: Counts
    offsets: Counts
    #: The itemset of each question.
    asked: Counts
    width: int

    @classmethod
    def of(cls, tester: Tester, itemsets: Lists, asked: Ids, width: int) -> _BySize:
        if size_rule := tester.adjustment.size_rule:
            offsets, sizes, counts = tester.engine.count_by_stratum(itemsets, size_rule)
        else:
            offsets, sizes, counts = (
                np.arange(itemsets.size + 1),
                np.zeros(itemsets.size, np.int64),
                tester.count(itemsets),
            )
        keys = np.repeat(np.arange(itemsets.size), np.diff(offsets)) * width + sizes
        return cls(keys, counts, offsets, as_counts(asked), width)

    @property
    def totals(self) -> Counts:
        return np.diff(offsets_of(self.counts)[self.offsets])[self.asked]

    def cells(self, first: int) -> Counts:
        """`(question − first) · width + size` for each entry of the questions from `first` on."""
        starts, lengths = self.offsets[self.asked[first:]], np.diff(self.offsets)[self.asked[first:]]
        return np.repeat(np.arange(len(starts)), lengths) * self.width + self.keys[spans(starts, lengths)] % self.width

    def at(self, questions: Counts, sizes: Counts) -> Counts:
        wanted = self.asked[questions] * self.width + sizes
        places = np.searchsorted(self.keys[:-1], wanted)
        return np.where(self.keys[places] == wanted, self.counts[places], 0)


def _lift_shift(measured: _Measured) -> Floats:
    """For each side, a bound on the ln p that so many of a rule's rows are there, if its lift is the same on both.

    A consequent that merely became popular raises the expected count with the count, and so shifts nothing.
    """
    counts, expected = measured.counts, measured.expected
    with np.errstate(divide="ignore", invalid="ignore"):
        due = expected * counts.sum(axis=0) / expected.sum(axis=0)
        deviance = np.where(counts > 0, counts * np.log(counts / due), 0).sum(axis=0)
    return np.where((counts > due) & (expected > 0).all(axis=0), -deviance, 0)


def _side_facts(
    sides: Sequence[Dataset], space: ItemSpace, own_counts: Counts, options: CompareOptions
) -> list[dict[str, Any]]:
    sources = (
        [f"not {options.split}", options.split] if options.split else [side.summary.get("source") for side in sides]
    )
    facts = []
    for side, source, counts, others in zip(sides, sources, own_counts, own_counts[::-1], strict=True):
        only = np.flatnonzero((counts > 0) & (others == 0))
        commonest = only[np.argsort(-counts[only], kind="stable")[:_NAMED_ITEMS]]
        names = space.vocabulary.names.take(commonest).to_pylist()
        sizes = {"transactions": side.rows, "mean_size": float(counts.sum() / side.rows)}
        facts.append({"source": source, **sizes, "only_here": names, "only_here_count": len(only)})
    return facts
