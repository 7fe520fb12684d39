"""Small tables of text, laid out for a terminal or a notebook."""

import html
import re
import textwrap
from collections.abc import Iterable
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len

_GAP = "  "
_NARROWEST = 20


class Column(NamedTuple):
    title: str
    cells: list[str]
    numeric: bool = True


class Sheet(NamedTuple):
    """With no columns, it is only the lines of its title."""

    columns: list[Column]
    title: str = ""

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


def as_text(sheets: list[Sheet], width: int | None = None) -> list[str]:
    blocks = (["", *sheet.title.splitlines(), *_aligned(sheet, width)] for sheet in sheets)
    return [*block for block in blocks][1:]


def as_html(sheets: list[Sheet], caption: str) -> str:
    # The classes keep a notebook from reading names such as "$5 or $6" as mathematics.
    tables = "".join(map(_html_table, sheets))
    return f'<div class="tex2jax_ignore mathjax_ignore">{tables}<p>{html.escape(caption)}</p></div>'


def _aligned(sheet: Sheet, width: int | None) -> list[str]:
    """To fit a `width`, the widest columns of text are wrapped."""
    if not (columns := sheet.columns):
        return []
    widths = [max(map(cell_len, [column.title, *column.cells])) for column in columns]
    texts = [number for number, column in enumerate(columns) if not column.numeric]
    for _ in range(sum(widths) + len(_GAP) * (len(columns) - 1) - width if width and texts else 0):
        widest = max(texts, key=widths.__getitem__)
        widths[widest] -= widths[widest] > _NARROWEST

    def line(cells: Iterable[str]) -> str:
        pads = (" " * (size - cell_len(cell)) for cell, size in zip(cells, widths, strict=True))
        padded = (pad + cell if c.numeric else cell + pad for cell, pad, c in zip(cells, pads, columns, strict=True))
        return _GAP.join(padded).rstrip()

    lines = [line([column.title for column in columns]), line(["─" * size for size in widths])]
    for row in sheet.rows:
        lines += map(line, zip_longest(*map(_wrapped, row, widths, strict=True), fillvalue=""))
    return lines


def _wrapped(text: str, width: int) -> list[str]:
    """A rule breaks at its arrow first."""
    if cell_len(text) <= width:
        return [text]
    sides = re.sub(" (?=[⇒⇔] )", "\n  ", text).split("\n")
    wrapper = textwrap.TextWrapper(width, subsequent_indent="    ", break_on_hyphens=False)
    return [line for side in sides for line in wrapper.wrap(side)]


def _html_table(sheet: Sheet) -> str:
    if not sheet.columns:
        return "".join(f"<p>{html.escape(line)}</p>" for line in sheet.title.splitlines())

    def row(tag: str, cells: Iterable[str]) -> str:
        sides = ("right" if column.numeric else "left" for column in sheet.columns)
        pairs = zip(sides, map(html.escape, cells), strict=True)
        return "<tr>" + "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in pairs) + "</tr>"

    head = row("th", [column.title for column in sheet.columns])
    body = "".join(row("td", cells) for cells in sheet.rows)
    return f"<table><caption>{html.escape(sheet.title)}</caption><thead>{head}</thead><tbody>{body}</tbody></table>"
