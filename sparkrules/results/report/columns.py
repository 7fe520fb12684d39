"""A result's table in the form that the page's script reads: each column is one array of numbers, in Base64."""

from base64 import b64encode
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.core.vocabulary import Vocabulary
from sparkrules.results.display.cells import column
from sparkrules.results.display.rule_sheets import reads_as_findings
from sparkrules.results.findings import findings_of, together
from sparkrules.results.item_lists import id_lists, vocabulary_of
from sparkrules.results.labels import with_names
from sparkrules.results.record import ResultRecord
from sparkrules.results.report.meanings import MEANINGS, TOGETHER, Meaning

_ITEM_COLUMNS = {
    "itemsets": ("items",),
    "themes": ("items", "antecedent", "consequent"),
    "recommendations": ("item", "antecedent"),
}
_LEFT_OUT = ("antecedent_count", "consequent_count")


def encode_table(table: pa.Table, result: ResultRecord) -> dict[str, Any]:
    """`table` holds the rows of the result that the page takes."""
    kind, folding = result.kind, {}
    if kind == "rules":
        if reads_as_findings(table, result.options):
            findings = findings_of(table)
            folding = {
                "findings": _packed(findings.numbers, "<i4"),
                "reverses": _packed(findings.reverses(table), "<i4"),
            }
        table = _with_counts_together(table, result.origin.transactions)
    table, keys, offered = with_names(table), [], []
    if kind == "recommendations":  # As a list of one, the item is searched and filtered like any other.
        place, offered = table.column_names.index("item"), [table["item"].combine_chunks()]
        items = pa.ListArray.from_arrays(np.arange(len(table) + 1, dtype=np.int32), offered[0])
        table, keys = table.set_column(place, "item", items), table.column_names[:place]
    of_items = [name for name in _ITEM_COLUMNS.get(kind, ("antecedent", "consequent")) if name in table.column_names]
    vocabulary = vocabulary_of(table.select(of_items), offered)
    intervals = _intervals(table, kind)
    hidden = {*ends for ends in intervals.values()}

    columns, meanings = [], MEANINGS | ({"count": TOGETHER} if kind == "rules" else {})
    for name, values in zip(table.column_names, table.columns, strict=True):
        if name in keys:  # A transaction key is a name, even if it is made of digits.
            meaning = MEANINGS[name] if name == "basket" else Meaning(name)
            columns.append({"name": f"key {name}", **meaning._asdict(), **_labelled(values)})
        elif name not in _LEFT_OUT:
            is_empty = values.null_count == len(values) and not pa.types.is_list(values.type)
            meaning = Meaning("") if name in hidden or is_empty else meanings.get(name, Meaning(name, "number"))
            if name in hidden:  # Student's interval takes no notice that counts and seconds, or ln p, end at 0.
                values = (pc.min_element_wise if "ln_p" in name else pc.max_element_wise)(values, 0, skip_nulls=False)
            facts = {"name": name, **meaning._asdict(), "interval": intervals.get(name)}
            columns.append(facts | (_item_lists(values, vocabulary) if name in of_items else _plain(name, values)))
    names = vocabulary.names.cast(pa.string()).to_pylist()
    return {"kind": kind, "rows": table.num_rows, "names": names, "columns": columns, **folding}


def _with_counts_together(rules: pa.Table, transactions: int | None) -> pa.Table:
    """With the expected count beside the count, and both about the items' presence."""
    count, expected = (pa.array(each, from_pandas=True) for each in together(rules, transactions))
    rules = rules.select([name for name in rules.column_names if name != "expected"])
    place = rules.column_names.index("count")
    return rules.set_column(place, "count", count).add_column(place + 1, "expected", expected)


def _intervals(table: pa.Table, kind: str) -> dict[str, list[str]]:
    """For each column that has an interval, the columns of its ends."""
    if kind not in ("forecast", "evaluation"):
        return {}
    intervals = {
        name: [f"{name}_low", f"{name}_high"] for name in table.column_names if f"{name}_low" in table.column_names
    }
    return intervals | ({"rules": ["low", "high"]} if kind == "forecast" else {})


def _item_lists(values: pa.ChunkedArray, vocabulary: Vocabulary) -> dict[str, Any]:
    lists = id_lists(values, vocabulary)
    return {"offsets": _packed(lists.offsets, "<i4"), "values": _packed(lists.values, "<i4")}


def _plain(name: str, values: pa.ChunkedArray) -> dict[str, Any]:
    if name == "negated" or pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        return {"values": _packed(values.cast(pa.float64(), safe=False).to_numpy(), "<f8")}
    return _labelled(pa.chunked_array([column(name, pa.table({name: values})).cells]))


def _labelled(values: pa.ChunkedArray) -> dict[str, Any]:
    """Each row has the number of its label. Labels that are not `text`, such as numbers and dates, are in order."""
    values = values.cast(values.type.value_type) if pa.types.is_dictionary(values.type) else values
    labels = pc.unique(values).sort()
    codes = pc.index_in(values, labels).to_numpy()
    texts = labels.cast(pa.string())
    return {
        "labels": texts.fill_null("").to_pylist(),
        "text": texts.type == labels.type,
        "values": _packed(codes, "<i4"),
    }


def _packed(values: np.ndarray, kind: str) -> str:
    return b64encode(values.astype(kind).tobytes()).decode()
