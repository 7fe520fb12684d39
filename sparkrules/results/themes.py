"""Themes: the few groups of items that a result's findings are about."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from sparkrules.core.arrays import Counts, Flags, Floats, Lists, as_ids, groups_of, order_by
from sparkrules.lattice.order import ranks
from sparkrules.measures.scores import TIE
from sparkrules.results.display.wording import counted
from sparkrules.results.findings import Findings, findings_of, floats, sides_of, together
from sparkrules.results.item_lists import id_lists
from sparkrules.results.labels import label_columns, labels_of
from sparkrules.results.record import ResultRecord
from sparkrules.results.selection import strength
from sparkrules.results.tables import item_lists


class Grouping(NamedTuple):
    #: Of the rules that say that items go together, those that lead a finding or may be its reverse, best first.
    rules: pa.Table
    findings: Findings
    #: For each theme, its items as positions in `findings.vocabulary`, and the findings within it, best first.
    items: Lists
    members: Lists


def themes(result: ResultRecord) -> ResultRecord:
    rules, findings, items, members = group(result)
    best = rules.take(findings.leaders[members.values[members.offsets[:-1]]])
    vocabulary = findings.vocabulary
    sides = {side: id_lists(best[side], vocabulary) for side in ("antecedent", "consequent")}
    table = pa.table(
        {
            "theme": np.arange(1, items.size + 1),
            "items": item_lists(vocabulary.names, items),
            "findings": members.lengths,
            **{side: best[side] for side in sides},
            "count": best["count"],
            "expected": pa.array(together(best, result.origin.transactions)[1], from_pandas=True),
            **label_columns(labels_of(rules, vocabulary), items=items, **sides),
        }
    )
    notes = [f"{len(members.values):,} of {counted(len(findings.leaders), 'finding')} lie within a theme."]
    if left_out := int(np.count_nonzero(~_go_together(result))):
        notes.append(f"Left out {counted(left_out, 'rule')} whose items are together no more often than expected.")
    source = {"input": result.summary["input"]} if "input" in result.summary else {}
    summary = {"command": "themes", **source, "themes": len(table), "notes": notes}
    options = {name: value for name, value in result.options.items() if name != "sort"}
    return ResultRecord(table, summary, options, origin=result.origin)


def group(result: ResultRecord) -> Grouping:
    measure = result.options.get("measure")
    rules = best_first(_contenders(result.table, _go_together(result), measure), measure)
    findings = findings_of(rules)
    of_item = _themes_of_items(findings.items, len(findings.vocabulary))
    size, starts = int(of_item.max(initial=-1)) + 1, findings.items.offsets[:-1]
    lowest, highest = (each.reduceat(of_item[findings.items.values], starts) for each in (np.minimum, np.maximum))
    # Findings that span two themes go into one more group, which is cut off.
    members = groups_of(as_ids(np.where(lowest == highest, lowest, size)), size + 1).part(0, size)
    return Grouping(rules, findings, groups_of(as_ids(of_item), size), members)


def _go_together(result: ResultRecord) -> Flags:
    """A basis, or rules recounted on other data, may hold rules that fall short of their expected count."""
    count, expected = together(result.table, result.origin.transactions)
    return ~np.asarray(result.table["negated"], np.bool_) & ~(count <= expected)


def _contenders(rules: pa.Table, chosen: Flags, measure: str | None) -> pa.Table:
    """The chosen rules that tie for the best of their finding, or have two items. A basis has many times more."""
    findings, scores = findings_of(rules), np.where(chosen, _scores(rules, measure), np.nan)
    scores[np.isnan(scores)] = np.inf
    best = np.full(len(findings.leaders), np.inf)
    np.minimum.at(best, findings.numbers, scores)
    leading = np.isclose(scores, best[findings.numbers], rtol=2 * TIE, atol=2 * TIE)
    return rules.filter(chosen & (leading | (findings.items.lengths == 2)[findings.numbers]))


def _scores(rules: pa.Table, measure: str | None) -> Floats:
    """The lower, the better."""
    return -floats(rules, measure) if measure and measure != "fisher" else strength(rules).to_numpy()


def best_first(rules: pa.Table, measure: str | None) -> pa.Table:
    """In the order that mining gives, however they were sorted since. Rules with no score keep their order, last."""
    scores = _scores(rules, measure)
    order = np.argsort(scores, kind="stable")
    tied = np.diff(scores[order], prepend=np.nan) <= TIE * np.maximum(1, np.abs(scores[order]))
    names = (ranks(side)[order] for side in sides_of(rules)[1:])
    return rules.take(order[order_by([np.cumsum(~tied), *names])])


def _themes_of_items(findings: Lists, items: int) -> Counts:
    """Each item is joined to the items of the first finding that holds it. Themes are numbered by their first."""
    first = np.full(items, findings.size, np.int32)
    np.minimum.at(first, findings.values, findings.owners())
    joining = findings.take(np.unique(first))
    edges = joining.values, joining.values[joining.offsets[joining.owners()]]
    size, components = connected_components(coo_array((np.ones(len(edges[0])), edges), (items, items)), directed=False)
    earliest = np.full(size, findings.size, np.int32)
    np.minimum.at(earliest, components, first)
    return np.argsort(np.argsort(earliest))[components]
