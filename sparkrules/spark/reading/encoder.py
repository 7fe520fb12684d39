"""Baskets of names to blocks of ids in the executors.

The input is read once, into drafts: pieces that each number their own names. Only the names go to the driver, which
makes the vocabulary, and the drafts are then renumbered and spread evenly.
"""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession

from sparkrules.core.arrays import Counts, Ids, Lists
from sparkrules.core.vocabulary import Vocabulary, codes_of, dictionary_of, positions
from sparkrules.data.transactions import Transactions
from sparkrules.errors import InputError
from sparkrules.reading import limits
from sparkrules.reading.labels import commonest_labels
from sparkrules.reading.layouts.choice import no_transactions
from sparkrules.reading.layouts.conditions import Condition, Within, stratum_names
from sparkrules.reading.merging import without_repeats
from sparkrules.reading.names import list_offsets
from sparkrules.reading.rows import Tally
from sparkrules.spark.engine import blocks
from sparkrules.spark.engine.blocks import (
    BLOCK_SCHEMA,
    LISTS_SCHEMA,
    as_batch,
    blocks_of,
    from_streams,
    labels_of,
    packed,
    to_stream,
    unpacked,
    with_strata,
)
from sparkrules.spark.engine.cached_frame import Kept
from sparkrules.spark.engine.dataset import SparkDataset
from sparkrules.spark.engine.mapping import mapped
from sparkrules.spark.failures import CHANGED_INPUT
from sparkrules.spark.frames import Batches, collect, from_blobs
from sparkrules.spark.reading.merging import Renumbered, merged
from sparkrules.spark.session import executor_cores

#: From the distinct raw names and how often each occurs: the vocabulary, the id of each or −1, and notes.
Naming = Callable[[pa.Array, Counts], tuple[Vocabulary, Ids, list[str]]]

#: Drafts are small so that they spread evenly. Those of parts are shuffled anyway.
_DRAFT_SIZE, _PARTS_SIZE = 1 << 17, 1 << 21
#: Up to this many names of all drafts are merged on the driver, which saves a shuffle.
_FEW_NAMES = 2_000_000


class RawBaskets(NamedTuple):
    #: The raw names of each transaction.
    lists: pa.Array
    labels: pa.Table
    #: The name of each transaction's stratum.
    strata: pa.Array | None = None
    tally: Tally = Tally()


class Reader(NamedTuple):
    """How the executors get baskets from the batches of a DataFrame."""

    read: Callable[[Batches], Iterator[RawBaskets]]
    lists_type: str
    summary: Callable[[Tally], dict[str, Any]]
    strata: Sequence[Within | Condition] = ()
    #: The baskets are parts of transactions, and their last label is the fingerprint of their key.
    in_parts: bool = False


def encode(frame: DataFrame, naming: Naming, summary: dict[str, Any], work_dir: str | None) -> SparkDataset:
    """From an `items` column with a list of raw names for each transaction. Any other columns are its keys."""
    reader = Reader(_items_column, frame.schema["items"].dataType.simpleString(), lambda _: summary)
    return encode_with(frame, reader, naming, work_dir)


def encode_with(frame: DataFrame, reader: Reader, naming: Naming, work_dir: str | None) -> SparkDataset:
    schema = f"{LISTS_SCHEMA}, labels binary, size long, longest long, tally binary, names {reader.lists_type}"
    drafted = frame.transform(
        mapped,
        partial(_draft, reader.read, _PARTS_SIZE if reader.in_parts else _DRAFT_SIZE),
        f"{schema}, counts array<long>, stratum_names array<string>",
    )
    with closing(Kept(drafted, work_dir)) as drafts, ExitStack() as on_failure:
        facts = "spark_partition_id()", "rows", "size", "longest", "size(names)", "tally"
        places, rows, ids, longest, names, tallies = map(np.array, collect(drafts.frame.selectExpr(*facts)).columns)
        tally = sum(map(pickle.loads, tallies), Tally())
        summary = reader.summary(tally)
        if not rows.sum():
            raise no_transactions(summary["source"], summary.get("notes", ()))
        raw_names, counts = _distinct_names(drafts.frame, few=names.sum() <= _FEW_NAMES)
        vocabulary, raw_ids, notes = naming(raw_names, counts)
        strata = None
        if reader.strata:
            found = collect(drafts.frame.selectExpr("explode(stratum_names)").distinct()).column(0)
            strata = stratum_names(found.combine_chunks(), reader.strata)

        filled = drafts.frame.where("rows > 0").drop("tally", "counts")
        renumber, sizes = partial(_renumber, raw_names, raw_ids, strata), (rows + ids)[rows > 0]
        if reader.in_parts:
            final = merged(filled, renumber, int(sizes.sum()), len(vocabulary), (reader.strata, strata))
        else:
            spread = _spread(filled, places[rows > 0], sizes, len(vocabulary))
            final = spread.transform(mapped, partial(_as_blocks, renumber), BLOCK_SCHEMA)
        most = limits.MAX_BASKET if reader.in_parts else int(longest.max())
        summary = {**summary, "notes": [*summary.get("notes", ()), *notes]}
        dataset = SparkDataset(final, vocabulary, min(most, len(vocabulary)), summary, work_dir)
        on_failure.enter_context(dataset)
        dataset.labels = commonest_labels(tally.labels, vocabulary)
        dataset.strata_count = len(strata) if strata else 1
        if (dataset.rows != rows.sum() and not reader.in_parts) or not dataset.item_counts.all():
            raise InputError(CHANGED_INPUT)
        on_failure.pop_all()
    return dataset


def hand_over(spark: SparkSession, transactions: Transactions, work_dir: str | None) -> SparkDataset:
    """Rows that the embedded reader has read."""
    labels = labels_of(0, transactions.rows, transactions.keys)
    rows = list(blocks_of(transactions.baskets, labels, transactions.strata, executor_cores(spark)))
    frame, longest = from_blobs(spark, rows, BLOCK_SCHEMA), len(transactions.size_counts)
    summary, reading, strata_count = transactions.summary, transactions.reading, transactions.strata_count
    dataset = SparkDataset(frame, transactions.vocabulary, longest, summary, work_dir, reading, strata_count)
    dataset.labels = transactions.labels
    return dataset


def _distinct_names(drafts: DataFrame, few: bool) -> tuple[pa.Array, Counts]:
    names = drafts.selectExpr("inline(arrays_zip(names, counts))")
    if not few:
        names = names.groupBy("names").sum("counts").limit(limits.MAX_ITEMS + 1)
    table = collect(names)
    coded = dictionary_of(table.column(0))
    limits.check_items(len(coded.dictionary))
    counts = np.zeros(len(coded.dictionary), np.int64)
    np.add.at(counts, codes_of(coded.indices), table.column(1).to_numpy())
    return coded.dictionary, counts


def _spread(drafts: DataFrame, places: Ids, sizes: Counts, items: int) -> DataFrame:
    """A partition for each core, or as many as keep them small. Drafts that lie about so already stay in place."""
    cores, width = executor_cores(drafts.sparkSession), np.min_scalar_type(items).itemsize
    rounds = -(-int(sizes.sum()) * width // (cores * blocks.PARTITION_BYTES))
    wanted, loads = min(len(sizes), rounds * cores), np.bincount(places, sizes)
    if len(loads) <= max(3 * cores, wanted) and loads.max() <= 1.5 * sizes.sum() / wanted:
        return drafts
    return drafts.repartition(wanted)


# The rest runs in the executors.


def _items_column(batches: Batches) -> Iterator[RawBaskets]:
    first = TaskContext.get().partitionId() << 40  # type: ignore[union-attr]
    for batch in batches:
        yield RawBaskets(batch["items"], labels_of(first, len(batch), pa.table(batch).drop_columns("items")))
        first += len(batch)


def _draft(read: Callable[[Batches], Iterator[RawBaskets]], size: int, batches: Batches) -> Batches:
    for all_lists, labels, all_strata, tally in read(batches):
        # Where there are no baskets, an empty draft still carries the tally.
        for start, stop in blocks.cuts(list_offsets(all_lists), size) or [(0, 0)]:
            lists = all_lists[start:stop]
            coded = dictionary_of(lists.flatten())
            _require_text(coded.dictionary)
            baskets = Lists(list_offsets(lists), codes_of(coded.indices))
            baskets = baskets.keep(baskets.values >= 0) if coded.null_count else baskets
            counts = np.bincount(baskets.values, minlength=len(coded.dictionary))
            strata = dictionary_of(pa.array([], pa.string()) if all_strata is None else all_strata[start:stop])
            names = (
                pa.ListArray.from_arrays([0, len(each)], each)
                for each in (coded.dictionary, pa.array(counts), strata.dictionary)
            )
            sizes = len(baskets.values), int(baskets.lengths.max(initial=0)), pickle.dumps(Tally() if start else tally)
            yield as_batch(*packed(baskets, codes_of(strata.indices)), to_stream(labels[start:stop]), *sizes, *names)


def _require_text(names: pa.Array) -> None:
    try:
        names.validate(full=True)
    except pa.ArrowInvalid:
        raise InputError("An item name is not UTF-8 text. Read the input with its own encoding (--encoding).") from None


def _as_blocks(renumber: Callable[[Batches], Iterator[Renumbered]], batches: Batches) -> Batches:
    for baskets, labels, strata in renumber(batches):
        yield from (as_batch(*block) for block in blocks_of(without_repeats(baskets), labels, strata))


def _renumber(raw_names: pa.Array, raw_ids: Ids, all_strata: pa.Array | None, batches: Batches) -> Iterator[Renumbered]:
    for batch in batches:
        ids = [raw_ids[places] for places in _places(batch["names"], raw_names)]
        drafts = zip(ids, unpacked(batch), strict=True)
        baskets = Lists.concatenate([Lists(draft.offsets, own[draft.values]) for own, draft in drafts])
        strata = None
        if all_strata is not None:
            codes = zip(_places(batch["stratum_names"], all_strata), with_strata(batch), strict=True)
            strata = np.concatenate([places[own] for places, (_, own) in codes])
        yield baskets, from_streams(batch["labels"]), strata


def _places(names: pa.Array, among: pa.Array) -> list[Ids]:
    """For each draft, where its names are among those of all drafts."""
    places = positions(names.flatten(), among)
    if (places < 0).any():
        raise InputError(CHANGED_INPUT)
    return np.split(places, list_offsets(names)[1:-1])
