import datetime
import inspect
import json
import shutil
from pathlib import Path

import pytest
from chispa import assert_df_equality
from pyspark.ml import Pipeline, PipelineModel, fpm
from pyspark.ml.feature import RegexTokenizer
from pyspark.ml.linalg import Vectors
from pyspark.sql import DataFrameWriter

import sparkrules as sr
from sparkrules.spark.ml import FPGrowth, FPGrowthModel, SignificantRules, SignificantRulesModel, persistence
from tests.spark.baskets import frame_of, named, random_baskets

VERSION_1 = Path(__file__).parent / "models" / "version-1"


def rows(frame):
    """MLlib's order, of rows and within arrays, depends on its partitions."""
    return sorted([sorted(cell) if isinstance(cell, list) else cell or [] for cell in row] for row in frame.collect())


def assert_same_as_mllib(frame, engine="auto", **params):
    ours, theirs = FPGrowth(engine=engine, **params).fit(frame), fpm.FPGrowth(**params).fit(frame)
    for name in ("freqItemsets", "associationRules"):
        assert getattr(ours, name).schema == getattr(theirs, name).schema
        assert rows(getattr(ours, name)) == rows(getattr(theirs, name))
    some = frame.limit(1000)
    assert ours.transform(some).dtypes == theirs.transform(some).dtypes
    assert rows(ours.transform(some)) == rows(theirs.transform(some))
    return ours, theirs


def test_fpgrowth_equals_mllib_on_groceries(spark, shared):
    frame = spark.read.text(str(shared / "data/groceries.csv")).selectExpr("split(value, ',') AS basket")
    ours, theirs = assert_same_as_mllib(frame, "spark", itemsCol="basket", minSupport=0.002, minConfidence=0.5)
    assert ours.associationRules.count() > 1000
    theirs.setMinConfidence(0.3).transform(frame)  # Only then does MLlib pass a new value on to the JVM.
    assert rows(ours.setMinConfidence(0.3).associationRules) == rows(theirs.associationRules)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("int", lambda item: item - 3),
        ("string", lambda item: " " * item),
        ("double", lambda item: item / 3),
        ("date", lambda item: datetime.date(2020, 1, item + 1)),
    ],
)
def test_fpgrowth_equals_mllib_with_null_baskets_and_any_items(spark, kind, name):
    baskets = [[name(item) for item in basket] for basket in random_baskets(61, 6)] + [None] * 20
    ours, _ = assert_same_as_mllib(frame_of(spark, baskets, kind), minSupport=0.1, minConfidence=0.6)
    assert ours.associationRules.count()


def test_fpgrowth_with_nothing_frequent(spark):
    assert_same_as_mllib(frame_of(spark, [["a"], ["b"], ["c"]], "string"), minSupport=0.9)


@pytest.mark.parametrize(("count", "total", "support"), [(7, 25, 0.28), (5, 6, 5 / 6)])
def test_a_count_on_the_threshold_passes(spark, count, total, support):
    frame = frame_of(spark, [[1]] * (count - 1) + [[2, 1]] + [[]] * (total - count))
    assert rows(FPGrowth(minSupport=support).fit(frame).freqItemsets) == [[[1], count]]


def test_fpgrowth_has_mllibs_parameters(spark):
    ours, theirs = FPGrowth(), fpm.FPGrowth()
    defaults = {param.name: value for param, value in ours.extractParamMap().items()}
    assert defaults.items() >= {param.name: value for param, value in theirs.extractParamMap().items()}.items()
    assert {name for name in dir(theirs) if not name.startswith("_")} <= set(dir(ours))
    with pytest.raises(TypeError, match="minSuport"):
        FPGrowth(minSuport=0.1)


def test_bad_parameters_name_the_cause(spark):
    frame = frame_of(spark, [[1]]).selectExpr("items", "1 AS prediction")
    for estimator, cause in [
        (FPGrowth(minSupport=30), "minSupport must"),
        (FPGrowth(itemsCol="basket"), "itemsCol"),
        (SignificantRules(itemsCol="prediction"), "arrays"),
        (SignificantRules(redundancy="some"), "redundancy"),
        (SignificantRules(measure="lift"), "measure='lift' .* minCount or minSupport"),
        (SignificantRules(within="shop:month"), "within must name"),
        (SignificantRules(), "predictionCol"),
    ]:
        with pytest.raises(sr.InputError, match=cause):
            estimator.fit(frame).transform(frame)


@pytest.mark.parametrize("kind", ["string", "int"])
def test_significant_rules_equal_mine_and_predict_as_recommend(spark, kind):
    baskets = named(random_baskets()) if kind == "string" else random_baskets()
    frame = frame_of(spark, [*baskets, None], kind)
    model = SignificantRules(maxLength=2, negative=True, engine="spark").setTop(30).setLimit(2).fit(frame)
    expected = sr.mine(baskets, max_length=2, negative=True, top=30)
    assert len(expected) > 2
    assert_df_equality(model.associationRules, expected.to_spark())

    wanted = [[] for _ in range(len(baskets) + 1)]
    for row in expected.recommend(baskets, limit=2).to_arrow().to_pylist():
        wanted[row["basket"]].append(row["item"])
    assert any(wanted)
    assert [row.prediction for row in model.transform(frame).collect()] == wanted
    assert dict(model.transform(frame).dtypes)["prediction"] == f"array<{kind}>"
    assert all(sum(set(items) <= set(b) for b in baskets) == freq for items, freq in model.freqItemsets.collect())


def test_within_compares_baskets_that_agree_on_other_columns(spark):
    """Tea and jam both sell in January, but there they are independent."""
    winter = [["tea", "jam"]] * 81 + [["tea"], ["jam"]] * 9 + [["rye"]]
    days = [(basket, datetime.date(2025, 1, 1 + at % 28)) for at, basket in enumerate(winter)]
    days += [(["rye"], datetime.date(2025, 7, 1 + at % 28)) for at in range(100)] + [(None, None)]
    frame = spark.createDataFrame(days, "basket array<string>, `sold.on` date").selectExpr("*", "7 AS other")
    estimator = SignificantRules(itemsCol="basket", adjust="none")
    assert len(estimator.fit(frame).rules) == 2
    assert len(estimator.setWithin("sold.on:month").fit(frame).rules) == 0


def test_transform_leaves_other_columns_alone(spark):
    row = ([3, None], Vectors.sparse(3, {1: 2.0}), {"a": 1}, datetime.datetime(2020, 1, 2, 3))
    frame = spark.createDataFrame([row], ["items", "features", "a.b", "when"]).withMetadata("when", {"unit": "s"})
    frame = frame.selectExpr("*", "INTERVAL 14 MONTHS AS months", "make_interval(1, 2, 3) AS span", "NULL AS nothing")
    model = SignificantRulesModel(sr.mine(random_baskets()))
    assert model.transform(frame_of(spark, [None, []])).select("prediction").collect() == [([],), ([],)]
    predicted = model.transform(frame)
    assert predicted.schema.fields[:-1] == frame.schema.fields
    shown = predicted.withColumns({name: predicted[name].cast("string") for name in ("months", "span")})
    assert tuple(shown.first()) == (*row, "INTERVAL '14' MONTH", "1 years 2 months 21 days", None, [4])


@pytest.mark.parametrize("baskets", [[], [None], [[], []]])
@pytest.mark.parametrize("estimator", [FPGrowth, SignificantRules])
def test_nothing_to_fit_gives_an_empty_model(spark, tmp_path, estimator, baskets):
    model = estimator().fit(frame_of(spark, baskets))
    if not baskets:
        model.save(str(tmp_path))
        model = type(model).load(str(tmp_path))
    assert (model.freqItemsets.count(), model.associationRules.count()) == (0, 0)
    predicted = model.transform(frame_of(spark, [[1]]))
    assert (predicted.first().prediction, predicted.dtypes[0][1]) == ([], predicted.dtypes[1][1])


@pytest.mark.parametrize("made", [FPGrowth, SignificantRules])
def test_every_parameter_is_in_the_signature_and_the_docstring(made):
    keywords, estimator = inspect.signature(made).parameters, made()
    assert set(keywords) == {param.name for param in estimator.params}
    for param in estimator.params:
        assert keywords[param.name].default == estimator.extractParamMap().get(param)
        assert f"{param.name}\n    {param.doc}" in made.__doc__
        assert "--" not in param.doc


def test_no_credential_is_saved(spark, tmp_path):
    secret, rules = "s3a://name:hush@bucket/work", sr.mine(random_baskets())
    rules.summary["input"]["source"] = secret
    FPGrowth(workDir=secret).save(str(tmp_path / "estimator"))
    SignificantRulesModel(rules, workDir=secret).save(str(tmp_path / "model"))
    texts = [file.read_text() for file in tmp_path.glob("*/metadata/part-*")]
    assert [("hush" in text, "s3a://***@bucket" in text) for text in texts] == [(False, True)] * 2


def test_overwriting_keeps_the_old_model_until_the_new_one_is_whole(spark, tmp_path, monkeypatch):
    folder = shutil.copytree(VERSION_1 / "significant", tmp_path / "model")
    (folder / "notes.txt").write_text("mine")
    new = SignificantRulesModel(sr.mine(random_baskets(), top=3))

    def failing(*_):
        raise OSError("The store is down.")

    with monkeypatch.context() as patch:
        patch.setattr(DataFrameWriter, "text", failing)
        with pytest.raises(OSError, match="down"):
            new.write().overwrite().save(str(folder))
    assert len(SignificantRulesModel.load(str(folder)).rules) == 2
    with monkeypatch.context() as patch:
        patch.setattr(persistence, "delete", lambda *_: None)  # As if it died after writing.
        new.write().overwrite().save(str(folder))
    assert len(SignificantRulesModel.load(str(folder)).rules) == 3
    new.write().overwrite().save(str(folder))
    assert sorted(path.name[:5] for path in folder.iterdir()) == ["data-", "metad", "notes"]
    assert len(list(folder.glob("metadata/part-*"))) == 1


def test_a_basis_over_a_taxonomy_as_a_model(spark, tmp_path):
    baskets, taxonomy = [["rye", "jam"], ["white", "jam"], ["tea"]], {"rye": "bread", "white": "bread", "bun": "bread"}
    SignificantRulesModel(sr.basis(baskets, taxonomy=taxonomy, min_count=2)).save(str(tmp_path / "model"))
    model = SignificantRulesModel.load(str(tmp_path / "model"))
    assert model.transform(frame_of(spark, [["bun"]], "string")).first().prediction == ["jam"]
    assert len(model.rules.recover()) == 2


def test_pipeline_save_overwrite_and_load(spark, tmp_path):
    frame = spark.createDataFrame([(",".join(basket),) for basket in named(random_baskets())], "text string")
    stages = [
        RegexTokenizer(inputCol="text", outputCol="items", pattern=","),
        SignificantRules(predictionCol="significant", maxLength="all", exclude=["item 13"]),
        FPGrowth(minSupport=0.1, minConfidence=0.7),
    ]
    Pipeline(stages=stages).save(str(tmp_path / "pipeline"))
    model, path = Pipeline.load(str(tmp_path / "pipeline")).fit(frame), str(tmp_path / "model")
    model.stages[2].save(path)
    with pytest.raises(Exception, match="already exists"):
        model.stages[1].save(path)
    with pytest.raises(sr.InputError, match="not a SignificantRulesModel"):
        SignificantRulesModel.load(path)
    model.stages[1].write().overwrite().save(path)
    assert SignificantRulesModel.load(path).rules.to_arrow() == model.stages[1].rules.to_arrow()
    model.write().overwrite().save(path)
    loaded = PipelineModel.load(path)
    assert loaded.stages[1].getMaxLength() == "all"
    assert loaded.stages[1].rules.summary == model.stages[1].rules.summary
    assert_df_equality(loaded.transform(frame), model.transform(frame))
    assert loaded.transform(frame).where("size(significant) > 0 AND size(prediction) > 0").count()


def test_models_of_format_version_1_load(spark):
    """These files never change. They were fitted to 20 baskets of bread and butter, 5 of bread and 25 of tea."""
    frame = frame_of(spark, [["butter"], ["tea"]], "string")
    significant = SignificantRulesModel.load(str(VERSION_1 / "significant"))
    assert [row.offer for row in significant.transform(frame).collect()] == [["bread"], []]
    assert rows(significant.associationRules.select("antecedent", "count", "confidence", "lift")) == [
        [["bread"], 20, 0.8, 2.0],
        [["butter"], 20, 1.0, 2.0],
    ]
    assert significant.rules.summary["input"]["transactions"] == 50
    frequent = FPGrowthModel.load(str(VERSION_1 / "fpgrowth"))
    assert rows(frequent.freqItemsets) == [[["bread"], 25], [["bread", "butter"], 20], [["butter"], 20], [["tea"], 25]]
    assert rows(frequent.associationRules) == [[["butter"], ["bread"], 1.0, 2.0, 0.4]]


def test_a_newer_or_damaged_model_is_refused(spark, tmp_path):
    folder = shutil.copytree(VERSION_1 / "fpgrowth", tmp_path / "model")
    file = next((folder / "metadata").glob("part-*"))
    metadata = json.loads(file.read_text())
    for change, cause in [({"format_version": 3}, "Upgrade"), ({"rows": {"itemsets": 5}}, "damaged")]:
        file.write_text(json.dumps({**metadata, "sparkrules": {**metadata["sparkrules"], **change}}))
        with pytest.raises(sr.InputError, match=cause):
            FPGrowthModel.load(str(folder))
