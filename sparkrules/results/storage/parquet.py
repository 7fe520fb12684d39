"""Rows as Parquet, in one file or in a folder of parts. Only two row groups are in memory at a time."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pyarrow.parquet as pq

from sparkrules.results.storage.batches import Rows, batches_of, plain_schema, plain_size, reusing_memory
from sparkrules.results.storage.place import Place

_ROW_GROUP_BYTES, _GROUPS_IN_PART = 8 << 20, 32


def write_parquet(rows: Rows, stream: Any, group_bytes: int | None = None) -> None:
    """`group_bytes` asks for smaller row groups than usual, to save memory."""
    _write_groups(_row_groups(rows, group_bytes), rows.schema, stream)


def write_table(rows: Rows, place: Place, group_bytes: int | None = None) -> dict[str, Any]:
    """Write a file or, for a long stream, a folder of parts. Gives the number of `rows`, and any `parts`, in order."""
    groups = _row_groups(rows, group_bytes)
    head = list(islice(groups, 2))
    short, groups = len(head) < 2, chain((head.pop(0) for _ in range(len(head))), groups)
    if isinstance(rows, pa.Table) or short:
        with place.creating() as stream:
            return {"rows": _write_groups(groups, rows.schema, stream)}
    count, parts = 0, list[str]()
    for first in groups:
        parts.append(f"part-{len(parts):05}.parquet")
        with (place / parts[-1]).creating() as stream:
            count += _write_groups(chain([first], islice(groups, _GROUPS_IN_PART - 1)), rows.schema, stream)
    return {"rows": count, "parts": parts}


def read_table(files: Iterable[Place]) -> pa.Table:
    readers = (pq.ParquetFile(_in_arrow_memory(file), page_checksum_verification=True) for file in files)
    return pa.concat_tables([reader.read() for reader in readers])


def first_rows(files: Iterable[Place], count: int) -> pa.Table:
    tables: list[pa.Table] = []
    for file in files:
        reader = pq.ParquetFile(_in_arrow_memory(file))
        tables.append(pa.Table.from_batches(islice(reader.iter_batches(count), 1), reader.schema_arrow))
        if sum(map(len, tables)) >= count:
            break
    return pa.concat_tables(tables)[:count]


def _in_arrow_memory(file: Place) -> pa.BufferReader:
    """An Arrow thread may be the last to hold the bytes, and releasing Python's as it exits aborts the process."""
    copy = pa.BufferOutputStream()
    copy.write(file.read())
    return pa.BufferReader(copy.getvalue())


def _row_groups(rows: Rows, most: int | None) -> Iterator[list[pa.RecordBatch]]:
    group, size, most = [], 0, min(most or _ROW_GROUP_BYTES, _ROW_GROUP_BYTES)
    for batch in batches_of(rows, most // 4):
        group.append(batch)
        size += plain_size(batch)
        if size >= most:
            yield group
            group, size = [], 0
    if group:
        yield group


@reusing_memory()
def _write_groups(groups: Iterable[list[pa.RecordBatch]], schema: pa.Schema, stream: Any) -> int:
    """After the first group, another thread encodes each while this one makes the next."""
    # Measures are too varied for a dictionary to pay, and nobody filters by the least and the greatest item of lists.
    flat = [column.name for column in schema if not pa.types.is_nested(column.type)]
    coded = [
        column.name if column.name in flat else f"{column.name}.list.element"
        for column in schema
        if not pa.types.is_floating(column.type)
    ]
    settings = {"use_dictionary": coded, "write_statistics": flat, "write_page_checksum": True, "store_schema": False}
    count, writing = 0, None
    with pq.ParquetWriter(stream, schema, **settings) as writer, ThreadPoolExecutor(1) as encoder:
        # Names go in as codes, which is quicker, but readers are to see plain columns.
        writer.add_key_value_metadata({"ARROW:schema": b64encode(plain_schema(schema).serialize())})
        for group in groups:
            if count:
                # The thread starts idle, since one that Ctrl-C catches as it starts is never waited for.
                (writing or encoder.submit(lambda: None)).result()
                writing = encoder.submit(_write_group, writer, group)
            else:
                _write_group(writer, group)
            count += sum(map(len, group))
        if writing:
            writing.result()
    return count


def _write_group(writer: Any, group: list[pa.RecordBatch]) -> None:
    table = pa.Table.from_batches(group)
    writer.write_table(pa.table(list(map(_with_used_names, table.columns)), schema=table.schema))


def _with_used_names(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Parquet would store a whole dictionary in every row group, even the names that the result does not hold."""
    if pa.types.is_list(column.type) and pa.types.is_dictionary(column.type.value_type):
        lists = pa.concat_arrays(column.chunks)
        items = _with_used_names(pa.chunked_array([lists.values]))
        return pa.ListArray.from_buffers(lists.type, len(lists), lists.buffers()[:2], children=[items])
    if not pa.types.is_dictionary(column.type):
        return column
    names = column.combine_chunks()
    used = np.zeros(len(names.dictionary), np.bool_)
    used[names.indices.drop_null().to_numpy()] = True
    codes = pa.array(np.cumsum(used) - used).cast(names.indices.type).take(names.indices)
    return pa.DictionaryArray.from_arrays(codes, names.dictionary.filter(used), ordered=names.type.ordered, safe=False)
