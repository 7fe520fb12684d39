"""Runs the layouts' rules in the executors."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, groupby, pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext
from pyspark.sql import DataFrame

from sparkrules.core.arrays import Counts, Ids, offsets_of
from sparkrules.core.vocabulary import Vocabulary, flags_of
from sparkrules.data.read_record import ReadRecord
from sparkrules.errors import InputError
from sparkrules.options.common import InputOptions
from sparkrules.reading.formats.delimited import Delimited
from sparkrules.reading.formats.files import BLOCK_SIZE, File, Files, decoded_blocks
from sparkrules.reading.formats.json_lines import JsonLines
from sparkrules.reading.formats.parquet import columns_of
from sparkrules.reading.layouts.plan import Plan
from sparkrules.reading.layouts.rules import apply_layout
from sparkrules.reading.names import build_vocabulary, integers_if_whole, is_number
from sparkrules.reading.rows import Coded, Piece, TypedRows, is_list
from sparkrules.reading.sources import summary_of
from sparkrules.spark.engine.dataset import SparkDataset
from sparkrules.spark.frames import Batches
from sparkrules.spark.reading.encoder import RawBaskets, Reader, encode_with
from sparkrules.spark.reading.files import joined_lines, path_in
from sparkrules.spark.reading.merging import with_fingerprints

#: Each piece comes with a number that orders its rows in the whole input: that of its first row.
Placed = Iterator[tuple[int, Piece]]
#: Room for this many rows for each byte of a file, which gzip cannot pass.
_ROWS_PER_BYTE = 1024
_IN_UTC = pa.timestamp("us", "UTC")


class Pieces(NamedTuple):
    frame: DataFrame
    #: Runs in the executors, on the batches of `frame`.
    read: Callable[[Batches], Placed]
    plan: Plan
    #: The type of each column of the plan's header. Text has none.
    types: Sequence[pa.DataType]
    item_numbers: pa.Table | None = None


class Part(NamedTuple):
    name: str
    #: The bytes of the files before this one.
    offset: int = 0
    partitions: Mapping[str, str | None] = {}


class TableColumns(NamedTuple):
    names: Sequence[str]
    #: The positions of those that come from a file's partitions.
    unstored: Sequence[int] = ()


@dataclass(frozen=True)
class Origin:
    """What the executors know of the input's files."""

    name: str
    parts: dict[str, Part] = field(default_factory=dict)

    @classmethod
    def of(cls, files: Files) -> Origin:
        offsets = offsets_of([file.size for file in files.parts]).tolist()
        parts = {
            _path_of(file) if len(files.parts) > 1 else "": Part(file.name, offset, file.partitions)
            for file, offset in zip(files.parts, offsets, strict=False)
        }
        return cls(files.name, parts)

    def part(self, uri: str) -> Part:
        return self.parts.get(unquote(urlsplit(uri).path), Part(uri))


def encode_pieces(pieces: Pieces, name: str, facts: dict[str, Any], options: InputOptions) -> SparkDataset:
    plan, frame = pieces.plan, pieces.frame
    cells = [_value_type(pieces.types[at]) for at in plan.columns] if pieces.types else []
    numbers = plan.layout in ("baskets", "long") and bool(cells) and all(map(is_number, cells))
    item_type = _stored_type(cells[0]) if numbers and len(cells) == 1 else "string"
    key_types = [_stored_type(pieces.types[at]) if pieces.types else "string" for at in plan.keys]
    stored = partial(_stored, pieces.read, item_type, key_types, name)

    read = partial(_baskets, stored, plan.key_names if options.keep_keys or plan.strata else [])

    def naming(names: pa.Array, counts: Counts) -> tuple[Vocabulary, Ids, list[str]]:
        # Whether floats are all whole is known only now.
        names = integers_if_whole(names) if numbers else names
        vocabulary, ids, notes = build_vocabulary(names, options, plan.table_columns, counts)
        return replace(vocabulary, numbers=pieces.item_numbers), ids, notes

    reader = Reader(
        read, f"array<{item_type}>", partial(summary_of, name, plan, facts), plan.strata, plan.layout == "long"
    )
    dataset = encode_with(frame, reader, naming, options.work_dir)
    ranges = dataset.vocabulary.ranges if plan.table_columns else None
    dataset.reading = ReadRecord.of(options, facts.get("encoding"), ranges)
    dataset.partitions.number_keys = [
        place
        for place, at in enumerate(plan.keys)
        if options.keep_keys and pieces.types and is_number(pieces.types[at])
    ]
    return dataset


def scale_of(plan: Plan) -> int:
    """How large a task's batches are. Those of other layouts become several drafts, which would each get all names."""
    return 8 if plan.layout == "long" else 1


def _value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if is_list(kind) else kind


def _stored_type(kind: pa.DataType) -> str:
    return "long" if pa.types.is_signed_integer(kind) else "string"


def _path_of(file: File) -> str:
    if isinstance(file.content, str):
        return os.path.abspath(file.content)
    return path_in(file.name)


# The rest runs in the executors.


def pieces_of_lines(reader: Delimited | JsonLines, origin: Origin, batches: Batches) -> Placed:
    for (uri, start, _), runs in groupby(_splits(batches), key=lambda run: run[0]):
        part = origin.part(uri)
        blocks = _blocks((batch["line"] for _, batch in runs), part.name, scale_of(reader.plan))
        place = (part.offset + start) * _ROWS_PER_BYTE
        for rows in reader.batches(blocks, part.name, from_start=start == 0):
            yield place, reader.piece(rows)
            place += rows.size


def pieces_of_table(plan: Plan, columns: TableColumns, origin: Origin, batches: Batches) -> Placed:
    size = (scale_of(plan) - 1) * BLOCK_SIZE
    placed = typed_rows(columns, plan.needed, origin, batches, size)
    return ((place, apply_layout(rows, plan)) for place, rows in placed)


def typed_rows(
    columns: TableColumns, chosen: Sequence[int], origin: Origin, batches: Batches, size: int = 0
) -> Iterator[tuple[int, TypedRows]]:
    """The rows as the embedded reader sees them, each batch with its place."""
    for (uri, start, _), runs in groupby(_splits(batches), key=lambda run: run[0]):
        part, task = origin.part(uri) if origin.parts else Part(origin.name), TaskContext.get()
        place = (part.offset + start) * _ROWS_PER_BYTE if origin.parts or not task else task.partitionId() << 40
        stored = [f"c{at}" for at in chosen if at not in columns.unstored]
        partitions = {f"c{at}": part.partitions.get(columns.names[at]) for at in columns.unstored}
        for batch in _larger((batch.select(stored) for _, batch in runs), size):
            values = columns_of(batch, {at: f"c{at}" for at in chosen}, partitions)
            if origin.parts:  # Spark moves a file's timestamps from UTC to the time zone of the session.
                values |= {at: own.cast(_IN_UTC) for at, own in values.items() if getattr(own.type, "tz", None)}
            yield place, TypedRows(values, part.name)
            place += len(batch)


def _larger(batches: Iterable[pa.RecordBatch], least: int) -> Batches:
    """Batches of `least` bytes. In the 10,000 sales lines that Spark sends at a time, most items occur only once."""
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in chain(batches, [None]):
        if held and (batch is None or size >= least):
            yield from pa.Table.from_batches(held).combine_chunks().to_batches()
            held, size = [], 0
        if batch is not None:
            held.append(batch)
            size += batch.get_total_buffer_size()


def _splits(batches: Batches) -> Iterator[tuple[tuple[str, int, bool], pa.RecordBatch]]:
    """Cuts the batches where a task goes on to another split. The key is its `file`, `start` and `last`."""
    for batch in filter(len, batches):
        if "file" not in batch.schema.names:
            yield ("", 0, False), batch
            continue
        changes = np.logical_or(*(flags_of(pc.not_equal(batch[key][1:], batch[key][:-1])) for key in ("file", "start")))
        for start, stop in pairwise([0, *(np.flatnonzero(changes) + 1), len(batch)]):
            file, first, last = (batch[key][start].as_py() for key in ("file", "start", "last"))
            yield (file, first, last), batch[start:stop]


def _blocks(lines: Iterable[pa.Array], name: str, scale: int) -> Iterator[bytes]:
    held = bytearray()
    for column in lines:
        if len(held) >= scale * BLOCK_SIZE:
            yield from decoded_blocks(io.BytesIO(held), "utf-8-sig", name, 2 * scale)
            held.clear()
        held += joined_lines(column)
    yield from decoded_blocks(io.BytesIO(held), "utf-8-sig", name, 2 * scale)


def _stored(
    read: Callable[[Batches], Placed], item_type: str, key_types: Sequence[str], source: str, batches: Batches
) -> Placed:
    """The pieces with the types that all tasks share."""

    def typed(names: pa.Array, kind: str) -> pa.Array:
        if kind == "long" and len(names) and not pa.types.is_integer(names.type):
            raise InputError(f"A field of {source} holds whole numbers and then other values. It must keep one type.")
        return names.cast(pa.int64() if kind == "long" else pa.string())

    for place, piece in read(batches):
        piece = piece.compacted()
        items = Coded(piece.items.codes, typed(piece.items.names, item_type))
        yield place, piece._replace(items=items, keys=list(map(typed, piece.keys, key_types, strict=True)))


def _baskets(read: Callable[[Batches], Placed], key_names: list[str], batches: Batches) -> Iterator[RawBaskets]:
    for place, piece in read(batches):
        lists = pa.LargeListArray.from_arrays(piece.offsets, pa.DictionaryArray.from_arrays(*piece.items))
        labels = pa.table([place + np.arange(piece.size), *piece.keys[: len(key_names)]], ["", *key_names])
        labels = labels if piece.prints is None else with_fingerprints(labels, piece.prints)
        yield RawBaskets(lists, labels, piece.strata and piece.strata.to_arrow(), piece.tally)
