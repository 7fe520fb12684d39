import numpy as np
import pyarrow as pa
import pytest

from sparkrules.core.arrays import Lists
from sparkrules.errors import InputError
from sparkrules.options.reading import ReadOptions
from sparkrules.reading.merging import without_repeats
from sparkrules.reading.names import build_vocabulary
from tests.reading.inputs import read


def vocabulary_of(names, **options):
    return build_vocabulary(pa.array(names), ReadOptions(**options))[0]


def test_spellings_of_one_text_are_one_item():
    raw = [" é", "e\u0301\u200b", "", None, "ｔｅａ", "tea", "a\u00a0b", "a b", "10²", "102", "（大）"]
    vocabulary, ids, notes = build_vocabulary(pa.array(raw), ReadOptions())
    assert vocabulary.names.to_pylist() == ["102", "10²", "a b", "tea", "é", "（大）"]
    assert (ids.tolist(), notes) == ([4, 4, -1, -1, 3, 3, 2, 2, 1, 0, 5], [])


def test_case_is_named_or_merged():
    raw = pa.array(["tea", "STRASSE", "Tea", "straße", "Milk"])
    apart, _, notes = build_vocabulary(raw, ReadOptions())
    assert len(apart) == 5
    assert "'Tea' and 'tea'" in notes[0]
    merged, ids, _ = build_vocabulary(raw, ReadOptions(ignore_case=True))
    assert (merged.names.to_pylist(), ids.tolist()) == (["Milk", "straße", "tea"], [2, 1, 2, 1, 0])
    assert merged.find(["MILK", "Straße"], "--exclude").tolist() == [0, 1]


def test_integers_match_by_their_digits():
    assert vocabulary_of([7, 10]).match(pa.array(["10", " 7", "007", None])).tolist() == [1, 0, -1, -1]
    assert vocabulary_of(["7", "007"]).match(pa.chunked_array([[7.0], [8.0]])).tolist() == [1, -1]
    assert vocabulary_of([7, 10]).find([10, "7", 10], "--exclude").tolist() == [0, 1]


@pytest.mark.parametrize("others", [0, 30_000])
@pytest.mark.parametrize("typed", ["whole mlik", "WHOLE MILK", "milk"])
def test_an_unknown_item_is_given_near_matches(typed, others):
    with pytest.raises(InputError, match=r"--consequent.*Did you mean 'whole milk'"):
        vocabulary_of(["whole milk", "tea", *map(str, range(others))]).find([typed], "consequent")


@pytest.mark.parametrize("items", [5, 10**7])
def test_repeats_go(items):
    random = np.random.default_rng(0)
    lists = [(random.integers(-1, 5, size) * (items // 5)).clip(-1).tolist() for size in random.integers(0, 8, 50)]
    assert without_repeats(Lists.from_lists(lists)).to_lists() == [
        [each for each in dict.fromkeys(ids) if each >= 0] for ids in lists
    ]


def test_the_summary_names_twins_with_a_full_stop():
    transactions = read([["milk", "tea"], ["milk.", "No. 5", "Co."]])
    assert len(transactions.vocabulary) == 5
    assert transactions.summary["notes"] == [
        "Items that differ only in a final full stop stay apart: 'milk.' and 'milk'."
    ]
