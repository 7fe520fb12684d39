"""Typed tables: the tables, matrices and lists that Python programs hold."""

import math
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from sparkrules.core.vocabulary import tidy_text
from sparkrules.errors import InputError
from sparkrules.reading.rows import TypedRows

SAMPLE_ROWS = 1000
_MOST_ROWS, _MOST_CELLS = 1 << 17, 1 << 23


@dataclass(frozen=True)
class Table:
    name: str
    header: tuple[str, ...]
    #: Batches of the columns at the given positions, with at most the given number of rows.
    #: The last argument has the positions of keys, which have too many values for a dictionary.
    read: Callable[[Sequence[int], int, Sequence[int]], Iterator[TypedRows]]
    #: The column that identifies the rows unless the options name another.
    id: str | None = None
    #: In the table layout, the columns that are items themselves, wherever they have a value.
    flags: tuple[int, ...] = ()

    def sample(self) -> TypedRows:
        everything = range(len(self.header))
        nothing = TypedRows(dict.fromkeys(everything, pa.nulls(0)), self.name)
        return next(self.read(everything, SAMPLE_ROWS, everything), nothing)

    def batches(self, columns: Sequence[int], keys: Sequence[int] = (), scale: float = 1) -> Iterator[TypedRows]:
        return self.read(columns, batch_rows(len(columns), scale), keys)


def batch_rows(columns: int, scale: float) -> int:
    return math.ceil(min(_MOST_ROWS * scale, _MOST_CELLS * min(scale, 1) / columns))


def header_of(names: Iterable[Any]) -> tuple[str, ...]:
    return tuple(name or "" for name in tidy_text(pa.array(map(_text, names), pa.string())).to_pylist())


def python_table(data: Any, named: Sequence[str] = ()) -> Table:
    """`named` are the columns that the options name, which may be levels of a pandas index."""
    pandas, library = sys.modules.get("pandas"), type(data).__module__.partition(".")[0]
    if pandas and isinstance(data, pandas.Series):
        return _pandas_table(data.to_frame("items" if data.name is None else data.name), named)
    if pandas and isinstance(data, pandas.DataFrame):
        return _pandas_table(data, named)
    if library == "polars":
        data = (data.collect() if hasattr(data, "collect") else data).to_arrow()
    if isinstance(data, pa.Array | pa.ChunkedArray):
        data = pa.table({"items": data})
    if hasattr(data, "__arrow_c_stream__"):
        table = pa.table(data)
        name = "the Polars table" if library == "polars" else "the Arrow table"
        return columns_table(name, table.column_names, table.num_rows, lambda at, rows: table.column(at)[rows])
    if isinstance(data, Mapping):
        if named:
            return _lists_table("the mapping", list(data), [list(column) for column in data.values()])
        return _lists_table("the mapping", ["id", "items"], [list(data), list(data.values())], _baskets)
    if isinstance(data, bytes) or not isinstance(data, Iterable):
        raise InputError(f"Cannot read {type(data).__name__}. Give a path, a list of baskets, a table or a matrix.")
    rows = iter(data)
    first = list(islice(rows, 1))
    if first and isinstance(first[0], Mapping):
        records = [*first, *rows]
        if not all(isinstance(record, Mapping) for record in records):
            raise InputError("The list mixes mappings with other values. Give records only, or baskets only.")
        fields = list(dict.fromkeys(chain.from_iterable(records)))
        return _lists_table("the records", fields, [[record.get(field) for record in records] for field in fields])
    return _baskets_table(chain(first, rows))


def _baskets_table(baskets: Iterator[Any]) -> Table:
    name = "the list of baskets"

    def read(columns: Sequence[int], rows: int, _: Sequence[int]) -> Iterator[TypedRows]:
        while batch := list(islice(baskets, rows)):
            yield TypedRows({0: _baskets(batch)}, name)

    class Baskets(Table):
        def sample(self) -> TypedRows:  # An iterator can be read only once, and its one column is known.
            return TypedRows({0: pa.array([[]])}, name)

    return Baskets(name, ("items",), read)


def _pandas_table(frame: Any, named: Sequence[str]) -> Table:
    names = [name[-1] if isinstance(name, tuple) else name for name in frame.columns]
    if len(set(names)) < len(names):
        names = [" ".join(map(_text, name)) if isinstance(name, tuple) else name for name in frame.columns]
    columns = [column for _, column in frame.items()]
    levels = [level for level in frame.index.names if level is not None and level not in names]
    row_id = _text(levels[0]) if len(levels) == frame.index.nlevels == 1 else None
    if named or row_id:
        names, columns = [*levels, *names], [*map(frame.index.get_level_values, levels), *columns]
    return columns_table("the DataFrame", names, len(frame), lambda at, rows: array_of(columns[at].array[rows]), row_id)


def _lists_table(name: str, names: Sequence[Any], columns: Sequence[list], convert_last: Any = None) -> Table:
    if len(set(map(len, columns))) > 1:
        raise InputError(f"The columns of {name} differ in length.")
    converters = [*[array_of] * (len(columns) - 1), convert_last or array_of]
    return columns_table(
        name, names, len(columns[0]) if columns else 0, lambda at, rows: converters[at](columns[at][rows])
    )


def columns_table(
    name: str, names: Sequence[Any], size: int, column: Callable[[int, slice], Any], row_id: str | None = None
) -> Table:
    def read(columns: Sequence[int], rows: int, _: Sequence[int]) -> Iterator[TypedRows]:
        for start in range(0, size, rows):
            parts = {at: column(at, slice(start, start + rows)) for at in columns}
            whole = {
                at: part.combine_chunks() if isinstance(part, pa.ChunkedArray) else part for at, part in parts.items()
            }
            yield TypedRows(whole, name, start)

    return Table(name, header_of(names), read, row_id)


def array_of(values: Any) -> pa.Array:
    """Python or pandas values in Arrow. Values of mixed types become text."""
    if hasattr(values, "to_dense") or type(values).__name__ == "NumpyExtensionArray":
        values = np.asarray(values)
    if isinstance(values, list) or values.dtype == object:  # noqa: SIM102
        if _is_collection(next((value for value in values if not _is_missing(value)), None)):
            return _baskets(values)
    try:
        array = pa.array(values, from_pandas=True)
        array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        # Ranges from pandas.cut are an extension of Arrow's, inside a dictionary. They are named as pandas prints them.
        if not isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
            return array
    except pa.ArrowException, OverflowError, TypeError, UnicodeError:
        pass
    try:
        return pa.array([None if _is_missing(value) else _text(value) for value in values], pa.string())
    except UnicodeError as error:
        raise InputError(f"A name is not valid Unicode text: {error}") from None


def _baskets(baskets: Sequence[Any]) -> pa.Array:
    missing = np.zeros(len(baskets), np.bool_)
    if not set(map(type, baskets)) <= {list, tuple, set, frozenset}:
        missing = np.fromiter(map(_is_missing, baskets), np.bool_)
        baskets = [[] if absent else _items_of(basket) for basket, absent in zip(baskets, missing, strict=True)]
    offsets = np.append(0, np.cumsum(np.fromiter(map(len, baskets), np.int64, len(baskets))))
    return pa.LargeListArray.from_arrays(offsets, array_of(list(chain.from_iterable(baskets))), mask=pa.array(missing))


def _items_of(basket: Any) -> list:
    if isinstance(basket, str | bytes | Mapping) or not isinstance(basket, Iterable):
        raise InputError(f"Each basket must be a list of items, such as ['tea', 'milk'], not {repr(basket)[:60]}.")
    return basket.tolist() if isinstance(basket, np.ndarray) else list(basket)


def _is_collection(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | bytes | bytearray | Mapping)


def _is_missing(value: Any) -> bool:
    return (
        value is None or type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value)
    )


def _text(value: Any) -> str:
    return str(int(value) if isinstance(value, float | np.floating) and value.is_integer() else value)
