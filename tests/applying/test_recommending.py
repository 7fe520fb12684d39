from random import Random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import sparkrules as sr
from tests.applying.matching import best_offers, random_result

SHOP = [["bread", "butter"]] * 30 + [["tea", "milk"]] * 30 + [["bread", "butter", "jam"]] * 20 + [["tea"]] * 20


@pytest.fixture(scope="module")
def shop_rules():
    return sr.mine(SHOP)


@pytest.mark.parametrize("seed", range(12))
def test_agrees_with_brute_force(seed):
    random = Random(seed)
    names, rules, parents, stored = random_result(random, seed, 12, 60)
    baskets = [random.sample(names, random.randint(0, 6)) for _ in range(30)]

    assert stored.recommend(baskets, limit=3).to_arrow().to_pylist() == [
        {"basket": number, "item": item, "rank": rank}
        | {name: rules[row][name] for name in ("antecedent", "confidence", "lift", "ln_p")}
        for number, basket in enumerate(baskets)
        for rank, (item, row) in enumerate(best_offers(rules, basket, parents, 3), 1)
    ]


def test_many_baskets_keep_their_numbers(shop_rules):
    found = shop_rules.recommend([["milk", "soap"], ["soap", "salt"]] * 60_000, threads=2).to_arrow()
    assert found["basket"].to_pylist() == list(range(0, 120_000, 2))
    assert found["item"].unique().to_pylist() == ["tea"]


@pytest.mark.parametrize("form", [list, tuple, set, frozenset, np.array, pd.Series])
def test_a_flat_list_is_one_basket(shop_rules, form):
    found = shop_rules.recommend(form(["milk", "soap"])).to_arrow()
    assert found.select(["basket", "item", "antecedent"]).to_pylist() == [
        {"basket": 0, "item": "tea", "antecedent": ["milk"]}
    ]


def test_an_empty_basket_and_no_rules_give_no_rows(shop_rules):
    assert len(shop_rules.recommend([])) == 0
    assert len(sr.mine([["a"], ["b"]]).recommend([["a"]])) == 0


def test_says_when_no_item_is_known(shop_rules):
    assert "No rule names any item" in shop_rules.recommend(["MILK"]).summary["notes"][-1]


def test_case_is_ignored_if_it_was_in_mining():
    assert sr.mine(SHOP, ignore_case=True).recommend(["MILK", "Bread", "BUTTER", "jam"]).table["item"].to_pylist() == [
        "tea"
    ]


def test_a_long_table_keeps_its_keys(shop_rules):
    sales = pa.table({"rank": ["r1", "r1", "r2"], "day": ["mon", "tue", "tue"], "sku": ["milk", "soap", "milk"]})
    found = shop_rules.recommend(sales, transaction=["rank", "day"], item="sku").to_arrow()
    assert found.select(["basket_rank", "day", "item", "rank"]).to_pylist() == [
        {"basket_rank": "r1", "day": "mon", "item": "tea", "rank": 1},
        {"basket_rank": "r2", "day": "tue", "item": "tea", "rank": 1},
    ]


def test_a_saved_basis_matches_on_categories(tmp_path):
    baskets = [["penne", "pesto"]] * 4 + [["fusilli", "pesto"]] * 4 + [["tea"]] * 8
    taxonomy = {"penne": "pasta", "fusilli": "pasta", "orzo": "pasta"}
    sr.basis(baskets, taxonomy=taxonomy, min_count=5).save(tmp_path / "basis")
    found = sr.load(tmp_path / "basis").recommend([["orzo"], ["orzo", "pesto"]]).to_arrow()
    assert found.select(["basket", "item", "antecedent"]).to_pylist() == [
        {"basket": 0, "item": "pesto", "antecedent": ["pasta"]}
    ]
