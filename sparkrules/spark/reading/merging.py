"""Brings the parts of each transaction of the long layout together. Only ids and fingerprints are shuffled, in bulk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from sparkrules.core.arrays import Ids, Lists, Words, groups_of
from sparkrules.core.budget import Budget
from sparkrules.reading.layouts.conditions import Condition, Within, disagreement
from sparkrules.reading.merging import Merger
from sparkrules.spark.engine.blocks import (
    BLOCK_SCHEMA,
    LISTS_SCHEMA,
    as_batch,
    blocks_of,
    from_streams,
    joined,
    packed,
    strata_at,
    to_stream,
    with_strata,
)
from sparkrules.spark.engine.mapping import mapped
from sparkrules.spark.frames import Batches
from sparkrules.spark.session import executor_cores

#: Lists of ids with their labels and strata.
Renumbered = tuple[Lists, pa.Table, Ids | None]

#: The ids and parts that one task merges, and that one deals out at a time.
_MERGED_SIZE, _DEALT_SIZE = 1 << 23, 1 << 21


def with_fingerprints(labels: pa.Table, prints: Words) -> pa.Table:
    return labels.append_column("", pa.Array.from_buffers(pa.binary(16), len(prints), [None, pa.py_buffer(prints)]))


def merged(
    drafts: DataFrame,
    renumber: Callable[[Batches], Iterator[Renumbered]],
    size: int,
    items: int,
    strata: tuple[Sequence[Within | Condition], pa.Array | None],
) -> DataFrame:
    """Blocks of whole baskets, from drafts that have `size` ids and parts. `strata` has their columns and names."""
    cores = executor_cores(drafts.sparkSession)
    tasks = cores * -(-size // (cores * _MERGED_SIZE))
    # Spark hashes a key to choose its partition, which deals evenly only with several keys for each.
    keys = max(4 * tasks, min(16 * tasks, 512)) if size > _DEALT_SIZE // 16 else tasks
    dealt = drafts.transform(mapped, partial(_deal, renumber, keys), f"key long, {LISTS_SCHEMA}, labels binary")
    return dealt.repartition(tasks, "key").transform(mapped, partial(_merge, items, *strata), BLOCK_SCHEMA)


def _deal(renumber: Callable[[Batches], Iterator[Renumbered]], keys: int, batches: Batches) -> Batches:
    for parts, labels, strata in _together(renumber(batches)):
        # The table of fingerprints does not use these bits, so a task's keys still spread over all of it.
        offsets, order = groups_of((_fingerprints(labels)[:, 1].astype(np.uint32) % keys).astype(np.int32), keys)
        parts, labels, strata = parts.take(order), labels.take(order), strata_at(strata, order)
        rows = [
            (
                key,
                *packed(parts.part(start, stop), strata_at(strata, slice(start, stop))),
                to_stream(labels[start:stop]),
            )
            for key, (start, stop) in enumerate(pairwise(offsets))
            if start < stop
        ]
        yield as_batch(*map(pa.array, zip(*rows, strict=True)))


def _together(drafts: Iterable[Renumbered]) -> Iterator[Renumbered]:
    waiting, size = list[Renumbered](), 0

    def all_waiting() -> Renumbered:
        parts, strata = joined((lists, codes) for lists, _, codes in waiting)
        return parts, pa.concat_tables(labels for _, labels, _ in waiting).combine_chunks(), strata

    for draft in drafts:
        waiting.append(draft)
        if (size := size + draft[0].size + len(draft[0].values)) >= _DEALT_SIZE:
            yield all_waiting()
            waiting, size = [], 0
    if waiting:
        yield all_waiting()


def _merge(items: int, columns: Sequence[Within | Condition], names: pa.Array, batches: Batches) -> Batches:
    merger = Merger(lambda key, *codes: disagreement(columns, key, *names.take([*codes]).to_pylist()))
    firsts, places = [], []
    for batch in filter(len, batches):
        (parts, strata), labels = joined(with_strata(batch)), from_streams(batch["labels"]).combine_chunks()
        owners, new = merger.add(parts, _fingerprints(labels), strata, labels.columns[1:-1])
        firsts.append(labels.remove_column(labels.num_columns - 1).take(new))
        places.append((owners, labels.column(0).to_numpy()))
    if not merger.size:
        return
    earliest = np.full(merger.size, np.iinfo(np.int64).max)
    for owners, own in places:
        np.minimum.at(earliest, owners, own)
    labels = pa.concat_tables(firsts).set_column(0, "", pa.array(earliest))
    baskets = merger.baskets(np.arange(items, dtype=np.int32), Budget(1 << 62), "Merging")
    yield from (as_batch(*block) for block in blocks_of(baskets, labels, merger.strata if columns else None))


def _fingerprints(labels: pa.Table) -> Words:
    column = labels.column(labels.num_columns - 1).chunk(0)
    return np.frombuffer(column.buffers()[1], np.uint64, 2 * len(column), 16 * column.offset).reshape(-1, 2)
