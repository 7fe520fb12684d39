"""Scoring, recommending and evaluating give the embedded engine's tables."""

import pytest

import sparkrules as sr
from tests.applying.test_evaluation import without_times
from tests.applying.test_scoring import planted

TAXONOMY = {"a": "outer", "b": "outer", "c": "inner", "inner": "outer"}


@pytest.mark.parametrize(
    "find",
    [lambda data: sr.mine(data, negative=True), lambda data: sr.basis(data, taxonomy=TAXONOMY, min_count=30)],
    ids=["negated", "taxonomy"],
)
def test_score_and_recommend(spark, find):
    rules = find(planted(0))
    baskets = [[item for item in basket if item != "y"] for basket in planted(1)]
    frame = spark.createDataFrame([(basket,) for basket in baskets], "items array<string>")
    for job in (rules.score, rules.recommend):
        found = job(frame, engine="spark")
        assert found.summary["engine"] == "spark"
        assert len(found) > 0
        assert found.to_arrow().equals(job(baskets).to_arrow())


def test_evaluate(spark):
    options = {"splits": 2, "redundancy": "robust", "max_length": 2}
    on_spark, here = (without_times(sr.evaluate(planted(0), engine=engine, **options)) for engine in ("spark", "local"))
    # Spark counts ahead to save jobs, so its work differs.
    same = [name for name in here.column_names if not name.startswith("itemsets_counted")]
    assert here["rules"][0].as_py() > 0
    assert on_spark.select(same).equals(here.select(same))
