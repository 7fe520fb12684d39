"""Spreadsheets. A sheet is read as the CSV that it would export, so the rules for text hold for it too."""

import csv
import io
import zipfile
from contextlib import suppress
from typing import Any

lazy from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from sparkrules.core.budget import Budget
from sparkrules.core.vocabulary import column_key
from sparkrules.errors import InputError
from sparkrules.options.reading import ReadOptions
from sparkrules.reading.formats.files import File, Files, explained
from sparkrules.reading.layouts.choice import HEADER_ROWS, find_header
from sparkrules.reading.layouts.columns import named_columns


def sheets_as_csv(files: Files, options: ReadOptions, budget: Budget) -> Files:
    return Files(files.name, [_as_csv(file, options, budget) for file in files.parts])


def _as_csv(file: File, options: ReadOptions, budget: Budget) -> File:
    with explained(file.name), file.open() as stream:
        budget.require(file.size, f"Reading {file.name}")
        content = io.BytesIO(stream.read())
    with suppress(zipfile.BadZipFile, NotImplementedError, ValueError):  # An .xls file is no archive.
        budget.require(2 * sum(part.file_size for part in zipfile.ZipFile(content).infolist()), f"Reading {file.name}")
    content.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(content)
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if options.sheet:
            names = [name for name in book.sheet_names if column_key(name) == column_key(options.sheet)]
            if not names:
                raise InputError(f"--sheet: {file.name} has no sheet {options.sheet!r}, only {book.sheet_names}.")
        sheets = [book.get_sheet_by_name(name, load_merged_cells=file.ending != "ods") for name in names]
        sheets = [sheet for sheet in sheets if sheet.height]
    except CalamineError as error:
        raise InputError(f"Cannot read {file.name} as a spreadsheet. It may be cut off or damaged: {error}") from None

    if len(sheets) > 1 and (named := named_columns(options)):
        tops = [[list(map(_text, row)) for row in sheet.to_python(nrows=HEADER_ROWS)] for sheet in sheets]
        sheets = [
            sheet for sheet, top in zip(sheets, tops, strict=True) if find_header(top, named) is not None
        ] or sheets
    if len(sheets) > 1:
        raise InputError(f"{file.name} has the sheets {[sheet.name for sheet in sheets]}. Choose one with --sheet.")
    text = io.StringIO()
    for sheet in sheets:
        csv.writer(text).writerows(map(_text, row) for row in _rows(sheet))
    exported = text.getvalue().encode("utf-8-sig")
    return File.holding(file.name, exported, "text")


def _rows(sheet: Any) -> list[list[Any]]:
    """A cell that is merged over several rows, as an order's number often is, counts in each of them."""
    rows, (top, left) = sheet.to_python(preserve_errors=True), sheet.start
    with suppress(CalamineError):  # The library knows no merged cells in an .ods file.
        for (first, column), (last, _) in sheet.merged_cell_ranges:
            if first >= top and 0 <= column - left < len(rows[0]):
                for row in rows[first - top + 1 : last - top + 1]:
                    row[column - left] = rows[first - top][column - left]
    return rows


def _text(cell: Any) -> str:
    if type(cell).__name__ == "CellError":
        return cell.value
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
