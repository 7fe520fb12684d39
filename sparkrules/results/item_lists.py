"""From the item names of stored tables back to ids."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.arrays import Ids, Lists, lineages_of, offsets_of
from sparkrules.vocabulary import Vocabulary


def vocabulary_of(table: pa.Table, taxonomy: pa.Table | None = None, ignore_case: bool = False) -> Vocabulary:
    """Every name in the table's list columns and in the taxonomy's edges."""
    columns = [pc.list_flatten(column) for column in table.columns if isinstance(column.type, _LIST_TYPES)]
    if taxonomy is not None:
        columns += [taxonomy["child"], taxonomy["parent"]]
    names = [_plain(pc.unique(column)) for column in columns]
    kind = pa.int64() if all(pa.types.is_integer(part.type) for part in names) else pa.string()
    distinct = pa.chunked_array([part.cast(kind) for part in names], kind).unique().drop_null()
    return Vocabulary(distinct.sort(), ignore_case=ignore_case)


def id_lists(lists: pa.Array | pa.ChunkedArray, vocabulary: Vocabulary) -> Lists:
    """Lists of names as lists of ids, with −1 for a null or unknown item. A null list is empty."""
    lengths = pc.list_value_length(lists).fill_null(0)
    return Lists.of(offsets_of(np.asarray(lengths, np.int64)), _ids(pc.list_flatten(lists), vocabulary))


def lineages(vocabulary: Vocabulary, taxonomy: pa.Table | None) -> Lists:
    """For each item, itself and then its ancestors."""
    parents = np.full(len(vocabulary), -1, np.int32)
    if taxonomy is not None:
        parents[_ids(taxonomy["child"], vocabulary)] = _ids(taxonomy["parent"], vocabulary)
    return lineages_of(parents)


_LIST_TYPES = (pa.ListType, pa.LargeListType)


def _plain(names: pa.Array) -> pa.Array:
    return names.dictionary_decode() if pa.types.is_dictionary(names.type) else names


def _ids(names: pa.Array | pa.ChunkedArray, vocabulary: Vocabulary) -> Ids:
    """Matches each distinct name once."""
    if names.null_count == len(names):
        return np.full(len(names), -1, np.int32)
    encoded = pc.dictionary_encode(names.combine_chunks() if isinstance(names, pa.ChunkedArray) else names)
    ids = np.append(vocabulary.match(encoded.dictionary), -1).astype(np.int32)
    return ids[encoded.indices.cast(pa.int32()).fill_null(-1).to_numpy()]
