"""The stored form of baskets: one DataFrame row for each block, with ids as narrow as they can be."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from sparkrules.arrays import Counts, Lists, even_cuts, offsets_of
from sparkrules.counting.splitting import row_hashes

LISTS_SCHEMA = "rows long, lengths binary, ids binary"
BLOCK_SCHEMA = f"{LISTS_SCHEMA}, checksum long"

#: Ids and rows in a block: enough to spread the cost of a candidate over many rows, and a few MB to store.
BLOCK_SIZE = 1 << 22
#: A task holds its partition at once, in the JVM and in Python.
PARTITION_BYTES = 32 << 20


def packed(baskets: Lists) -> tuple[int, bytes, bytes]:
    return baskets.size, narrowed(baskets.lengths).tobytes(), narrowed(baskets.values).tobytes()


def block_of(baskets: Lists) -> tuple[int, bytes, bytes, int]:
    """With a sum of row hashes, which adds up over blocks however the rows are dealt."""
    return *packed(baskets), int(row_hashes(baskets).view(np.int64).sum())


def unpacked(batch: pa.RecordBatch | pa.Table) -> Iterator[Lists]:
    for rows, lengths, ids in zip(batch["rows"].to_pylist(), batch["lengths"], batch["ids"], strict=True):
        offsets = offsets_of(_numbers(lengths.as_buffer(), rows))
        yield Lists.of(offsets, _numbers(ids.as_buffer(), offsets[-1]))


def as_batch(*cells: Any) -> pa.RecordBatch:
    """A batch for `mapInArrow`, which takes columns by position. A cell is an int, bytes or a whole column."""
    columns = [cell if isinstance(cell, pa.Array) else pa.array([cell]) for cell in cells]
    return pa.RecordBatch.from_arrays(columns, [str(position) for position in range(len(cells))])


def cuts(offsets: Counts, size: int, parts: int = 1) -> list[tuple[int, int]]:
    """Ranges of rows with up to about `size` ids and rows in each, and at least `parts` if there are the rows."""
    weights = offsets + np.arange(len(offsets))
    return even_cuts(weights, max(parts, -(-int(weights[-1]) // size)))


def cut(baskets: Lists, parts: int = 1) -> Iterator[Lists]:
    return (baskets.part(start, stop) for start, stop in cuts(baskets.offsets, BLOCK_SIZE, parts))


def joined(pieces: Iterable[Lists]) -> Iterator[Lists]:
    """Small pieces, put together into blocks."""
    held: list[Lists] = []
    size = 0
    for piece in pieces:
        held.append(piece)
        size += piece.size + len(piece.values)
        if size >= BLOCK_SIZE:
            yield Lists.concatenate(held)
            held, size = [], 0
    if size:
        yield Lists.concatenate(held)


def narrowed(numbers: np.ndarray) -> np.ndarray:
    return numbers.astype(np.min_scalar_type(int(numbers.max(initial=0))))


def _numbers(buffer: pa.Buffer, count: int) -> np.ndarray:
    return np.frombuffer(buffer, f"<u{len(buffer) // count}") if count else np.empty(0, np.uint8)
