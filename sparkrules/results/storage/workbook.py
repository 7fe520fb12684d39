"""Rows as an Excel workbook. Names are written as text cells, which Excel never runs."""

import json
import math
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
lazy import xlsxwriter

from sparkrules.errors import LimitError
from sparkrules.results.storage.batches import Rows, batches_of

#: Excel's limits. One more row holds the header, and a longer whole number would lose its last digits.
_MAX_ROWS, _MAX_CHARACTERS, _MAX_INTEGER = 1_048_575, 32_767, 10**15 - 1
_BATCH_BYTES = 256 << 10
#: A name that would be ambiguous in a list.
_NEEDS_QUOTES = re.compile(r'[,"]')


def write_workbook(rows: Rows, stream: Any) -> None:
    if isinstance(rows, pa.Table):
        check_rows(len(rows))
    with TemporaryDirectory(prefix="sparkrules-", ignore_cleanup_errors=True) as scratch:
        file = Path(scratch, "result.xlsx")
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        _fill(book.add_worksheet("Result"), rows, book.add_format({"bold": True}))
        book.close()  # Not after a failure, since this is what compresses the rows.
        with file.open("rb") as written:
            shutil.copyfileobj(written, stream)


def _fill(sheet: Any, rows: Rows, bold: Any) -> None:
    for column, field in enumerate(rows.schema):
        sheet.set_column(column, column, 36 if pa.types.is_list(field.type) else max(12, len(field.name) + 4))
        sheet.write_string(0, column, _text(field.name), bold)
    sheet.freeze_panes(1, 0)
    row = 0
    for batch in batches_of(rows, _BATCH_BYTES):
        check_rows(row + len(batch))
        for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            row += 1
            for column, cell in enumerate(cells):
                _write_cell(sheet, row, column, cell)
    sheet.autofilter(0, 0, row, len(rows.schema) - 1)


def _write_cell(sheet: Any, row: int, column: int, cell: Any) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif isinstance(cell, float) or (isinstance(cell, int) and abs(cell) <= _MAX_INTEGER):
        if math.isfinite(cell):
            sheet.write_number(row, column, cell)
    elif cell is not None:
        sheet.write_string(row, column, _text(cell))


def _text(cell: Any) -> str:
    if isinstance(cell, list):
        text = ", ".join(_quoted(name) if _NEEDS_QUOTES.search(name) else name for name in map(str, cell))
    else:
        text = str(cell)
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy this into the file as markup.
        text = _quoted(text)
    if (length := len(text.encode("utf-16-le")) // 2) > _MAX_CHARACTERS:
        raise LimitError(
            f"A cell would hold {length:,} characters, over Excel's {_MAX_CHARACTERS:,}. Write .csv or .parquet."
        )
    return text


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def check_rows(count: int) -> None:
    if count > _MAX_ROWS:
        raise LimitError(
            f"The result has over {_MAX_ROWS:,} rows, which is all that an Excel sheet holds. "
            "Write .csv or .parquet, or use stricter thresholds."
        )
