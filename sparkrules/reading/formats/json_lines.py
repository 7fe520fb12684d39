"""JSON: an object or a bare list of items on each line, or one array of them."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from sparkrules.errors import InputError
from sparkrules.options.reading import ReadOptions
from sparkrules.reading.formats.files import BLOCK_SIZE, File
from sparkrules.reading.formats.tables import array_of, header_of
from sparkrules.reading.layouts.choice import no_transactions, plan_table
from sparkrules.reading.layouts.plan import Plan
from sparkrules.reading.layouts.rules import apply_layout
from sparkrules.reading.rows import Piece, Rows, TypedRows, is_list

_BARE_LIST = re.compile(rb"^[ \t]*\[.*", re.MULTILINE)


@dataclass(frozen=True)
class JsonLines:
    plan: Plan
    #: The fields of the plan's header, as the file spells them.
    fields: tuple[str, ...]
    #: Their types at the start of the file.
    types: tuple[pa.DataType, ...]
    item_names = None

    @property
    def facts(self) -> dict[str, Any]:
        return {}

    def batches(self, blocks: Iterable[bytes], source: str, from_start: bool) -> Iterator[Rows]:
        before = 0
        for block in filter(bytes.strip, blocks):
            table = read_block(block, source)
            unknown = set(table.column_names).difference(self.fields)
            if unknown and self.plan.layout != "long" and self.plan.list_separator is None:
                raise InputError(f"{source} has the field {min(unknown)!r}, which the first lines of the input lack.")
            columns = {at: _field(table, self.fields[at]) for at in self.plan.needed}
            yield TypedRows(columns, source, before if from_start else None)
            before += table.num_rows

    def piece(self, rows: Rows) -> Piece:
        return apply_layout(rows, self.plan)


def plan_json_lines(file: File, options: ReadOptions) -> JsonLines:
    head = file.head(options.encoding, BLOCK_SIZE)
    if not head.strip():
        raise no_transactions(file.name)
    table = read_block(head, file.name)
    sample = TypedRows({at: column.combine_chunks() for at, column in enumerate(table.columns)}, file.name, 0)
    header = header_of(table.column_names)
    return JsonLines(plan_table(header, sample, options), tuple(table.column_names), tuple(table.schema.types))


def read_block(block: bytes, source: str) -> pa.Table:
    lines = _BARE_LIST.sub(rb'{"items":\g<0>}', block) if block.lstrip().startswith(b"[") else block
    whole = arrow_json.ReadOptions(use_threads=False, block_size=len(lines) + 1)
    with suppress(pa.ArrowException):
        table = arrow_json.read_json(pa.BufferReader(lines), whole)
        # Arrow takes text that looks like a date for one, which would change its spelling.
        schema = pa.schema([field.with_type(_without_dates(field.type)) for field in table.schema])
        if schema != table.schema:
            table = arrow_json.read_json(pa.BufferReader(lines), whole, arrow_json.ParseOptions(explicit_schema=schema))
        if not any(map(_may_be_rounded, table.columns)):
            return table
    # Python is slower, but its integers are exact and a field may change its type.
    return _table_of([_parsed(line, source) for line in block.split(b"\n") if line.strip()], source)


def read_arrays(files: Sequence[File], encoding: str | None, source: str) -> pa.Table:
    return _table_of([row for file in files for row in _parsed(file.head(encoding, sys.maxsize), file.name)], source)


def _parsed(text: bytes, source: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"Cannot read {source}: {getattr(error, 'msg', error)}. "
            "It must be one whole JSON array, or have one whole JSON object or list on each line."
        ) from None


def _table_of(rows: list[Any], source: str) -> pa.Table:
    records = [{"items": row} if row is None or isinstance(row, list) else row for row in rows]
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{source} has rows that are neither JSON objects nor lists of items.")
    fields = dict.fromkeys(*record for record in records)
    return pa.table({name: _column([record.get(name) for record in records]) for name in fields})


def _column(values: list[Any]) -> pa.Array:
    """Lists among other values are written out, so that only a layout that uses the field can refuse it."""
    values = [None if value != value else value for value in values]
    if len({isinstance(value, list) for value in values if value is not None}) > 1:
        values = [json.dumps(value) if isinstance(value, list) else value for value in values]
    return array_of(values)


def _may_be_rounded(values: pa.ChunkedArray) -> bool:
    if is_list(values.type):
        return _may_be_rounded(pc.list_flatten(values))
    return pa.types.is_floating(values.type) and (pc.max(pc.abs(values)).as_py() or 0) >= 2**53


def _without_dates(kind: pa.DataType) -> pa.DataType:
    if is_list(kind):
        return pa.list_(_without_dates(kind.value_type))
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _field(table: pa.Table, name: str) -> pa.Array:
    return table[name].combine_chunks() if name in table.column_names else pa.nulls(table.num_rows)
