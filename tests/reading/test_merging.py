import random
import uuid

import numpy as np
import pyarrow as pa
import pytest

from sparkrules.reading import merging
from sparkrules.reading.formats import files, tables
from sparkrules.reading.numbering import Numbering, fingerprints
from tests.reading.inputs import parquet_of, read, rows_of, save, text

KEYS = {
    "integer": lambda number: number - 5,
    "text": lambda number: f"a rather long key {number}" if number % 2 else str(number),
    "uuid": lambda number: uuid.UUID(int=number << 70),
}


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize("apart", [0, 0.05, 1])
def test_lines_in_any_order_give_the_same_transactions(tmp_path, monkeypatch, kind, apart):
    monkeypatch.setattr(tables, "_MOST_ROWS", 11)
    monkeypatch.setattr(files, "BLOCK_SIZE", 200)
    monkeypatch.setattr(merging, "_PAGES_AT_ONCE", 64)
    draw = random.Random(0)
    lines = [
        (draw.randrange(99) if draw.random() < apart else at // 4, draw.choice("abcdefghijkl")) for at in range(400)
    ]
    expected = {}
    for number, item in lines:
        expected.setdefault(str(KEYS[kind](number)), set()).add(item)
    keys, items = [KEYS[kind](number) for number, _ in lines], [item for _, item in lines]
    stored = pa.array([key.bytes for key in keys], pa.binary(16)) if kind == "uuid" else keys
    as_text = text([["sale", "item"], *zip(keys, items, strict=True)], end="\r\n")
    for path in (save(tmp_path, "a.parquet", parquet_of(sale=stored, item=items)), save(tmp_path, "a.csv", as_text)):
        found = read(path, transaction="sale", item="item")
        assert rows_of(found) == [sorted(basket) for basket in expected.values()]
        assert list(map(str, found.keys["sale"].to_pylist())) == list(expected)
        assert found.size_counts.tolist() == np.bincount([*map(len, expected.values())]).tolist()


def test_keys_that_differ_a_little_differ_in_both_words_of_their_fingerprints():
    keys = [f"{'0' * zeros}{number}" for zeros in range(20) for number in range(1, 5000)] + [
        "\0" * n for n in range(20)
    ]
    prints = fingerprints([pa.array(keys)])
    assert len(np.unique(prints)) == 2 * len(keys)
    assert len(np.unique(fingerprints([pa.array(["1", "12", "2"]), pa.array(["23", "3", "1"])]))) == 6
    assert (fingerprints([pa.array([7, 12])[1:]]) == fingerprints([pa.array(["x", "12"])[1:]])).all()


def test_fingerprints_that_share_a_slot_keep_their_numbers():
    numbering, prints = Numbering(), np.array([[2**64 - 1 - at // 2, at % 2 << 32] for at in range(100)], np.uint64)
    for stop in (0, 3, 40, 100):
        known = numbering.size
        assert [each.tolist() for each in numbering.add(prints[:stop])] == [[*range(stop)], [*range(known, stop)]]
