"""The file or folder that a call writes its result to, in batches if the result is large."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.api.locations import target_of
from sparkrules.core.budget import Budget
from sparkrules.core.disk import Disk
from sparkrules.core.run import Run
from sparkrules.data.dataset import Dataset
from sparkrules.errors import InputError, MemoryLimitError
from sparkrules.options.output import WriteOptions
from sparkrules.results.display.previews import leading_rows
from sparkrules.results.display.wording import counted_rows
from sparkrules.results.record import ResultRecord
from sparkrules.results.storage import exports, folders, parquet, workbook
from sparkrules.results.storage.addresses import locate
from sparkrules.results.storage.batches import Rows, plain_schema, plain_size
from sparkrules.results.storage.place import Place
from sparkrules.results.streams import Executors, Spread, Stream, Written, piece_bytes
lazy from sparkrules.spark.engine.writing import SparkExecutors

#: How many rows of a stream stay in memory, for previews.
HEAD_ROWS = 1000
#: One piece in so many is encoded on trial, to tell whether the rest will fit the disk.
_TRIAL_EVERY = 16
#: What a writer's code, threads and buffers take, beside the pieces that it holds.
_WRITER_BYTES = 14 << 20


class Destination:
    """With no `output` it does nothing. Otherwise it refuses at once what would be refused after the work.

    `kind` is the class of the result, if the records that it is given have none yet.
    """

    def __init__(self, kind: type[ResultRecord] | None, output: Any, overwrite: Any, *inputs: Any) -> None:
        options = WriteOptions.parse({"output": output, "overwrite": overwrite})
        self._kind, self._path, self._overwrite = kind, options.output, options.overwrite
        if (path := self._path) is None:
            return
        if path in ("", "-"):
            raise InputError("-o needs the name of a file or folder. For standard output, use --format jsonl or csv.")
        for source in inputs:
            is_file = isinstance(source, str | os.PathLike) and os.path.exists(source)
            if is_file and os.path.realpath(source) == os.path.realpath(path):
                raise InputError(f"The output {path} is this run's input. Choose another name.")
        self._ending = "" if path.endswith(("/", os.sep)) else exports.ending_of(path)
        self._target = target_of(path)
        (exports.check_file if self._ending else folders.check_folder)(self._target, self._overwrite)

    def open(self, run: Run) -> None:
        """Lets the run's result stream. By now Spark has started, if it is to, and may reach the path in its way."""
        if self._path is not None:
            self._target = target_of(self._path)
            run.disk = Disk(self._path, locate(self._target).free_bytes)

    def executors(self, dataset: Dataset | None) -> Executors | None:
        """Those of the data set, if they can write the result. A single file has one writer, which is the driver."""
        if self._path is None or self._ending or dataset is None or dataset.engine_name != "spark":
            return None
        executors = SparkExecutors(dataset.partitions)  # type: ignore[attr-defined]
        return executors if executors.reach(locate(self._target)) else None

    def deliver(self, result: ResultRecord, run: Run | None = None, dataset: Dataset | None = None) -> ResultRecord:
        """Write the result. What comes back reads streamed rows when it needs them."""
        if self._path is None:
            return result
        result = self._kind.of(result) if self._kind else result
        if not (run and run.disk and isinstance(stream := result.content, Stream)):
            self._write(result, result.table)
            return result
        if self._ending == ".xlsx":
            workbook.check_rows(len(result))
        passage, executors = _Passage(result, run, run.disk, self._ending), self.executors(dataset)
        if spread := executors and stream.spread and stream.spread(executors, stream.finish):
            self._write(result, partial(passage.write_parts, spread))
        else:
            self._write(result, passage.reader(map(stream.finish, stream.pieces)), piece_bytes(run))
        read = partial(_read_back, locate(self._target), self._ending, result.kind, len(result), passage.head)
        return replace(result, table=Written(len(result), passage.head, partial(read, passage.size)))

    def _write(self, result: ResultRecord, rows: Rows | folders.Writer, group_bytes: int | None = None) -> None:
        if self._ending:
            exports.export(rows, self._target, self._overwrite, group_bytes)
        else:
            writer = rows if callable(rows) else partial(parquet.write_table, rows, group_bytes=group_bytes)
            tables = result.stored()[1] | {result.kind: writer}
            folders.write_folder(self._target, lambda: result.stored()[0], tables, self._overwrite)


NOWHERE = Destination(None, None, False)


class _Passage:
    """Watches a stream on its way to the disk."""

    #: The rows that a preview shows, and about the bytes that all would take in memory.
    head: pa.Table
    size = 0

    def __init__(self, result: ResultRecord, run: Run, disk: Disk, ending: str) -> None:
        self._result, self._run, self._disk, self._ending = result, run, disk, ending

    def reader(self, pieces: Iterator[pa.Table]) -> pa.RecordBatchReader:
        first = next(pieces)
        pa.system_memory_pool().release_unused()
        writer = 0 if self._ending == ".xlsx" else _WRITER_BYTES  # A workbook is written a row at a time.
        self._run.budget.require(writer + 6 * piece_bytes(self._run), "Writing the result")
        self.head = first.schema.empty_table()
        return pa.RecordBatchReader.from_batches(first.schema, self._batches(chain([first], pieces)))

    def write_parts(self, spread: Spread, place: Place) -> folders.Facts:
        rows = len(self._result)
        self._disk.require_rows(rows, counted_rows(self._result.kind, rows))
        parts = spread(place, rows)
        self.head = parquet.first_rows((place / part for part in parts), HEAD_ROWS)
        self.size = self.head.nbytes * rows // max(1, len(self.head))
        self._result.summary["seconds"] = round(self._run.seconds, 3)
        return {"rows": rows, "parts": parts}

    def _batches(self, pieces: Iterator[pa.Table]) -> Iterator[pa.RecordBatch]:
        result, done = self._result, 0
        for number, piece in enumerate(pieces):
            if number % _TRIAL_EVERY == 1:
                self._require_room(piece, len(result) - done)
            self.head = _leading(result.kind, self.head, piece)
            self.size += sum(map(plain_size, piece.to_batches()))
            yield from piece.to_batches()
            done += len(piece)
            self._run.progress("Writing", done, len(result))
        result.summary["seconds"] = round(self._run.seconds, 3)

    def _require_room(self, piece: pa.Table, rows: int) -> None:
        """For `rows` more like the piece's. Few rows are no guide, since each file has its overhead."""
        if len(piece) >= HEAD_ROWS and 100 * rows * piece.nbytes / len(piece) > self._disk.free():
            size = rows * exports.encoded_size(piece, self._ending) / len(piece)
            self._disk.require(size, counted_rows(self._result.kind, len(self._result)))


def _leading(kind: str, head: pa.Table, piece: pa.Table) -> pa.Table:
    """The rows that lead a preview of both. They are copied, or they would keep the whole piece in memory."""
    if len(head) == HEAD_ROWS:
        if kind != "itemsets":
            return head
        piece = piece.filter(pc.greater(piece["count"], head["count"][-1]))
    rows = pa.concat_tables([head, leading_rows(kind, piece, {}, HEAD_ROWS)])
    return leading_rows(kind, rows, {}, HEAD_ROWS).combine_chunks()


def _read_back(place: Place, ending: str, kind: str, rows: int, head: pa.Table, size: int) -> pa.Table:
    written = f"These {counted_rows(kind, rows)} were written to {place} in batches"
    if ending not in ("", ".parquet"):
        raise InputError(f"{written}, and only a folder or a .parquet file is read back. Write one of those.")
    if size > Budget().limit:
        raise MemoryLimitError(f"{written}, and are too many for memory. Query them there, with Spark or DuckDB.")
    try:
        table = parquet.read_table([place]) if ending else folders.read_folder(place)[1][kind]
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{written}, and cannot be read back: {error}") from None
    if len(table) != rows or leading_rows(kind, table, {}, HEAD_ROWS) != head.cast(plain_schema(head.schema)):
        raise InputError(f"{written}, and it now holds others.")
    return table
