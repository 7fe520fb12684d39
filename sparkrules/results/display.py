"""The first rows of a result, laid out for a terminal or a notebook."""

import html
import json
import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from rich.cells import cell_len

from sparkrules.results.wording import p_value, printable

_GAP = "  "
_NARROWEST = 24


class Column(NamedTuple):
    title: str
    cells: list[str]
    numeric: bool = True


def sheet(kind: str, table: pa.Table, options: dict[str, Any], rows: int) -> list[Column]:
    """The columns worth a glance, of the first `rows` rules or the commonest `rows` itemsets."""
    if kind == "itemsets":
        table = table.take(pc.sort_indices(table, [("count", "descending")])[:rows])
    table = table.slice(0, rows)
    if kind == "rules":
        rules = map(_rule, *(table[name].to_pylist() for name in ("antecedent", "consequent", "negated")))
        measure = [options["measure"]] if options.get("measure") in ("leverage", "chi2") else []
        names = ["count", "confidence", "lift", *measure, "ln_p"]
        return [Column("rule", list(rules), numeric=False), *(_column(name, table) for name in names)]
    if kind == "evaluation":
        figures = [name.removesuffix("_low") for name in table.column_names if name.endswith("_low")]
        return [_column("redundancy", table), *(_mean_column(name, table) for name in figures)]
    return [_column(name, table) for name in table.column_names]


def as_text(columns: list[Column], width: int | None = None) -> list[str]:
    """Aligned lines. To fit a `width`, the widest column of text is wrapped."""
    widths = [max(map(cell_len, [column.title, *column.cells])) for column in columns]
    texts = [number for number, column in enumerate(columns) if not column.numeric]
    widest = max(texts, key=widths.__getitem__, default=None)
    if width and widest is not None:
        room = width - (sum(widths) - widths[widest]) - len(_GAP) * (len(columns) - 1)
        widths[widest] = min(widths[widest], max(room, _NARROWEST))

    def line(cells: list[str]) -> str:
        pads = (" " * (size - cell_len(cell)) for cell, size in zip(cells, widths, strict=True))
        padded = (pad + cell if c.numeric else cell + pad for cell, pad, c in zip(cells, pads, columns, strict=True))
        return _GAP.join(padded).rstrip()

    lines = [line([column.title for column in columns]), line(["─" * size for size in widths])]
    for row in map(list, zip(*(column.cells for column in columns), strict=True)):
        if widest is None or cell_len(row[widest]) <= widths[widest]:
            lines.append(line(row))
            continue
        for part in textwrap.wrap(row[widest], widths[widest], subsequent_indent="  ", break_on_hyphens=False):
            row[widest] = part
            lines.append(line(row))
            row = [""] * len(row)
    return lines


def as_html(columns: list[Column], caption: str) -> str:
    def row(tag: str, cells: Any) -> str:
        sides = ("right" if column.numeric else "left" for column in columns)
        pairs = zip(sides, map(html.escape, cells), strict=True)
        return "<tr>" + "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in pairs) + "</tr>"

    head = row("th", [column.title for column in columns])
    body = "".join(row("td", cells) for cells in zip(*(column.cells for column in columns), strict=True))
    # The classes keep a notebook from reading names such as "$5 or $6" as mathematics.
    table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table><p>{html.escape(caption)}</p>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{table}</div>'


def description_lines(facts: dict[str, Any]) -> list[str]:
    """What `reading.describing.describe` found."""

    def written(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{name} {written(each)}" for name, each in value.items())
        if isinstance(value, list):
            return _items(value)
        if isinstance(value, bool):
            return "yes" if value else "no"
        return _number(value) if isinstance(value, int | float) else printable(str(value))

    plain = {name: value for name, value in facts.items() if name not in ("commonest", "notes") and value is not None}
    width = max(map(len, plain))
    lines = [f"{name.replace('_', ' '):{width}}{_GAP}{written(value)}" for name, value in plain.items()]
    lines += map(printable, facts.get("notes", ()))
    if facts["commonest"]:
        commonest = pa.Table.from_pylist(facts["commonest"])
        item, *measures = (_column(name, commonest) for name in commonest.column_names)
        lines += ["", *as_text([item._replace(title="commonest items"), *measures])]
    return lines


def _name(item: Any) -> str:
    """Quoted only where it could be taken for two items, or for a part of the rule."""
    text = str(item)
    unclear = "," in text or "⇒" in text or text.startswith(('"', "¬"))
    return printable(json.dumps(text, ensure_ascii=False) if unclear else text)


def _items(items: list[Any]) -> str:
    return ", ".join(map(_name, items))


def _rule(antecedent: list[Any], consequent: list[Any], negated: bool) -> str:
    return f"{_items(antecedent)} ⇒ {'¬' if negated else ''}{_items(consequent)}"


def _percentage(share: float) -> str:
    """Only a share of exactly 1 shows as 100%, and only 0 as 0%."""
    if share in (0, 1):
        return f"{share:.0%}"
    return f"{100 * share:.2g}%" if share < 0.01 else f"{min(share, 0.999):.1%}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


#: Other columns, such as keys and thresholds, show as they are.
_FORMATS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(["count", "rules", "itemsets", "low", "high"], "{:,.0f}".format),
    **dict.fromkeys(["support", "confidence"], _percentage),
    **dict.fromkeys(["leverage", "chi2"], _number),
    "lift": "{:,.2f}".format,
    "ln_p": p_value,
}


def _column(name: str, table: pa.Table) -> Column:
    kind = table[name].type
    numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind)
    written = _items if pa.types.is_list(kind) else _FORMATS.get(name, str) if numeric else str
    cells = ["–" if value is None else printable(written(value)) for value in table[name].to_pylist()]
    return Column("p" if name == "ln_p" else printable(name), cells, numeric)


def _mean_column(name: str, table: pa.Table) -> Column:
    """Each mean, with the reach of its interval."""
    digits = 3 if name == "seconds" else 0 if name == "itemsets_counted" else 1
    pairs = list(zip(table[name].to_pylist(), table[f"{name}_high"].to_pylist(), strict=True))
    means = ["–" if mean is None else f"{mean:,.{digits}f}" for mean, _ in pairs]
    reaches = ["" if high is None else f" ± {high - mean:,.{digits}f}" for mean, high in pairs]
    width = max(map(len, reaches), default=0)
    return Column(name, [mean + reach.ljust(width) for mean, reach in zip(means, reaches, strict=True)])
