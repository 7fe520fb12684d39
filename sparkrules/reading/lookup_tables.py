"""Small tables about the items, such as a taxonomy or labels, from any file or Python table."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import pyarrow as pa

from sparkrules.core.budget import Budget
from sparkrules.core.vocabulary import Vocabulary, tidy_text
from sparkrules.errors import InputError
from sparkrules.options.reading import ReadOptions
from sparkrules.reading.formats.delimited import check_widths, sample_rows
from sparkrules.reading.formats.files import Files, unzipped
from sparkrules.reading.formats.json_lines import read_block
from sparkrules.reading.formats.listing import find_files, is_file
from sparkrules.reading.formats.separators import find_separator
from sparkrules.reading.formats.sheets import sheets_as_csv
from sparkrules.reading.formats.tables import python_table
from sparkrules.reading.layouts.choice import HEADER_ROWS, likely_header
from sparkrules.reading.layouts.plan import Plan
from sparkrules.reading.rows import one_type
from sparkrules.reading.sources import typed_table


def text_columns(source: Any, encoding: str | None) -> tuple[Sequence[str], list[pa.Array]]:
    """The header and the columns, as tidy text."""
    if isinstance(source, Mapping) or (hasattr(type(source), "items") and getattr(source, "ndim", 0) == 1):
        source = list(source.items())
    if isinstance(source, list) and all(isinstance(edge, tuple | list) and len(edge) == 2 for edge in source):
        if any(isinstance(parent, list | tuple | set | Mapping) for _, parent in source):
            raise InputError("A mapping gives each item its one parent or label, such as {'tea': 'drinks'}.")
        source = [{"child": child, "parent": parent} for child, parent in source]
    with ExitStack() as cleanup:
        if not is_file(source):
            table = python_table(source.toArrow() if hasattr(type(source), "toArrow") else source)
        elif typed := typed_table(files := unzipped(find_files(source, cleanup)), None, Budget()):
            table = typed
        elif len(files.parts) > 1:
            raise InputError(
                f"A taxonomy or a table of labels in text is one file, and {files.name} has {len(files.parts)}."
            )
        elif files.format == "jsonl":
            table = python_table(read_block(files.largest.head(None, sys.maxsize), files.name))
        else:
            return _cells(files, encoding)
        if len(table.header) < 2:
            return table.header, []
        batches = list(table.batches(range(len(table.header))))
    columns = [
        one_type([tidy_text(rows.columns[at]) for rows in batches]).combine_chunks() for at in range(len(table.header))
    ]
    return table.header, columns


def _cells(files: Files, encoding: str | None) -> tuple[Sequence[str], list[pa.Array]]:
    options = ReadOptions(layout="table")
    if files.format == "sheet":
        files, options = sheets_as_csv(files, options, Budget()), ReadOptions(separator=",")
    try:
        text = files.largest.head(None, sys.maxsize)
    except InputError:  # --encoding describes the data, and would garble a taxonomy in UTF-8 without a sign.
        text = files.largest.head(encoding, sys.maxsize)
    rows = sample_rows(text, find_separator(text, False, options, files.name), files.name, whole=True)
    if not rows.size:
        return (), []
    top = rows.take(slice(HEADER_ROWS)).to_lists()
    header, rows = top[likely_header(top)], rows.take(slice(likely_header(top) + 1, None))
    check_widths(rows, Plan("long", tuple(header)), ended=True)
    named = [at for at, name in enumerate(header) if name]
    return [header[at] for at in named], [rows.column(at).to_arrow() for at in named]


def read_labels(source: Any, vocabulary: Vocabulary, encoding: str | None) -> pa.Table:
    """The `item` and `label` in a table's first two columns. It needs no header."""
    header, columns = text_columns(source, encoding)
    if len(columns) < 2:
        raise InputError(f"--labels needs a column of items and one of their names. This table has {list(header)}.")
    items, labels = columns[:2]
    if vocabulary.match(pa.array(header[:1]))[0] >= 0:
        items, labels = (
            pa.concat_arrays([pa.array([first]), rest]) for first, rest in zip(header[:2], columns, strict=False)
        )
    if (vocabulary.match(items) < 0).all():
        raise InputError(
            f"--labels names no item of the data. It has {items[:3].to_pylist()}, "
            f"and the data has {vocabulary.names[:3].to_pylist()}. Items go in its first column."
        )
    return pa.table({"item": items, "label": labels}).drop_null()
