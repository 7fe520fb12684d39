"""same_results.py FOLDER [REMOTE]: compares Spark's answers with the embedded engine's, through one session.

Every check runs. The exit code is 1 if any failed.
"""

import csv
import gzip
import sys
import traceback
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml import Pipeline, PipelineModel, fpm
from pyspark.sql import SparkSession

import sparkrules as sr
from sparkrules.spark.ml import FPGrowth, FPGrowthModel, SignificantRules

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
SHOP, SALES, TAXONOMY = (str(EXAMPLES / f"{name}.csv") for name in ("shop", "shop_sales", "shop_taxonomy"))
BASKETS = [[item for item in row if item] for row in csv.reader(Path(SHOP).read_text("utf-8").splitlines())]

folder = Path(sys.argv[1])
spark = (SparkSession.builder.remote(sys.argv[2]) if sys.argv[2:] else SparkSession.builder).getOrCreate()
spark.conf.set("spark.sql.shuffle.partitions", "4")
frame = spark.createDataFrame(list(enumerate(BASKETS)), "id long, items array<string>")


def same(command, data, local=BASKETS, **options):
    expected = command(local, **{**options, "engine": "local", "work_dir": None}).to_arrow().to_pylist()
    result = command(data, engine="spark", **options)
    assert result.summary["engine"] == "spark"
    assert expected
    assert result.to_arrow().to_pylist() == expected
    return result


def check_text_files():
    same(sr.mine, SHOP)
    same(sr.mine, SALES, SALES, transaction="invoice", item="product")


def check_gzip_and_parquet():
    numbers = {item: number for number, item in enumerate(sorted({item for row in BASKETS for item in row}))}
    rows = [[numbers[item] for item in row] for row in BASKETS]
    (folder / "shop.dat.gz").write_bytes(gzip.compress("\n".join(" ".join(map(str, row)) for row in rows).encode()))
    pq.write_table(pa.table({"items": rows}), folder / "shop.parquet")
    for path in (folder / "shop.dat.gz", folder / "shop.parquet"):
        same(sr.mine, path.as_uri(), path)


def check_frames():
    rules = same(sr.mine, frame, negative=True)
    assert [row.asDict() for row in rules.to_spark().collect()] == rules.to_arrow().to_pylist()
    long = frame.selectExpr("id", "explode(items) AS product")
    same(
        sr.mine, long, pa.Table.from_pylist([row.asDict() for row in long.collect()]), transaction="id", item="product"
    )


def check_small_frames_are_counted_on_the_driver():
    assert sr.mine(frame).to_arrow().equals(sr.mine(BASKETS, engine="local").to_arrow())


def check_itemsets_and_bases():
    with sr.read(frame, engine="spark") as data:
        same(sr.itemsets, data, min_count=30)
        same(sr.itemsets, data, min_count=30, kind="closed")
        basis = same(sr.basis, data, min_support=0.05, taxonomy=TAXONOMY)
        taxonomy = spark.read.csv(TAXONOMY, header=True)
        assert sr.basis(data, min_support=0.05, taxonomy=taxonomy).to_arrow().equals(basis.to_arrow())


def check_staged_rows():
    same(sr.mine, frame, work_dir=str(folder / "staging"))
    assert not list((folder / "staging").iterdir())


def check_score_and_recommend():
    rules = sr.mine(BASKETS, engine="local")
    same(rules.score, frame)
    same(rules.recommend, frame.select("items"))


def check_forecast_and_evaluate():
    same(sr.forecast, frame, point=[(0.05, 0.5), (0.1, 0.5)])
    local, spread = (
        sr.evaluate(frame, engine=engine, splits=2, max_length=1).to_arrow() for engine in ("local", "spark")
    )
    answers = ["redundancy", "rules", "holdout_ln_p"]
    assert spread.select(answers).equals(local.select(answers))


def check_an_executors_refusal_reaches_the_user():
    try:
        sr.mine(spark.sql("SELECT array(CAST(X'FF' AS string), 'a') AS items"), engine="spark")
    except sr.InputError as error:
        message = str(error)
    assert "UTF-8" in message
    assert "Traceback" not in message


def check_pipeline():
    def predictions(model):
        return {row.id: row.prediction for row in model.transform(frame).collect()}

    path = str(folder / "model")
    Pipeline(stages=[SignificantRules(top=1)]).fit(frame).save(path)
    Pipeline(stages=[SignificantRules(engine="spark")]).save(str(folder / "pipeline"))
    model = Pipeline.load(str(folder / "pipeline")).fit(frame)
    model.write().overwrite().save(path)
    loaded = PipelineModel.load(path)

    rules = sr.mine(BASKETS, engine="local").to_arrow().to_pylist()
    assert [row.asDict() for row in loaded.stages[0].associationRules.collect()] == rules
    predicted = predictions(loaded)
    assert predicted == predictions(model)
    for number, basket in enumerate(map(set, BASKETS)):
        concluded = {rule["consequent"][0] for rule in rules if basket.issuperset(rule["antecedent"])}
        assert set(predicted[number]) == concluded - basket


def check_fpgrowth():
    def facts(model):
        itemsets = {frozenset(row["items"]): row.freq for row in model.freqItemsets.collect()}
        return itemsets, {row.id: set(row.prediction) for row in model.transform(frame).collect()}

    path, thresholds = str(folder / "fpgrowth"), {"minSupport": 0.0201, "minConfidence": 0.5}
    FPGrowth(minSupport=0.1).fit(frame).save(path)
    FPGrowth(engine="spark", **thresholds).fit(frame).write().overwrite().save(path)
    assert facts(FPGrowthModel.load(path)) == facts(fpm.FPGrowth(**thresholds).fit(frame))


failed = False
for name, check in list(globals().items()):
    if name.startswith("check_"):
        try:
            check()
            print(f"passed {name}", flush=True)
        except Exception:
            failed = True
            print(f"FAILED {name}\n{traceback.format_exc()[:4000]}", flush=True)
spark.stop()
sys.exit(failed)
