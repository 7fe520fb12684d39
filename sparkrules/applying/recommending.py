"""The items that each basket lacks, each with the best rule that suggests it."""

from collections.abc import Set
from numbers import Number
from typing import Any

import numpy as np
import pyarrow as pa

from sparkrules.applying.rule_index import Matches, RuleIndex
from sparkrules.arrays import Lists, even_cuts
from sparkrules.counting.embedded import Transactions
from sparkrules.opening import opened_like
from sparkrules.options.commands import RecommendOptions
from sparkrules.results.result import Recommendations, Rules
from sparkrules.results.summary import summarise
from sparkrules.running import Run

_RULE_COLUMNS = ["antecedent", "confidence", "lift", "ln_p"]


def recommend(rules: Rules, baskets: Any, **options: Any) -> Recommendations:
    """A row for each basket and recommended item. A flat list of names is one basket."""
    parsed = RecommendOptions.parse(options)
    run = Run(parsed.threads, parsed.memory)
    baskets = [list(baskets)] if _is_one_basket(baskets) else baskets
    with opened_like(rules.summary, baskets, parsed, run) as dataset:
        ignore_case = bool(rules.options.get("ignore_case") or dataset.vocabulary.ignore_case)
        index = RuleIndex(rules.table, rules.extras.get("taxonomy"), ignore_case)
        if isinstance(dataset, Transactions):
            matches, keys = _match(index, dataset, parsed.limit, run), dataset.keys
        else:
            from sparkrules.spark.matching import match_in_executors

            matches, keys = match_in_executors(index, dataset, parsed.limit, run)
        table = recommendation_table(rules.table, index, matches, keys)

        served = int(np.count_nonzero(matches.items.lengths))
        notes = [f"{served:,} of {dataset.rows:,} baskets got a recommendation."]
        if len(rules) and (index.vocabulary.match(dataset.vocabulary.names) < 0).all():
            notes.append("No rule names any item of these baskets. Check that both spell their items alike.")
        facts = {"recommendations": len(table), "baskets_served": served, "notes": notes}
        return Recommendations(table, summarise("recommend", dataset, run, **facts), parsed.to_json())


def recommendation_table(rules: pa.Table, index: RuleIndex, matches: Matches, keys: pa.Table | None) -> pa.Table:
    """The matches as rows, led by the key columns of their basket or else by its position."""
    owners = matches.items.owners()
    offered = rules.select(_RULE_COLUMNS).take(matches.rules)
    columns = {
        "item": index.vocabulary.names.take(matches.items.values),
        "rank": np.arange(1, len(owners) + 1) - matches.items.offsets[owners],
        **dict(zip(_RULE_COLUMNS, offered.columns, strict=True)),
    }
    if keys is None:
        return pa.table({"basket": owners.astype(np.int64), **columns})
    names = [f"basket_{name}" if name in columns else name for name in keys.column_names]
    return pa.table({**dict(zip(names, keys.take(owners).columns, strict=True)), **columns})


def _is_one_basket(data: Any) -> bool:
    flat = isinstance(data, list | tuple | Set) or (hasattr(type(data), "ndim") and data.ndim == 1)
    return flat and all(item is None or isinstance(item, str | Number) for item in data)


def _match(index: RuleIndex, dataset: Transactions, limit: int, run: Run) -> Matches:
    ids, baskets = index.vocabulary.match(dataset.vocabulary.names), dataset.baskets
    found: list[int] = []

    def match(cut: tuple[int, int]) -> Matches:
        part = baskets.part(*cut)
        matches = index.match_ids(Lists(part.offsets, ids[part.values]), limit)
        found.append(len(matches.rules))
        run.budget.require(100 * sum(found), f"Recommending with --limit {limit}")
        return matches

    parts = run.map(match, even_cuts(baskets.offsets, len(baskets.values) // 100_000 + 1))
    return Matches(Lists.concatenate([part.items for part in parts]), np.concatenate([part.rules for part in parts]))
