"""A table or a stream of batches, cut to the size that a writer wants."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from sparkrules.core.signals import checkpoint

type Rows = pa.Table | pa.RecordBatchReader


def plain_schema(schema: pa.Schema) -> pa.Schema:
    """The same columns, with names in place of dictionary codes."""

    def plain(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_list(kind):
            return pa.list_(plain(kind.value_type))
        return kind.value_type if pa.types.is_dictionary(kind) else kind

    return pa.schema([(column.name, plain(column.type)) for column in schema])


@contextmanager
def reusing_memory() -> Iterator[None]:
    """For writing. Arrow's own allocator holds several times what a batch needs, and reuses nothing of NumPy's."""
    earlier = pa.default_memory_pool()
    pa.set_memory_pool(pa.system_memory_pool())
    try:
        yield
    finally:
        if earlier.backend_name != "system":  # Or it is another thread's turn to put Arrow's back.
            pa.set_memory_pool(earlier)


def batches_of(rows: Rows, size: int) -> Iterator[pa.RecordBatch]:
    """Of at most about `size` bytes. They are not cut by rows, since one row may hold thousands of items."""
    for batch in rows.to_batches() if isinstance(rows, pa.Table) else rows:
        step = max(1, size * len(batch) // max(1, plain_size(batch)))
        for start in range(0, len(batch), step):
            checkpoint()
            yield batch.slice(start, step)


def plain_size(batch: pa.RecordBatch) -> int:
    """About the bytes that it takes with its names spelled out."""

    def size(column: pa.Array) -> int:
        if pa.types.is_list(column.type):
            return 4 * len(column) + size(column.flatten())
        if pa.types.is_dictionary(column.type):
            return len(column) * column.dictionary.nbytes // max(1, len(column.dictionary))
        return column.nbytes

    return sum(map(size, batch.columns))
