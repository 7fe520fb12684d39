"""Any input to transactions in this process's memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from sparkrules.core.arrays import Lists
from sparkrules.core.run import Run
from sparkrules.core.vocabulary import positions
from sparkrules.data.read_record import ReadRecord
from sparkrules.data.transactions import Transactions
from sparkrules.errors import MemoryLimitError
from sparkrules.options.reading import ReadOptions
from sparkrules.reading import limits
from sparkrules.reading.labels import commonest_labels
from sparkrules.reading.layouts.choice import no_transactions
from sparkrules.reading.layouts.conditions import disagreement, stratum_names
from sparkrules.reading.merging import Merger
from sparkrules.reading.names import build_vocabulary
from sparkrules.reading.numbering import Names
from sparkrules.reading.rows import Piece, Tally, one_type
from sparkrules.reading.sources import Source, open_source, summary_of


def read_transactions(data: Any, options: ReadOptions, run: Run) -> Transactions:
    """The transactions in the order of the input. In the long layout, that is the order of their first rows."""
    try:
        with open_source(data, options, run.budget) as source:
            return _read(source, options, run)
    except MemoryLimitError as error:
        raise MemoryLimitError(f"{error} Give more with --memory, or read it with --engine spark.") from None


def _read(source: Source, options: ReadOptions, run: Run) -> Transactions:
    plan, purpose = source.plan, f"Reading {source.name}"
    items, strata, tally, counts = Names(), Names(), Tally(), np.zeros(0, np.int64)
    merger = Merger(lambda key, *codes: disagreement(plan.strata, key, *strata.to_arrow().take([*codes]).to_pylist()))
    keys: list[list[pa.Array]] = [[] for _ in plan.keys if options.keep_keys]
    # Each thread takes memory of its own, and so do the batches that are read before the budget is next asked.
    threads, ahead = max(1, min(run.threads, run.budget.limit >> 27)), run.budget.limit // 16
    for piece in _side_by_side(source.tasks, threads):
        tables = merger.numbering.growth(piece.size) if plan.layout == "long" else 0
        tables += items.numbering.growth(len(piece.items.names))
        run.budget.require(ahead + tables + 16 * (piece.size + len(piece.items.codes)), purpose)
        raw_ids = items.add(piece.items.names)
        limits.check_items(items.numbering.size)
        own_strata = None if piece.strata is None else piece.strata.translate(strata.add(piece.strata.names))
        _, new = merger.add(Lists(piece.offsets, raw_ids.take(piece.items.codes)), piece.prints, own_strata, piece.keys)
        for kept, column in zip(keys, piece.keys, strict=False):
            kept.append(column.take(new))
        if options.bins:
            counts = np.pad(counts, (0, items.numbering.size - len(counts)))
            np.add.at(counts, raw_ids, np.bincount(piece.items.codes, minlength=len(raw_ids)))
        tally += piece.tally
    pa.default_memory_pool().release_unused()  # NumPy cannot use what Arrow's allocator keeps.
    summary = summary_of(source.name, plan, source.facts, tally)
    if not merger.size:
        raise no_transactions(source.name, summary["notes"])

    raw_names = items.to_arrow()
    run.budget.require(6 * raw_names.nbytes + 150 * len(raw_names), purpose)
    vocabulary, ids, notes = build_vocabulary(raw_names, options, plan.table_columns, counts if options.bins else None)
    summary["notes"] += notes
    transactions = Transactions(
        merger.baskets(ids, run.budget, purpose),
        replace(vocabulary, numbers=source.item_numbers),
        summary,
        pa.Table.from_arrays([one_type(parts) for parts in keys], plan.key_names) if keys else None,
        ReadRecord.of(options, source.facts.get("encoding"), vocabulary.ranges if plan.table_columns else None),
        labels=commonest_labels(tally.labels, vocabulary),
    )
    if plan.strata:
        names = stratum_names(strata.to_arrow(), plan.strata)
        transactions.strata, transactions.strata_count = positions(strata.to_arrow(), names)[merger.strata], len(names)
    return transactions


def _side_by_side(tasks: Iterable[Callable[[], Piece]], threads: int) -> Iterator[Piece]:
    """The outcomes in order. This thread reads ahead, by no more than the others can work on."""
    if threads == 1:
        yield from (task().compacted() for task in tasks)
        return
    with ThreadPoolExecutor(min(threads, 4), "sparkrules-reading") as pool:
        running: deque[Future[Piece]] = deque()
        for task in tasks:
            running.append(pool.submit(lambda task: task().compacted(), task))
            if len(running) > min(threads, 4):
                yield running.popleft().result()
        yield from (future.result() for future in running)
