from decimal import Decimal
from itertools import zip_longest

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from sparkrules.errors import InputError
from sparkrules.reading.formats import tables
from tests.reading.inputs import BASKETS, BY_ORDER, HEADER, ITEMS, LONG, SORTED, read, rows_of

MATRIX = np.array([[item in basket for item in ITEMS] for basket in BASKETS])
ONEHOT = pd.DataFrame(MATRIX, columns=ITEMS)
SALES = pd.DataFrame(LONG, columns=HEADER)

FORMS = {
    "lists": (lambda: BASKETS, {}),
    "generator of sets": (lambda: (set(basket) for basket in BASKETS), {}),
    "arrays": (lambda: [np.array(basket) for basket in BASKETS], {}),
    "mapping": (lambda: dict(enumerate(BASKETS)), {}),
    "records": (lambda: SALES.to_dict("records"), BY_ORDER),
    "columns": (lambda: SALES.to_dict("list"), BY_ORDER),
    "series": (lambda: SALES.groupby("order")["product"].apply(list), {}),
    "unique": (lambda: SALES.astype("string").groupby("order")["product"].unique(), {}),
    "unique by default": (lambda: SALES.groupby("order")["product"].unique().reset_index(), {}),
    "quantities": (lambda: ONEHOT * 3, {"layout": "quantities"}),
    "pandas long": (lambda: SALES, BY_ORDER),
    "pandas categories": (lambda: SALES.astype("category"), BY_ORDER),
    "pandas strings": (lambda: SALES.astype("string[pyarrow]").set_index("order"), BY_ORDER),
    "pandas lists": (lambda: pd.DataFrame({"when": 1, "basket": BASKETS}), {}),
    "pandas padded": (lambda: pd.DataFrame(zip_longest(*BASKETS)).T, {"layout": "baskets"}),
    "pandas booleans": (lambda: ONEHOT, {}),
    "pandas floats": (lambda: ONEHOT.astype(float).reset_index(), {}),
    "pandas sparse": (lambda: ONEHOT.astype(pd.SparseDtype(bool, False)), {}),
    "pandas unstacked": (lambda: SALES.assign(note=1).set_index(["order", "product"]).unstack(), {}),
    "polars long": (lambda: pl.from_pandas(SALES).lazy(), BY_ORDER),
    "polars categories": (lambda: pl.from_pandas(SALES).cast(pl.Categorical), BY_ORDER),
    "polars lists": (lambda: pl.Series(BASKETS), {}),
    "arrow chunks": (lambda: pa.chunked_array([BASKETS[:1], BASKETS[1:]]), {}),
    "arrow stream": (lambda: pa.Table.from_pandas(ONEHOT).to_reader(), {}),
    "numpy text": (lambda: np.array([basket + [""] * (4 - len(basket)) for basket in BASKETS]), {}),
}


@pytest.mark.parametrize("rows_at_once", [2, 1000])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_baskets(monkeypatch, form, rows_at_once):
    monkeypatch.setattr(tables, "_MOST_ROWS", rows_at_once)
    make, options = FORMS[form]
    assert rows_of(read(make(), **options)) == SORTED


@pytest.mark.parametrize("make", [np.asarray, np.float32, sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_the_items_of_a_matrix_are_its_column_numbers(make):
    matrix = np.array([[0, 1, 0, 1], [0, 0, 0, 0], [1, 0, 0, 1]])
    transactions = read(make(matrix))
    assert rows_of(transactions) == [[1, 3], [], [0, 3]]
    assert len(transactions.vocabulary) == 3


@pytest.mark.parametrize(
    ("baskets", "expected"),
    [
        ([[10, 9, 9], [], [-1]], [[9, 10], [], [-1]]),
        ([[7.0, float("nan"), None], [10]], [[7], [10]]),
        ([[7.0], [2.5]], [["7"], ["2.5"]]),
        ([[7, "7", 7.0], ["a", pd.NA]], [["7"], ["a"]]),
        ([[2**70], [1]], [[str(2**70)], ["1"]]),
        ([[Decimal("7.00")]], [[7]]),
        ([[b"a", b" a"]], [["a"]]),
        ([["a"], None, [""]], [["a"], []]),
        ([[], []], [[], []]),
        (np.array([[3, 1], [1, 1]]).tolist(), [[1, 3], [1]]),
    ],
)
@pytest.mark.parametrize("rows_at_once", [1, 1000])
def test_types_of_items(monkeypatch, baskets, expected, rows_at_once):
    monkeypatch.setattr(tables, "_MOST_ROWS", rows_at_once)
    assert rows_of(read(baskets)) == expected


def test_whole_floats_and_dates_in_a_long_frame():
    days = pd.to_datetime(["2024-01-02", "2024-01-02", "2024-01-03", None])
    transactions = read(pd.DataFrame({"day": days, "sku": [7, 10, None, 7]}), transaction="day", item="sku")
    assert rows_of(transactions) == [[7, 10]]
    assert transactions.summary["left_out"] == 2


def test_a_named_index_identifies_the_rows():
    assert read(pd.crosstab(SALES["order"], SALES["product"])).keys["order"][-1].as_py() == "A5"


def test_a_typed_table():
    frame = pd.DataFrame({"size": [1.0, None], "ok": [True, False], "colour": ["red", " "]})
    assert rows_of(read(frame, layout="table")) == [["colour=red", "ok=true", "size=1"], ["ok=false"]]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (["tea", "milk"], "Each basket must be a list"),
        ([], "no transactions"),
        (pd.DataFrame(), "no transactions"),
        (7, "Cannot read int"),
        ([[["a"]]], "text or numbers"),
        ([[b"\xe9"]], "UTF-8"),
        ([["\ud800"]], "Unicode"),
        (SALES, "--transaction"),
        (np.array([[0, 2]]), "quantities"),
        (sparse.csr_array([[0, 2]]), "quantities"),
    ],
)
def test_refusals(data, words):
    with pytest.raises(InputError, match=words):
        read(data)


def test_ranges_from_pandas_are_named_as_it_prints_them():
    frame = pd.DataFrame({"age": pd.cut([5, 20], [0, 12, 30]), "id": 1})
    assert rows_of(read(frame, layout="table", id="id")) == [["age=(0, 12]"], ["age=(12, 30]"]]
