"""One small shop in every form that it can be saved in, and inputs that must be refused. Both engines read them."""

import bz2
import csv
import gzip
import io
import json
import zipfile
from xml.sax.saxutils import escape

import pyarrow as pa
from pyarrow import parquet

from sparkrules.core.run import Run
from sparkrules.options.reading import ReadOptions
from sparkrules.reading.transactions import read_transactions

ZIP_METHODS = [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, zipfile.ZIP_ZSTANDARD]
BASKETS = [
    ["milk", "café noir", "042"],
    ["42", "milk"],
    ["beans, baked", "null", "042", "milk"],
    ["null"],
    ['12" pizza', "42", "café noir"],
    ["milk", "beans, baked"],
]
ITEMS = sorted({item for basket in BASKETS for item in basket})
SORTED = [sorted(basket) for basket in BASKETS]
#: The rows of an order lie apart, and orders first appear in the order of the baskets.
LONG = [[f"A{row}", basket[at], ""] for at in range(4) for row, basket in enumerate(BASKETS) if at < len(basket)]
HEADER = ["order", "product", "note"]
BY_ORDER = {"transaction": "order", "item": "product"}


def read(data, **options):
    return read_transactions(data, ReadOptions.parse(options), Run())


def rows_of(transactions):
    names = transactions.vocabulary.names.to_pylist()
    return [[names[item] for item in sorted(basket)] for basket in transactions.baskets.to_lists()]


def text(rows, separator=",", end="\n", **style):
    written = io.StringIO()
    csv.writer(written, delimiter=separator, lineterminator=end, **style).writerows(rows)
    return written.getvalue()


def onehot(no="0", yes="1", first="id"):
    rows = [[row + 1, *(yes if item in basket else no for item in ITEMS)] for row, basket in enumerate(BASKETS)]
    return [[first, *ITEMS], *rows]


def parquet_of(**columns):
    written = io.BytesIO()
    parquet.write_table(pa.table(columns), written)
    return written.getvalue()


def workbook(merged=(), **sheets):
    def cell(value):
        is_text = isinstance(value, str)
        if value == "#N/A":
            return '<c t="e"><v>#N/A</v></c>'
        return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>' if is_text else f"<c><v>{value}</v></c>"

    written, office = io.BytesIO(), "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(written, "w") as book:
        link = f'<Relationship Id="{{0}}" Type="{office}/{{1}}" Target="{{2}}"/>'
        links = "".join(link.format(name, "worksheet", f"worksheets/{name}.xml") for name in sheets)
        names = "".join(f'<sheet name="{name}" sheetId="{at + 1}" r:id="{name}"/>' for at, name in enumerate(sheets))
        main = link.format("book", "officeDocument", "xl/workbook.xml")
        book.writestr("_rels/.rels", f"<Relationships>{main}</Relationships>")
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{office}"><sheets>{names}</sheets></workbook>')
        for name, rows in sheets.items():
            body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            merges = "".join(f'<mergeCell ref="{cells}"/>' for cells in merged)
            content = f"<worksheet><sheetData>{body}</sheetData><mergeCells>{merges}</mergeCells></worksheet>"
            book.writestr(f"xl/worksheets/{name}.xml", content)
    return written.getvalue()


def archive(method=zipfile.ZIP_DEFLATED, **members):
    written = io.BytesIO()
    with zipfile.ZipFile(written, "w", method) as opened:
        for name, content in members.items():
            opened.writestr(name, content)
    return written.getvalue()


def damaged_archive(method):
    """The member's first bytes are zeroed. They follow a header of 30 bytes and its name."""
    whole = archive(method, **{"a.csv": text(BASKETS * 50)})
    return whole[:39] + bytes(12) + whole[51:]


def in_cells(write, missing="NULL"):
    return text([["order", "basket"], *enumerate([*map(write, BASKETS), missing])])


def save(folder, name, content):
    """Text or bytes become a file, and a mapping a folder."""
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        for part, inner in content.items():
            save(path, part, inner)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


_NUMBERED = "".join(" ".join(str(ITEMS.index(item)) for item in basket) + " \n" for basket in BASKETS)
_NAMES = "".join(f"@ITEM={number}={item}\n" for number, item in enumerate(ITEMS))
_LINES = "".join(json.dumps({"id": row, "basket": basket}) + "\n" for row, basket in enumerate(BASKETS))
_UNTIDY = "\n,\n".join(" , ".join(text([[item]], end="") for item in basket * 2) for basket in BASKETS)
_NUMERIC_LONG = [[int(key[1:]), 42.0 if item == "42" else item] for key, item, _ in LONG]
_WITH_IDS = [[f"T{row}", *basket] for row, basket in enumerate(BASKETS)]

_ARFF = "% a shop\n@RELATION shop\n" + "".join(f"@attribute {item!r} {{0}}\n" for item in ITEMS) + "@data\n"
_SPARSE = "".join("{" + ", ".join(f"{ITEMS.index(item)} 1" for item in basket) + "}\n" for basket in BASKETS)
_UTILITIES = "".join(f"{line.strip()}:9:{' '.join('3' for _ in line.split())}\n" for line in _NUMBERED.splitlines())
_RECORDS = [
    {"order": 2**63 + int(key[1:]), "product": item, "note": [1, "x", float("nan"), [2]][at % 4]}
    for at, (key, item, _) in enumerate(LONG)
]
_AMOUNTS = [
    ["invoice", *ITEMS],
    *([f"A{row}", *(2.5 * (item in basket) for item in ITEMS)] for row, basket in enumerate(BASKETS)),
]
_ORDERS, _PRODUCTS = [int(row[0][1:]) for row in LONG], [row[1] for row in LONG]
_STORES = {
    f"_store={store}/0.parquet": parquet_of(
        order=[at % 2 for at in (2 * place, 2 * place + 1) for _ in BASKETS[at]],
        product=BASKETS[2 * place] + BASKETS[2 * place + 1],
    )
    for place, store in enumerate(["007", "7", "8"])
}
_PEOPLE = [["red", "small", "yes"], ["blue", "large", "no"], ["red", "large", "yes"], ["blue", "small", "no"]]
_SIZES = [["height", "kind"], *([150 + at, "ab"[at % 2]] for at in range(9))]
_BRACES = str.maketrans("[]", "{}")
_TWO_WIDTHS = {
    "0.parquet": parquet_of(order=pa.array(_ORDERS[:7], pa.int32()), product=_PRODUCTS[:7]),
    "1.parquet": parquet_of(product=_PRODUCTS[7:], order=_ORDERS[7:]),
}
ITEMS_OF = {"items": "basket"}

#: Name, content and options. Each gives BASKETS, in order.
FORMS = [
    ("plain.csv", text(BASKETS), {}),
    ("padded.csv", text([basket + [""] * (5 - len(basket)) for basket in [*BASKETS, []]]), {}),
    ("windows.CSV", text(BASKETS, ";", "\r\n").encode("utf-8-sig") + b"\x1a", {}),
    ("mac.txt", text(BASKETS, "\t", "\r").rstrip(), {}),
    ("utf16.txt", text(BASKETS, "\t", "\r\n").encode("utf-16"), {}),
    ("cp1252.csv", text(BASKETS).encode("cp1252"), {"encoding": "cp1252"}),
    ("hinted.csv", "sep=;\n" + text(BASKETS, ";"), {}),
    ("colons.txt", text(BASKETS, ":"), {"separator": ":"}),
    ("untidy [1] 100%.csv", "\n  \n" + _UNTIDY.replace("é n", "e\u0301\u00a0n", 1), {}),
    ("bare quote.csv", text(BASKETS).replace('"12"" pizza"', '12" pizza'), {}),
    ("zipped.csv.gz", gzip.compress(text(BASKETS[:3]).encode()) + gzip.compress(text(BASKETS[3:]).encode()), {}),
    ("zipped.csv.bz2", bz2.compress(text(BASKETS).encode()), {}),
    ("misnamed.csv", gzip.compress(text(BASKETS).encode()), {}),
    ("headed.csv", text([["first", "second", "third", "fourth"], *BASKETS]), {"header": True}),
    ("ids.csv", text([["Ticket", "items"], *_WITH_IDS]), {"id": "ticket"}),
    ("bare ids.csv", text(_WITH_IDS), {"id": 1}),
    ("spmf.txt", "@CONVERTED_FROM_TEXT\n" + _NAMES + "# a comment\n" + _NUMBERED, {}),
    ("names last.txt", "@CONVERTED_FROM_ARFF\n" + _NUMBERED + _NAMES, {}),
    ("written.csv", text([["", "basket"], *enumerate(map(repr, BASKETS))]), {"items": "basket"}),
    ("objects.jsonl", _LINES, {}),
    ("lists.jsonl", "\n".join(map(json.dumps, BASKETS)), {}),
    ("lists.parquet", parquet_of(tags=[["x"]] * 6, basket=BASKETS), {"items": "Basket"}),
    ("parts", {"_SUCCESS": "", ".crc": "x", "0.csv": text(BASKETS[:1]), "1.csv": "", "2.csv": text(BASKETS[1:])}, {}),
    ("parquet parts", {"day=1/0.parquet": parquet_of(b=BASKETS[:2]), "day=2/0.parquet": parquet_of(b=BASKETS[2:])}, {}),
    ("long.csv", text([HEADER, *LONG]), BY_ORDER),
    ("titled.csv", text([["Sales, March"], [], ["Order ", "PRODUCT", "Note"], *LONG, ["", "milk", ""]], ";"), BY_ORDER),
    ("quoted.csv", text([HEADER, *([*row[:2], "two\nlines"] for row in LONG)], quoting=csv.QUOTE_ALL), BY_ORDER),
    ("short rows.csv", text([HEADER, *(row[:2] for row in LONG)]).rstrip(), BY_ORDER),
    ("appended.csv", text([HEADER, *LONG[:5], HEADER, *LONG[5:]]), BY_ORDER),
    ("long parts", {"a.csv": text([HEADER, *LONG[:4]]), "b.csv": text([HEADER, *LONG[4:]])}, BY_ORDER),
    ("long.parquet", parquet_of(order=[float(row[0][1:]) for row in LONG], product=[row[1] for row in LONG]), BY_ORDER),
    ("long.xlsx", workbook(notes=[["Sales"]], sales=[HEADER, *_NUMERIC_LONG]), BY_ORDER),
    ("onehot.csv", text(onehot()), {}),
    ("words.csv", text([["Baskets"], *onehot("False", "TRUE", first="")], ";"), {}),
    ("floats.csv", text([[*row, ""] for row in onehot("", "1.0")]), {}),
    ("marks.csv", text(onehot("no", "x")), {"layout": "onehot"}),
    ("null list.csv", in_cells(json.dumps), ITEMS_OF),
    ("sets.csv", in_cells(lambda basket: repr(frozenset(basket)), "nan"), ITEMS_OF),
    ("tuples.csv", in_cells(lambda basket: repr(tuple(basket))), ITEMS_OF),
    ("sql.csv", in_cells(lambda basket: json.dumps(basket).replace('"milk"', "milk").translate(_BRACES)), ITEMS_OF),
    ("numpy.csv", in_cells(lambda basket: "[" + "\n ".join(map(repr, basket)) + "]"), ITEMS_OF),
    ("pandas 3.csv", in_cells(lambda basket: f"<ArrowStringArray>\n{basket}\nLength: 3, dtype: str"), ITEMS_OF),
    ("one cell.csv", text([[json.dumps(basket)] for basket in BASKETS]), {"no_header": True, "items": 1}),
    ("numbered.csv", text([["", "b"], *([at, *row] for at, row in enumerate(BASKETS))]), {"header": True, "id": 1}),
    ("headless long.csv", text(LONG), {"no_header": True, "transaction": 1, "item": 2}),
    ("commented.csv", "# Exported on Monday, by the till\n#\n" + text(BASKETS), {}),
    ("titled baskets.csv", "Sales in March\n\n" + text(BASKETS), {"layout": "baskets"}),
    ("utilities.txt", _NAMES + _UTILITIES, {}),
    ("dense.arff", _ARFF.replace("{0}", "{t}") + text(row[1:] for row in onehot("?", "t")[1:]), {}),
    ("sparse.arff", _ARFF.replace("{0}", "{0, 1}") + _SPARSE, {}),
    ("parts.zip", archive(**{"a/0.csv": text(BASKETS[:2]), "a/1.csv": text(BASKETS[2:]), "__MACOSX/a": "x"}), {}),
    *((f"method {method}.zip", archive(method, **{"a.csv": text(BASKETS)}), {}) for method in ZIP_METHODS),
    ("zipped parquet", archive(**{"a.parquet": parquet_of(basket=BASKETS)}), {}),
    ("array.json", json.dumps(BASKETS, indent=1), {}),
    ("records.json", json.dumps(_RECORDS), BY_ORDER),
    ("records.jsonl", "\n".join(map(json.dumps, _RECORDS)), BY_ORDER),
    ("large ids.jsonl", "\n".join(json.dumps(record | {"note": 1}) for record in _RECORDS), BY_ORDER),
    ("quantities.csv", text(_AMOUNTS), {"layout": "quantities"}),
    ("id last.csv", text([*row[1:], row[0]] for row in onehot()), {}),
    ("quantities, id last.csv", text([*row[1:], row[0]] for row in onehot(0, 3)), {"layout": "quantities"}),
    ("full-width key.csv", text([HEADER, *LONG[:-1], ["Ａ２", *LONG[-1][1:]]]), BY_ORDER),
    ("fast.csv.bz2", bz2.compress(text([HEADER, *([*row[:2], "two\nlines"] for row in LONG)]).encode(), 1), BY_ORDER),
    ("stray NUL.csv", text([HEADER, *LONG]).replace("A1", "\0A1", 1), BY_ORDER),
    ("at 12:30.csv", text(BASKETS), {}),
    ("stores", {**_STORES, "_temporary/0.parquet": parquet_of(order=[9], product=["tea"])},
     {"transaction": ["_store", "order"], "item": "product"}),
    ("two widths", _TWO_WIDTHS, BY_ORDER),
    ("onehot.parquet", parquet_of(**{item: [item in basket for basket in BASKETS] for item in [*ITEMS, "unsold"]}), {}),
]  # fmt: skip

#: Name, content, options and a pattern that the message holds.
REFUSALS = [
    ("empty.csv", "", {}, "no transactions in .*empty.csv"),
    ("blank.csv", "\n,,\n \n", {}, "no transactions"),
    ("long.csv", text([HEADER, *LONG]), {}, "(?s)'product'.*--item"),
    ("long with gifts.csv", text([HEADER, *LONG, ["A0", "note", "product"]]), {}, "--item"),
    ("long with a header.csv", text([HEADER, *LONG]), {"header": True}, "--item"),
    ("long with an id.csv", text([HEADER, *LONG]), {"id": "order"}, "--item"),
    ("long numbers.txt", "".join(f"{row // 3} {row * 7 % 31}\n" for row in range(90)), {}, "--item"),
    ("headed.csv", text([["first", "second", "third", "fourth"], *BASKETS]), {}, "--header"),
    ("misspelled.csv", text([HEADER, *LONG]), {"transaction": "order", "item": "produce"}, "mean 'product'"),
    ("keyless.csv", text([HEADER, *LONG]), {"item": "product"}, "--transaction"),
    ("slipped.csv", text([HEADER, *LONG]).replace('"beans, baked"', "beans, baked"), BY_ORDER, "line 4 has 4 cells"),
    ("cut.csv", text([HEADER, *LONG])[:-4], BY_ORDER, "cut off"),
    ("cut.csv.gz", gzip.compress(text(BASKETS * 50).encode())[:-12], {}, "cut off"),
    ("cut.parquet", parquet_of(basket=BASKETS)[:-20], {}, "cut off"),
    ("cut.jsonl", _LINES[:-10], {}, "whole JSON"),
    ("cut.xlsx", workbook(sales=[HEADER, *LONG])[:-30], BY_ORDER, "cut off"),
    ("open quote.csv", text(BASKETS[:2]) + '"milk,tea\nmilk\n', {}, "line 3: a quote opens"),
    ("stray quote.csv", text(BASKETS[:2]) + '"milk,tea\n' + text(BASKETS), {}, "line 3: a quote opens"),
    ("cp1252.csv", text(BASKETS).encode("cp1252"), {}, "--encoding"),
    ("bad part", {"0.csv": text(BASKETS), "1.csv": "café\n".encode("cp1252")}, {}, "1.csv .*--encoding"),
    ("unmarked.txt", "a\tb\nb\n".encode("utf-16-le"), {}, "--encoding utf-16"),
    ("two marks.csv", "a,b;c\nb;c,a\n", {}, "--separator"),
    ("two marks.dat", "whole milk,tea\ntea,whole milk\n", {}, "--separator"),
    ("sequences.txt", "1 -1 2 3 -1 -2\n", {"separator": "space"}, "sequences"),
    ("totals.csv", text([*onehot(), ["Total", 2, 1, 2, 2, 2, 4, 2]]), {}, "line 8: the column '042' holds '2'"),
    ("headless.csv", text(row[1:] for row in onehot()[1:]), {"layout": "onehot"}, "Add a header"),
    ("twice.csv", "a,b,a\n1,0,0\n0,1,1\n", {}, "2 columns named 'a'"),
    ("ages.csv", text([["age", "sex"], *([age, "f"] for age in range(50))]), {"layout": "table"}, "'age'.*--bins"),
    ("two lists.parquet", parquet_of(tags=[["x"]], basket=[["y"]]), {}, "--items"),
    ("two sheets.xlsx", workbook(march=[HEADER, *LONG], april=[HEADER, *LONG]), BY_ORDER, "--sheet"),
    ("one cell.csv", text([["tea,milk"], ["tea"], ["jam,tea,milk"]]), {"layout": "baskets"}, "whole basket.*--items"),
    ("id and cell.csv", text([["id", "b"], [1, "tea,milk"], [2, "jam,tea,milk"]]),
     {"id": "id"}, "whole basket.*--items"),
    ("shortened.csv", in_cells(lambda basket: "['tea' ... 'milk']"), ITEMS_OF, "not a whole list"),
    ("title.csv", "Sales in March\n" + text(BASKETS), {"layout": "baskets"}, "may be a title"),
    ("one-word title.csv", "Sales\n" + text(BASKETS) * 8, {"layout": "baskets"}, "may be a title"),
    ("fenced.csv", f"```csv\n{text(BASKETS)}```\n", {"layout": "baskets"}, "code fence"),
    ("fenced long.csv", f"```\n{text([HEADER, *LONG])}```\n", BY_ORDER, "code fence"),
    ("survey.csv", "id,car,bike,town\n1,yes,no,Alba\n2,no,,Brig\n3,no,no,Alba\n", {"id": "id"}, "--layout table"),
    ("headless table.csv", text(_PEOPLE), {"layout": "table"}, "--no-header"),
    ("units.csv", text([_SIZES[0], ["cm", ""], *_SIZES[1:]]), {"layout": "table"}, "line 2 .*units"),
    ("dashes.csv", text([_AMOUNTS[0], ["", *"-" * len(ITEMS)], *_AMOUNTS[1:]]), {"layout": "quantities"}, "units"),
    ("table totals.csv", text([*(row[::-1] for row in _SIZES), ["Total", 1386]]), {"layout": "table"},
     "line 11 .*totals"),
    ("quantity totals.csv", text([*_AMOUNTS, ["TOTAL", *[5] * len(ITEMS)]]), {"layout": "quantities"}, "totals"),
    ("invoice last.csv", text([*row[1:], row[0]] for row in onehot(0, 3, "invoice")), {"layout": "quantities"},
     "'invoice'.*ids or quantities"),
    ("errors.xlsx", workbook(sales=[*onehot(0, 1), [7, "#N/A", *[0] * 6]]), {}, "holds '#N/A'"),
    ("cut.arff", _ARFF.replace("{0}", "{0,1}") + _SPARSE[:-4], {}, "line 16 .*cut off"),
    ("cut.zip", archive(**{"a.csv": text(BASKETS)})[:-9], {}, "cut off"),
    *((f"damaged {method}.zip", damaged_archive(method), {}, "damaged") for method in ZIP_METHODS),
    ("two tables.zip", archive(**{"a.csv": text(BASKETS), "README.txt": "Baskets"}), {}, "one table"),
    ("zeroed.csv", text(BASKETS) + "\0" * 9, {}, "damaged"),
    ("hudi", {".hoodie/hoodie.properties": "x", "0.parquet": parquet_of(b=BASKETS)}, {}, "Hudi"),
    ("iceberg", {"metadata/v1.metadata.json": "{}", "data/0.parquet": parquet_of(b=BASKETS)}, {}, "Iceberg"),
    ("sink", {"_spark_metadata/0": "v1", "0.parquet": parquet_of(b=BASKETS)}, {}, "streaming sink"),
    ("lake", {"sales/_delta_log/0.json": "{}", "sales/0.parquet": parquet_of(b=BASKETS)},
     {}, "Delta table.*own folder"),
    ("mixed", {"a.csv": text(BASKETS), "b.jsonl": _LINES}, {}, "mixes kinds"),
    ("other header", {"a.csv": text([HEADER, *LONG]), "b.csv": "product,order\nmilk,A9\n"}, BY_ORDER, "b.csv lacks"),
    ("other columns", {"a.parquet": parquet_of(b=BASKETS), "b.parquet": parquet_of(c=BASKETS)}, {}, "the column 'b'"),
]  # fmt: skip
