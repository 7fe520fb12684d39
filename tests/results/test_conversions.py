import csv

import pandas as pd
import pyarrow as pa
import pytest
from mlxtend.frequent_patterns import association_rules, fpgrowth
from mlxtend.preprocessing import TransactionEncoder

import sparkrules
from tests.results.samples import AWKWARD_NAMES, rules_of


@pytest.mark.parametrize(("names", "kind"), [(AWKWARD_NAMES, pa.string()), ([1, 2**40], pa.int64())])
def test_frames_hold_plain_lists(names, kind):
    rules = rules_of([names], [names[:1]])
    assert rules.to_arrow()["antecedent"].type == pa.list_(kind)
    assert list(rules.to_pandas()["antecedent"][0]) == names
    assert rules.to_polars().to_dicts() == rules.to_arrow().to_pylist()


def ordered(frame):
    sets = [name for name in ("itemsets", "antecedents", "consequents") if name in frame]
    return frame.sort_values(sets, key=lambda column: column.map(lambda items: str(sorted(items))), ignore_index=True)


def assert_same(ours, theirs):
    pd.testing.assert_frame_equal(ordered(ours), ordered(theirs), rtol=1e-9, atol=1e-12)


def assert_equal_to_mlxtends(baskets, support, confidence):
    encoder = TransactionEncoder().fit(baskets)
    itemsets = fpgrowth(pd.DataFrame(encoder.transform(baskets), columns=encoder.columns_), support, use_colnames=True)
    rules = association_rules(itemsets, min_threshold=confidence)
    assert len(rules) > 5
    ours = sparkrules.itemsets(baskets, min_support=support).to_mlxtend()
    assert_same(ours, itemsets)
    assert_same(association_rules(ours, min_threshold=confidence), rules)
    assert_same(
        sparkrules.basis(baskets, basis="all", min_support=support, min_confidence=confidence).to_mlxtend(), rules
    )


def test_mlxtends_tables_on_groceries(shared):
    with open(shared / "data" / "groceries.csv", encoding="utf-8") as file:
        baskets = [[item.strip() for item in row if item] for row in csv.reader(file)]
    # No confidence is on this threshold, where mlxtend's floats would decide by rounding.
    assert_equal_to_mlxtends(baskets, 0.005, 0.20001)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_mlxtends_tables_with_exact_rules_and_an_item_in_every_row():
    assert_equal_to_mlxtends([[1, 2, 3], [1, 2], [1, 4], [1]], 0.2, 0.1)


def test_a_negated_consequent_is_not_taken_for_the_item():
    rules = sparkrules.mine([["coffee"], ["tea"]] * 40, negative=True).to_mlxtend()
    assert set(rules["consequents"]) == {frozenset({"¬tea"}), frozenset({"¬coffee"})}


def test_no_rules_give_an_empty_frame_with_all_columns():
    assert sparkrules.mine([["a"], ["b"]]).to_mlxtend().shape == (0, 14)
