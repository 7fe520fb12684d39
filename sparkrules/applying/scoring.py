"""Stored rules, recounted on other data."""

import math
from typing import Any

import numpy as np
import pyarrow as pa

from sparkrules.arrays import Flags, Lists
from sparkrules.counting.dataset import Dataset
from sparkrules.counting.engine import Recoding
from sparkrules.counting.itemsets import count_itemsets
from sparkrules.opening import opened_like
from sparkrules.options.common import InputOptions
from sparkrules.results.item_lists import id_lists, lineages, vocabulary_of
from sparkrules.results.result import Rules
from sparkrules.results.summary import summarise
from sparkrules.results.tables import rule_table
from sparkrules.running import Run
from sparkrules.vocabulary import Vocabulary


def score(rules: Rules, data: Any, **options: Any) -> Rules:
    """The same rules in the same order, with the counts and measures that they have in `data`."""
    parsed = InputOptions.parse(options)
    run = Run(parsed.threads, parsed.memory)
    with opened_like(rules.summary, data, parsed, run) as dataset:
        return score_dataset(rules, dataset, parsed, run)


def score_dataset(rules: Rules, dataset: Dataset, options: InputOptions, run: Run) -> Rules:
    taxonomy, excluded = rules.extras.get("taxonomy"), rules.options.get("exclude") or []
    ignore_case = bool(rules.options.get("ignore_case") or dataset.vocabulary.ignore_case)
    vocabulary = vocabulary_of(rules.table, taxonomy, ignore_case)
    antecedents, consequents = (id_lists(rules.table[side], vocabulary) for side in ("antecedent", "consequent"))
    recoding = _recoding(dataset.vocabulary, vocabulary, taxonomy, excluded)

    sets = Lists.concatenate([antecedents, consequents, _unions(antecedents, consequents)])
    run.budget.require(6 * sets.nbytes + 100 * len(rules), f"Scoring {len(rules):,} rules")
    antecedent_count, consequent_count, count = np.split(count_itemsets(dataset, sets, run, recoding), 3)
    negated = rules.table["negated"].to_numpy()
    count = np.where(negated, antecedent_count - count, count)
    consequent_count = np.where(negated, dataset.rows - consequent_count, consequent_count)
    counts = (count, antecedent_count, consequent_count)
    table = rule_table(vocabulary.names, dataset.rows, antecedents, consequents, negated, *counts, run=run)

    alpha = rules.options.get("alpha", 0.05)
    significant = int(stays_significant(table, alpha).sum())
    verdict = (
        f"{significant:,} of {len(rules):,} rules are significant in this data, with p ≤ {alpha} / {len(rules):,}."
    )
    absent = np.zeros(len(vocabulary), np.bool_)
    absent[sets.values] = True
    absent[recoding.targets.values] = False
    lacking = vocabulary.names.filter(absent)
    notes = [verdict] * bool(len(rules)) + _lacking_note(lacking)
    summary = summarise("score", dataset, run, rules=len(rules), significant=significant, notes=notes)
    kept = {**options.to_json(), "ignore_case": ignore_case, "exclude": excluded, "alpha": alpha}
    # The closed itemsets of a basis are left behind: their counts belong to the data that was mined.
    return Rules(table, summary, kept, extras={} if taxonomy is None else {"taxonomy": taxonomy})


def stays_significant(scored: pa.Table, alpha: float) -> Flags:
    """Bonferroni's test over these rules. It is sound only on rows that did not help to choose them."""
    return scored["ln_p"].to_numpy() <= math.log(alpha / max(scored.num_rows, 1))


def _recoding(data: Vocabulary, stored: Vocabulary, taxonomy: pa.Table | None, excluded: list[str]) -> Recoding:
    """From each item of the data to its stored id and those of its groups."""
    lines, ids = lineages(stored, taxonomy), stored.match(data.names)
    # What was excluded from the mined data does not count towards its groups here either.
    gone = np.zeros(len(stored), np.bool_)
    gone[lines.owners()[np.isin(lines.values, stored.match(pa.array(excluded, pa.string())))]] = True
    lines = Lists.concatenate([lines.keep(~gone[lines.owners()]), Lists.from_lists([[]])])
    return Recoding(lines.take(ids), len(stored))  # An id of −1 takes the last list, which is empty.


def _unions(first: Lists, second: Lists) -> Lists:
    alternating = Lists.concatenate([first, second]).take(np.arange(2 * first.size).reshape(2, -1).T.ravel())
    return Lists.of(alternating.offsets[::2], alternating.values)


def _lacking_note(names: pa.Array) -> list[str]:
    shown = ", ".join(map(repr, names[:5].to_pylist())) + (", …" if len(names) > 5 else "")
    return [f"This data lacks {len(names):,} of the rules' items, so they count 0: {shown}."] if len(names) else []
