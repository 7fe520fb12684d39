"""From a table of rules that someone has edited back to the columns of a result."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa

from sparkrules.core.vocabulary import tidy_text
from sparkrules.errors import InputError

_SIDES = ("antecedent", "consequent")
_TYPES = {
    "negated": pa.bool_(),
    **dict.fromkeys(["count", "antecedent_count", "consequent_count"], pa.int64()),
    **dict.fromkeys(["support", "confidence", "lift", "leverage", "chi2", "ln_p"], pa.float64()),
}
_OPTIONAL_TYPES = dict.fromkeys(["expected", "adjusted_ln_p"], pa.float64())


def imported_rules(frame: Any) -> pa.Table:
    """The columns of a result, null where the table lacks one, and then the table's own."""
    columns = _columns_of(frame)
    if missing := [side for side in _SIDES if side not in columns]:
        raise InputError(f"A table of rules needs the column {missing[0]}. This one has {list(columns)}.")
    table = dict(zip(_SIDES, _sides(*(columns.pop(side) for side in _SIDES)), strict=True))
    rows = len(table["antecedent"])
    for name, kind in (_TYPES | _OPTIONAL_TYPES).items():
        if name in columns or name in _TYPES:
            table[name] = _column(name, columns.pop(name, pa.nulls(rows)), kind)
    table["negated"] = table["negated"].fill_null(False)
    return pa.table(table | {name: _column(name, values, None) for name, values in columns.items()})


def transactions_of(rules: pa.Table) -> int | None:
    """The number of transactions, if all the counts and supports agree on one."""
    count, support = (rules[name].to_numpy().astype(np.float64) for name in ("count", "support"))
    known = (count > 0) & (support > 0)
    totals = np.unique(np.round(count[known] / support[known]))
    return int(totals[0]) if len(totals) == 1 else None


def _columns_of(frame: Any) -> dict[str, Any]:
    if hasattr(type(frame), "iloc"):  # Arrow takes neither the frozensets nor the mixed cells that pandas may hold.
        return {str(name): frame[name] for name in frame.columns}
    try:
        table = pa.table(frame)
    except TypeError, ValueError:
        raise InputError(
            f"Rules come from a pandas, Polars, Arrow or Spark table, not {type(frame).__name__}."
        ) from None
    return {name: table[name].combine_chunks() for name in table.column_names}


def _column(name: str, values: Any, kind: pa.DataType | None) -> pa.Array:
    try:
        column = values if isinstance(values, pa.Array) else pa.array(values, from_pandas=True)
        if pa.types.is_large_list(column.type):
            return column.cast(pa.list_(column.type.value_type))
        return column.cast(kind or column.type)
    except pa.ArrowException:
        raise InputError(f"The column {name} must hold values of one type{f', {kind}' if kind else ''}.") from None


def _sides(*columns: Any) -> list[pa.Array]:
    """Sorted lists of names, which are integers only if all of them are."""
    cells = [column.to_pylist() if isinstance(column, pa.Array) else column.tolist() for column in columns]
    sides = [[_items(cell) for cell in column] for column in cells]
    raw = list({*items for side in sides for items in side})
    integers = bool(raw) and all(isinstance(item, Integral) for item in raw)
    text = pa.array([str(item) if item is not None and item == item else None for item in raw], pa.string())
    names = dict(zip(raw, map(int, raw) if integers else tidy_text(text).to_pylist(), strict=True))
    lists: list[list[Any]] = [[], []]
    for row, rule in enumerate(zip(*sides, strict=True)):
        left, right = ({names[item] for item in items} for items in rule)
        if not left or not right or None in left | right or left & right:
            raise InputError(f"Row {row} is no rule: each side needs an item, and no item can be on both.")
        lists[0].append(sorted(left))
        lists[1].append(sorted(right))
    return [pa.array(side, pa.list_(pa.int64() if integers else pa.string())) for side in lists]


def _items(cell: Any) -> list[Any]:
    if isinstance(cell, str) and cell.startswith(("[", "(", "{", "frozenset(")) and cell.endswith(("]", ")", "}")):
        raise InputError(f"{cell[:60]!r} is a list written as text. Turn such cells into lists, as json.loads does.")
    return list(cell) if isinstance(cell, Iterable) and not isinstance(cell, str) else [cell]
