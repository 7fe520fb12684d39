"""Each command gives on Spark what it gives on the embedded engine."""

import numpy as np
import pyarrow as pa
import pytest
from chispa import assert_df_equality

import sparkrules as sr
from sparkrules.spark import frames
from sparkrules.spark.engine import engine
from tests.spark.baskets import frame_of, named, random_baskets

BASKETS = named(random_baskets(800))
TAXONOMY = {f"item {item:02}": f"group {item % 4}" for item in range(11)}


@pytest.fixture
def frame(spark):
    return frame_of(spark, BASKETS, "string")


def assert_same(on_spark, embedded):
    assert (on_spark.summary["engine"], embedded.summary["engine"]) == ("spark", "local")
    assert len(embedded)
    assert on_spark.to_arrow().to_pydict() == embedded.to_arrow().to_pydict()


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("mine", {"redundancy": "robust", "max_ln_p": -3, "negative": True}),
        ("basis", {"min_count": 8, "taxonomy": TAXONOMY}),
        ("basis", {"min_count": 8, "basis": "min-max"}),
    ],
)
def test_pruning_as_a_stage(frame, monkeypatch, command, options):
    stages = []
    monkeypatch.setattr(engine, "STAGE_STEPS", 0)
    monkeypatch.setattr(engine, "collect", lambda stage: stages.append(stage) or frames.collect(stage))
    call = getattr(sr, command)
    assert_same(call(frame, engine="spark", **options), call(BASKETS, **options))
    assert stages


@pytest.mark.parametrize("kind", ["closed", "maximal"])
def test_sparse_baskets_at_a_low_count(spark, monkeypatch, kind):
    baskets = named([sorted(set(row)) for row in np.random.default_rng(0).integers(0, 40, (400, 4)).tolist()])
    asked, ask = [], engine.SparkEngine.projected_pairs
    monkeypatch.setattr(engine.SparkEngine, "projected_pairs", lambda *given: asked.append(given) or ask(*given))
    on_spark = sr.itemsets(frame_of(spark, baskets, "string"), engine="spark", min_count=2, kind=kind)
    assert_same(on_spark, sr.itemsets(baskets, min_count=2, kind=kind))
    assert asked


def test_forecast(frame):
    options = {"point": [(0.1, 0.5), (0.05, 0.6)], "at": [(0.07, 0.7), (0.003, 0.5)], "seed": 2}
    assert_same(sr.forecast(frame, engine="spark", **options), sr.forecast(BASKETS, **options))


def test_recommend_keeps_the_order_of_the_baskets(spark):
    """One large partition, so that the rows are shuffled before they are matched."""
    frame = spark.range(0, 35_000, 1, 1).selectExpr("array(id % 5, id % 7, id % 3) AS items")
    baskets = [[row % 5, row % 7, row % 3] for row in range(35_000)]
    rules = sr.mine(random_baskets())
    expected = rules.recommend(baskets, limit=2)
    assert_same(rules.recommend(frame, limit=2, engine="spark"), expected)
    assert rules.recommend(frame, limit=2).to_arrow() == expected.to_arrow()


def test_recommend_shows_the_keys_of_the_long_layout(spark):
    sales = [(f"order {900 - number}", item) for number, basket in enumerate(BASKETS) for item in basket]
    table = pa.table(list(zip(*sales, strict=True)), ["order", "product"])
    rules, options = sr.mine(BASKETS), {"transaction": "order", "item": "product"}
    expected = rules.recommend(table, **options)
    assert_same(rules.recommend(frames.to_spark(table), engine="spark", **options), expected)
    assert_same(rules.recommend(table, engine="spark", **options), expected)


def test_read_once_and_mine_twice(frame):
    with sr.read(frame, engine="spark") as data:
        assert_same(sr.mine(data), sr.mine(BASKETS))
        assert_same(sr.itemsets(data, min_count=5, kind="closed"), sr.itemsets(BASKETS, min_count=5, kind="closed"))


def test_results_as_dataframes(spark):
    schema = "items array<string>, count long, support double"
    found = sr.itemsets([["a", "b"], ["a"]], min_count=1).to_spark()
    expected = spark.createDataFrame([(["a"], 2, 1.0), (["b"], 1, 0.5), (["a", "b"], 1, 0.5)], schema)
    assert_df_equality(found, expected, ignore_row_order=True)
    assert sorted(frames.collect(found)["count"].to_pylist()) == [1, 1, 2]
    nothing = sr.itemsets([["a"]], min_count=2).to_spark(spark)
    assert_df_equality(nothing, spark.createDataFrame([], schema))
    assert frames.collect(nothing).column_names == ["items", "count", "support"]
