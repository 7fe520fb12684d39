"""From the item names of stored tables back to ids."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.core.arrays import Ids, Lists, offsets_of
from sparkrules.core.vocabulary import Vocabulary, dictionary_of, look_up
from sparkrules.data.item_space import ItemSpace
from sparkrules.results.record import ResultRecord

_ITEM_COLUMNS = ("antecedent", "consequent", "items")


def vocabulary_of(table: pa.Table, more: Sequence[pa.Array] = (), ignore_case: bool = False) -> Vocabulary:
    """Every name in the table's columns of items, and in `more`."""
    columns = [pc.list_flatten(table[name]) for name in table.column_names if name in _ITEM_COLUMNS]
    names = [_plain(pc.unique(column)) for column in (*columns, *more)]
    kind = pa.int64() if all(pa.types.is_integer(part.type) for part in names) else pa.string()
    distinct = pa.chunked_array([part.cast(kind) for part in names], kind).unique().drop_null()
    return Vocabulary(distinct.sort(), ignore_case=ignore_case)


def stored_space(result: ResultRecord, data: Vocabulary | None = None, more: Sequence[pa.Array] = ()) -> ItemSpace:
    """The items and groups of a result and `more`, with the exclusions that it was mined with."""
    edges = result.extras.get("taxonomy")
    ignore_case = result.origin.reading.ignore_case or bool(data and data.ignore_case)
    vocabulary = vocabulary_of(result.table, [*(edges.columns if edges else ()), *more], ignore_case)
    parents = np.full(len(vocabulary), -1, np.int32)
    if edges:
        parents[_ids(edges["child"], vocabulary)] = _ids(edges["parent"], vocabulary)
    return ItemSpace(vocabulary, parents, vocabulary.find_present(result.origin.exclude))


def id_lists(lists: pa.Array | pa.ChunkedArray, vocabulary: Vocabulary) -> Lists:
    """Lists of names as lists of ids, with −1 for a null or unknown item. A null list is empty."""
    lengths = pc.list_value_length(lists).fill_null(0)
    return Lists.of(offsets_of(np.asarray(lengths, np.int64)), _ids(pc.list_flatten(lists), vocabulary))


def _plain(names: pa.Array) -> pa.Array:
    return names.dictionary_decode() if pa.types.is_dictionary(names.type) else names


def _ids(names: pa.Array | pa.ChunkedArray, vocabulary: Vocabulary) -> Ids:
    """Matches each distinct name once."""
    if names.null_count == len(names):
        return np.full(len(names), -1, np.int32)
    coded = dictionary_of(names)
    return look_up(vocabulary.match(coded.dictionary), coded.indices)
