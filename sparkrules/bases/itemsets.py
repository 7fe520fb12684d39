"""`itemsets`, from a data set to a result."""

from typing import Any

import numpy as np
import pyarrow as pa

from sparkrules.bases.closing import Counted, close_generators, flag_kind
from sparkrules.bases.frequent import FrequentSearch
from sparkrules.bases.universe import Universe
from sparkrules.counting.dataset import Dataset
from sparkrules.lattice.level import Level
from sparkrules.lattice.ordering import renamed, renamed_levels
from sparkrules.options.commands import FrequentOptions, ItemsetOptions, limit_of
from sparkrules.results.result import Itemsets
from sparkrules.results.summary import summarise
from sparkrules.results.tables import itemset_table
from sparkrules.running import Run


def find_itemsets(dataset: Dataset, options: ItemsetOptions, run: Run) -> Itemsets:
    search = start_search(dataset, options, run)
    universe = search.universe
    if options.kind in ("frequent", "generators"):
        levels = search.find(subsets=False, generators=options.kind == "generators")
        counts = np.concatenate([level.counts for level in levels])
        table = itemset_table(
            universe.vocabulary.names, dataset.rows, renamed_levels(levels, universe.ids, run), counts
        )
    elif closes_generators(options):
        search.find(generators=True)
        table = counted_table(close_generators(search, maximal=options.kind == "maximal"), universe)
    else:
        table = counted_table(of_kind(search.find(), options.kind), universe)
    facts = search_facts(search, options)
    if not table.num_rows:
        facts["notes"].append("No item is that frequent. Try a lower --min-support or --min-count.")
    summary = summarise("itemsets", dataset, run, itemsets=table.num_rows, **facts)
    return Itemsets(table, summary, options.to_json(), run.levels, taxonomy_extras(universe))


def start_search(dataset: Dataset, options: FrequentOptions, run: Run) -> FrequentSearch:
    run.start_levels()
    universe = Universe.of(dataset, options.min_counts(dataset.rows), options.exclude, run, options.taxonomy)
    return FrequentSearch(universe, run, limit_of(options.max_length), same_level=options.same_level)


def closes_generators(options: FrequentOptions) -> bool:
    """Whether each generator has one closure, which is itself frequent."""
    return options.taxonomy is None and options.max_length == "all"


def of_kind(levels: list[Level], kind: str) -> Counted:
    return Counted.of_levels([level.keep(flags) for level, flags in zip(levels, flag_kind(levels, kind), strict=True)])


def counted_table(counted: Counted, universe: Universe) -> pa.Table:
    itemsets = renamed(counted.itemsets, universe.ids)
    return itemset_table(universe.vocabulary.names, universe.engine.rows, itemsets, counted.counts)


def taxonomy_extras(universe: Universe) -> dict[str, pa.Table]:
    return {"taxonomy": universe.taxonomy.to_arrow()} if universe.taxonomy else {}


def search_facts(search: FrequentSearch, options: FrequentOptions) -> dict[str, Any]:
    facts = {**search.universe.facts(), "cut_by_top": False, "cut_by_max_length": search.cut_short}
    if search.cut_short:
        facts["notes"].append(f"The search stopped at --max-length {options.max_length}. Longer itemsets may exist.")
    return {**facts, "itemsets_counted": search.counted}
