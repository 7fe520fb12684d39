from random import Random

import numpy as np
import pytest
from scipy import stats

import sparkrules as sr
from sparkrules.options.commands import REDUNDANCY_MODES
from tests.applying.test_scoring import planted

BASKETS = planted(0, rows=600)
#: Mean rule counts over ten half-and-half splits, from Petersen, Poon, Poon and Loy (2017).
PUBLISHED = [
    ("mushroom", -1250, 0.10, {"none": 61767.8, "classic": 409.7, "specialisation": 568.7, "robust": 227.4}),
    ("mushroom", -1500, 0.10, {"none": 22634.5, "classic": 229.7, "specialisation": 239.4, "robust": 125.5}),
    ("t10", -500, 0.15, {"none": 17287.6, "classic": 6114.8, "specialisation": 6114.8, "robust": 4302.4}),
    ("t10", -1000, 0.15, {"none": 750.4, "classic": 411.9, "specialisation": 411.9, "robust": 353.5}),
]


def without_times(evaluation):
    return evaluation.table.drop_columns(["seconds", "seconds_low", "seconds_high"])


def test_gives_student_intervals_of_mining_one_part_and_scoring_the_other():
    evaluation = sr.evaluate(BASKETS, splits=3, seed=7, train_share=0.6, max_ln_p=-10)
    seeds = np.random.default_rng(7)
    parts = [sr.read(BASKETS).split(0.6, int(seeds.integers(2**62))) for _ in range(3)]
    assert evaluation.table["redundancy"].to_pylist() == list(REDUNDANCY_MODES)
    for row in evaluation.table.to_pylist():
        mined = [sr.mine(training, max_ln_p=-10, redundancy=row["redundancy"]) for training, _ in parts]
        scored = [rules.score(holdout) for rules, (_, holdout) in zip(mined, parts, strict=True)]
        for figure, values in {
            "rules": [len(rules) for rules in mined],
            "itemsets_counted": [rules.summary["itemsets_counted"] for rules in mined],
            "holdout_ln_p": [np.mean(rules.table["ln_p"]) for rules in scored],
        }.items():
            reach = 4.302652729749 * stats.sem(values)
            expected = [np.mean(values) + side * reach for side in (-1, 0, 1)]
            assert [row[f"{figure}_low"], row[figure], row[f"{figure}_high"]] == pytest.approx(expected)
        assert row["seconds_low"] <= row["seconds"] <= row["seconds_high"]
    assert len(evaluation.extras["splits"]) == 15


def test_follows_the_seed_and_not_the_order_of_rows():
    first = without_times(sr.evaluate(BASKETS, splits=2))
    assert without_times(sr.evaluate(Random(0).sample(BASKETS, len(BASKETS)), splits=2)).equals(first)
    assert not without_times(sr.evaluate(BASKETS, splits=2, seed=1)).equals(first)


def test_one_mode_alone_saves_and_loads(tmp_path):
    evaluation = sr.evaluate(BASKETS, splits=2, redundancy="classic")
    evaluation.save(tmp_path / "modes")
    assert evaluation.table["redundancy"].to_pylist() == ["classic"]
    assert sr.load(tmp_path / "modes").extras["splits"].equals(evaluation.extras["splits"])


def test_no_rules_give_no_mean_ln_p():
    evaluation = sr.evaluate(BASKETS, splits=2, max_ln_p=-5000)
    assert evaluation.table["rules"].to_pylist() == [0] * 5
    assert evaluation.table["holdout_ln_p"].to_pylist() == [None] * 5
    assert "gave no rules" in evaluation.summary["notes"][-1]


def test_says_when_top_hides_the_differences():
    assert "--top" in sr.evaluate(BASKETS, splits=2, top=2).summary["notes"][0]


def test_refuses_too_few_rows():
    with pytest.raises(sr.InputError, match="left one part empty"):
        sr.evaluate([["a", "b"]])


@pytest.mark.parametrize(("name", "limit", "tolerance", "published"), PUBLISHED)
def test_lands_near_the_published_counts(shared, name, limit, tolerance, published):
    table = sr.evaluate(shared / "data" / f"{name}.dat.gz", max_ln_p=limit, max_length="all").table
    means = dict(zip(table["redundancy"].to_pylist(), table["rules"].to_pylist(), strict=True))
    assert {mode: means[mode] for mode in published} == pytest.approx(published, rel=tolerance)
