"""`mine`, from a data set to a result."""

from typing import Any

import numpy as np
import pyarrow as pa

from sparkrules.core.arrays import Lists, order_by
from sparkrules.core.run import Run
from sparkrules.data.dataset import Dataset
from sparkrules.data.item_space import ItemSpace
from sparkrules.lattice.order import ranks, renamed
from sparkrules.measures.scores import tie_ranks
from sparkrules.options.commands import MineOptions
from sparkrules.results.record import ResultRecord
from sparkrules.results.summary import best_sellers, origin_of, step, summarise
from sparkrules.results.tables import rule_table, with_measures, with_tests
from sparkrules.significance import notes
from sparkrules.significance.problem import Problem
from sparkrules.significance.selection import Selection, best_for_each_item, select
from sparkrules.significance.strict.adjustment import Adjustment, size_rules


def mine_dataset(dataset: Dataset, space: ItemSpace, options: MineOptions, run: Run) -> ResultRecord:
    problem, strict = Problem.of(dataset, space, options, run), options.redundancy == "strict"
    (size_rule,) = size_rules([dataset], space, options.adjust if strict else "none", run)
    adjustment = Adjustment(size_rule, options.within)
    run.start_levels()
    selection = select(problem, adjustment, options.best, run)
    if options.per_item:
        survivors = selection.chosen
        selection.chosen = best_for_each_item(selection.found, survivors, options.per_item)
        selection.removed["per_item"] = int((survivors & ~selection.chosen).sum())
    table = with_measures(_table(selection, run), options.also, dataset.rows)
    summary = summarise("mine", dataset, run, rules=len(table), **_facts(selection, adjustment, options, len(table)))
    origin = origin_of(dataset, options.exclude, alpha=options.alpha, strict=strict, size_adjusted=bool(size_rule))
    return ResultRecord(
        table, summary, options.to_json(), run.levels, space.tables() | best_sellers(dataset, space), origin
    )


def _table(selection: Selection, run: Run) -> pa.Table:
    """Best first. Ties go by length and then by items."""
    found, items, problem = selection.found, selection.search.items, selection.search.problem
    rules = np.flatnonzero(selection.chosen)
    ties, codes = tie_ranks(found.scores[rules]), found.consequents[rules]
    antecedents = renamed(found.antecedents, items, run, rules)
    order = order_by([ties, ranks(antecedents), 2 * items[codes >> 1] + (codes & 1)])
    rules, codes = rules[order], codes[order]
    sides = antecedents.take(order), Lists.from_matrix(items[codes >> 1, None])
    counts = found.hits[rules], found.counts[rules], selection.search.totals[codes]
    table = rule_table(problem.space.vocabulary.names, problem.dataset.rows, *sides, codes & 1 > 0, *counts, run)
    return with_tests(table, found.expected[rules], found.weakest[rules])


def _facts(selection: Selection, adjustment: Adjustment, options: MineOptions, rules: int) -> dict[str, Any]:
    search, explained = selection.search, selection.removed.get("adjustment", 0)
    problem, facts = search.problem, search.problem.space.facts()
    reasons = notes.STEPS | {
        "adjustment": f"Rules that pass Fisher's tests, but that {notes.explanations(adjustment)} can explain.",
        "top": f"Close runners-up to the best {options.best or 0:,}.",
        "per_item": f"Rules beyond the best {options.per_item or 0:,} of their item.",
    }
    told = facts["notes"]
    if options.redundancy == "strict":
        told.append(notes.adjustment_note(adjustment, options.adjust, explained))
    if selection.cut_by_top:
        told.append(f"These are the best {options.best:,}, with ties. Use a larger --top, or --top all, for more.")
    if options.best and rules > 1.2 * options.best + 2 and (twins := notes.identical_items(search, selection.found)):
        told.append(twins)
    cut_by_length = selection.next_work is not None or search.cut_short()
    if selection.next_work is not None:
        told.append(
            f"The search stopped at --max-length {problem.max_length}, since the next length has about "
            f"{float(f'{selection.next_work:.1g}') / 1e6:,.0f} million candidates or more. "
            f"--max-length {problem.max_length + 1} searches them too."
        )
    elif cut_by_length:
        told.append(f"The search stopped at --max-length {problem.max_length}. Longer rules may exist.")
    if not rules:
        told.append(notes.nothing_found(options, adjustment, explained, problem.max_length))
    if options.per_item:
        facts |= _coverage(selection)
        told.append(
            f"{facts['items_with_a_list']:.0%} of the items got a list. "
            f"They make {facts['sales_with_a_list']:.0%} of the sales."
        )
    return facts | {
        "steps": [step(name, removed, reasons[name]) for name, removed in selection.removed.items()],
        "adjust": "size" if adjustment.size_rule else "none",
        "max_length": problem.max_length,
        "cut_by_top": selection.cut_by_top,
        "cut_by_max_length": cut_by_length,
        "itemsets_counted": selection.counted,
    }


def _coverage(selection: Selection) -> dict[str, float]:
    """An item has a list if it, or a group above it, is the antecedent of a rule."""
    search, problem = selection.search, selection.search.problem
    listed = np.zeros(len(problem.space), np.bool_)
    listed[search.items[selection.found.antecedents.take(selection.chosen).values]] = True
    targets = problem.recoding.targets
    sales = problem.dataset.item_counts * (targets.lengths > 0)
    served = sales[targets.keep(listed[targets.values]).lengths > 0]
    return {
        "items_with_a_list": int(np.count_nonzero(served)) / max(1, int(np.count_nonzero(sales))),
        "sales_with_a_list": int(served.sum()) / max(1, int(sales.sum())),
    }
