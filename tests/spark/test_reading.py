import gzip
import json
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import sparkrules as sr
from sparkrules.api.engine_choice import read_dataset
from sparkrules.cli import main
from sparkrules.core.run import Run
from sparkrules.errors import InputError, LimitError
from sparkrules.options.common import InputOptions
from sparkrules.reading.formats.files import BLOCK_SIZE
from sparkrules.reading.taxonomy import read_taxonomy
from sparkrules.spark.frames import collect
from sparkrules.spark.reading import files, sources
from sparkrules.spark.reading.encoder import hand_over
from tests.reading.inputs import (
    BASKETS,
    BY_ORDER,
    FORMS,
    HEADER,
    ITEMS,
    LONG,
    REFUSALS,
    SORTED,
    ZIP_METHODS,
    parquet_of,
    read,
    rows_of,
    save,
    text,
)
from tests.reading.test_conditions import as_file, in_layout, options_of
from tests.reading.test_lakes import delta_table

READ_BY_THE_DRIVER = {"utf16.txt", "cp1252.csv", "misnamed.csv", "long.xlsx", "fast.csv.bz2", "at 12:30.csv"}
READ_BY_THE_DRIVER |= {"dense.arff", "parts.zip", "zipped parquet", "array.json"}
READ_BY_THE_DRIVER |= {f"method {method}.zip" for method in ZIP_METHODS}


@pytest.fixture
def handed_over(monkeypatch):
    """The inputs whose rows went through the driver."""
    inputs, embedded = [], sources.read_transactions
    monkeypatch.setattr(sources, "read_transactions", lambda data, *rest: inputs.append(data) or embedded(data, *rest))
    return inputs


@pytest.fixture
def settings(spark):
    keys = []
    yield lambda key, value: keys.append(key) or spark.conf.set(key, value)
    for key in keys:
        spark.conf.unset(key)


def on_spark(data, **options):
    with read_dataset(data, InputOptions.parse({"engine": "spark", **options}), Run()) as dataset:
        return dataset.to_local()


def keys_of(transactions):
    return transactions.keys.to_pydict() if transactions.keys else {}


def assert_same(distributed, embedded):
    assert rows_of(distributed) == rows_of(embedded)
    assert keys_of(distributed) == keys_of(embedded)
    assert distributed.summary == embedded.summary


#: These differ from another form only in a rule for cells, which both engines share.
ALIKE = {"sets.csv", "tuples.csv", "sql.csv", "numpy.csv", "pandas 3.csv", "sparse.arff", "records.json", "marks.csv"}
ON_SPARK = [form for form in FORMS if form[0] not in ALIKE]


@pytest.mark.parametrize(("name", "content", "options"), ON_SPARK, ids=[form[0] for form in ON_SPARK])
def test_every_form_reads_as_in_the_embedded_engine(spark, handed_over, tmp_path, name, content, options):
    path = save(tmp_path, name, content)
    assert_same(on_spark(path, **options), read(path, **options))
    assert bool(handed_over) == (name in READ_BY_THE_DRIVER)


@pytest.mark.parametrize(("name", "content", "options", "words"), REFUSALS, ids=[case[0] for case in REFUSALS])
def test_the_same_is_refused(spark, tmp_path, name, content, options, words):
    with pytest.raises(InputError, match=words):
        on_spark(save(tmp_path, name, content), **options)


@pytest.mark.parametrize("note", ["", "two\nlines"])
def test_a_file_in_many_splits(spark, settings, tmp_path, note):
    settings("spark.sql.files.maxPartitionBytes", "700")
    settings("spark.sql.execution.arrow.maxRecordsPerBatch", "7")
    rows = [[f"T{at * 7 % 23}", "" if at % 31 == 0 else f"item {at % 11}", note] for at in range(200)]
    path = save(tmp_path, "a.csv", text([["Sales"], HEADER, *rows]))
    assert_same(on_spark(path, **BY_ORDER), read(path, **BY_ORDER))


def test_line_breaks_that_begin_after_the_sample(spark, settings, tmp_path, monkeypatch):
    settings("spark.sql.files.maxPartitionBytes", str(BLOCK_SIZE // 2))
    plain = [[f"T{at % 23}", f"item {at % 11}", "x" * 100] for at in range(BLOCK_SIZE // 90)]
    rows = [HEADER, *plain, ["T1", "tea", "T2,milk,and so on\n" * (BLOCK_SIZE // 20) + "end"]]
    path = save(tmp_path, "a.csv", text(rows))
    assert_same(on_spark(path, **BY_ORDER), read(path, **BY_ORDER))
    with pytest.raises(InputError, match="never closed"):
        on_spark(save(tmp_path, "b.csv", text(rows).rpartition("end")[0]), **BY_ORDER)
    settings("fs.viewfs.mounttable.breaks.link./data", tmp_path.as_uri())
    assert rows_of(on_spark("viewfs://breaks/data/a.csv", **BY_ORDER)) == rows_of(read(path, **BY_ORDER))
    monkeypatch.setattr(files, "_WHOLE_SIZE", BLOCK_SIZE)
    with pytest.raises(LimitError, match=r"line break.*gzip"):
        on_spark("viewfs://breaks/data/a.csv", **BY_ORDER)


def test_a_damaged_part_is_not_skipped(spark, settings, tmp_path):
    settings("spark.sql.files.ignoreCorruptFiles", "true")
    whole = gzip.compress("".join(f"{at} {at * at}\n" for at in range(5000)).encode())
    with pytest.raises(InputError, match="cut off or damaged"):
        on_spark(save(tmp_path, "parts", {"0.dat.gz": whole, "1.dat.gz": whole[:-200]}))


def test_files_that_only_spark_reaches(spark, settings, handed_over, tmp_path):
    settings("fs.viewfs.mounttable.shop.link./data", tmp_path.as_uri())
    chosen = {
        "untidy [1] 100%.csv",
        "spmf.txt",
        "long parts",
        "parquet parts",
        "utf16.txt",
        "long.xlsx",
        "two widths",
        "parts.zip",
    }
    for name, content, options in (form for form in FORMS if form[0] in chosen):
        save(tmp_path, name, content)
        handed_over.clear()
        uri = "viewfs://shop/data/" + re.sub(r"\[.*", "*", name)
        assert rows_of(on_spark(uri, **options)) == SORTED
        assert bool(handed_over) == (name in READ_BY_THE_DRIVER)
    for name, content, options, words in (case for case in REFUSALS if case[0] in ("other columns", "sink")):
        save(tmp_path, name, content)
        with pytest.raises(InputError, match=words):
            on_spark(f"viewfs://shop/data/{name}", **options)
    save(tmp_path, "groups.csv", "child,parent\nmilk,dairy\n")
    found = sr.itemsets(BASKETS, taxonomy="viewfs://shop/data/groups.csv", min_count=4, engine="spark")
    assert sorted(row["items"] for row in found.to_arrow().to_pylist()) == [["dairy"], ["milk"]]
    with pytest.raises(InputError, match="no file"):
        on_spark("viewfs://shop/data/absent.csv")
    with pytest.raises(InputError, match="connector"):
        on_spark("unknown://shop/a.csv")


def test_dataframes_in_each_layout(spark):
    lists = spark.createDataFrame([*enumerate(BASKETS), (9, None)], "id long, `a.b` array<string>")
    assert rows_of(transactions := on_spark(lists)) == SORTED
    assert (transactions.keys["id"].to_pylist(), transactions.summary["left_out"]) == (list(range(6)), 1)

    sales = spark.createDataFrame([*LONG, [None, "milk", ""], ["A0", " ", ""]], HEADER)
    assert rows_of(transactions := on_spark(sales, **BY_ORDER)) == SORTED
    assert transactions.summary["left_out"] == 2

    flags = spark.createDataFrame([[int(item in basket) for item in ITEMS] for basket in BASKETS], ITEMS)
    assert rows_of(on_spark(flags)) == SORTED

    people = spark.range(4).selectExpr("id * 1.5D AS age", "id > 2 AS old")
    young, old = "age=0..1.5", "age=3..4.5"
    expected = [[young, "old=false"], [young, "old=false"], [old, "old=false"], [old, "old=true"]]
    assert rows_of(on_spark(people, layout="table", bins=2)) == expected


@pytest.mark.parametrize(("sku", "expected"), [("id + 9", [9, 10]), ("id + 9D", [9, 10]), ("id / 2", ["0", "0.5"])])
def test_whole_numbers_stay_integers(spark, sku, expected):
    sales = spark.range(2).selectExpr("DATE '2024-01-02' AS day", "7 AS shop", f"{sku} AS sku")
    assert rows_of(on_spark(sales, transaction=["day", "shop"], item="sku")) == [expected]


@pytest.mark.parametrize(
    ("number", "expected"),
    [
        ("id + 9D", [9, 10]),
        ("CAST(id + 1234567890123456789 AS DECIMAL(38, 0))", [1234567890123456789, 1234567890123456790]),
        ("id / 2", ["0", "0.5"]),
    ],
)
def test_keys_and_items_have_the_types_of_the_embedded_engine(spark, number, expected):
    sales = spark.range(2).selectExpr(f"{number} AS invoice", f"{number} AS sku")
    for transactions in (
        on_spark(sales, transaction="invoice", item="sku"),
        read(collect(sales), transaction="invoice", item="sku"),
    ):
        assert transactions.keys["invoice"].to_pylist() == transactions.vocabulary.names.to_pylist() == expected


def test_a_taxonomy_from_a_dataframe(spark):
    taxonomy = read_taxonomy(spark.createDataFrame([(1, 10), (10, None)], ["child", "parent"]), read([[1]]).vocabulary)
    assert (taxonomy.vocabulary.names.to_pylist(), taxonomy.parents.tolist()) == ([1, 10], [1, -1])


@pytest.mark.parametrize("layout", ["long", "onehot"])
def test_strata_are_those_of_the_embedded_engine(spark, settings, tmp_path, layout):
    settings("spark.sql.files.maxPartitionBytes", "700")
    columns, chosen = in_layout(layout)
    path = as_file(tmp_path, columns)
    options = options_of(within=["store", "day:year"], where="day > 2024-12-21", **chosen)
    embedded = read_dataset(path, options, Run())

    def contents(rows):
        return sorted(zip(rows.strata.tolist(), rows_of(rows), strict=True))

    with read_dataset(path, replace(options, engine="spark"), Run()) as dataset:
        assert_same(dataset.to_local(), embedded)
        assert (contents(dataset.to_local()), dataset.strata_count) == (contents(embedded), 6)
        for part, expected in zip(dataset.split(0.5, 3), embedded.split(0.5, 3), strict=True):
            with part:
                assert contents(part.to_local()) == contents(expected)
    with hand_over(spark, embedded, None) as dataset:
        sums = dataset.partitions.add_up_by_stratum(lambda _, strata: [(0, np.bincount(strata, minlength=6))], 48)
        assert sums[0].tolist() == np.bincount(embedded.strata).tolist()


def test_the_sides_of_a_split(spark, settings, tmp_path):
    settings("spark.sql.files.maxPartitionBytes", "700")
    columns, chosen = in_layout("long")
    path, options = as_file(tmp_path, columns), options_of(split="store = n", engine="spark", **chosen)
    embedded = read_dataset(path, replace(options, engine="local"), Run())
    with read_dataset(path, options, Run()) as dataset:
        for side, expected in zip(dataset.by_stratum(), embedded.by_stratum(), strict=True):
            with side:
                assert sorted(rows_of(side.to_local())) == sorted(rows_of(expected))
    columns["store"][-1] = "n" if columns["store"][-1] != "n" else "s"
    with pytest.raises(InputError, match="59 disagree on 'store'"):
        read_dataset(as_file(tmp_path, columns), options, Run())


def test_partition_columns_however_the_path_is_written(spark, settings, tmp_path, monkeypatch):
    settings("fs.viewfs.mounttable.hive.link./data", tmp_path.as_uri())
    name, content, options = next(form for form in FORMS if form[0] == "stores")
    path = save(tmp_path, name, content)
    monkeypatch.chdir(tmp_path)
    for spelling in ("./stores/", path.as_uri(), "stores/*", "viewfs://hive/data/stores/*"):
        assert keys_of(on_spark(spelling, **options))["_store"] == ["007", "007", "7", "7", "8", "8"]


def test_a_delta_table(spark, handed_over, tmp_path):
    path, options = delta_table(tmp_path), {**BY_ORDER, "where": "store = '007'", "label": "note"}
    distributed, embedded = on_spark(path, **options), read(path, **options)
    assert sorted(rows_of(distributed)) == sorted(SORTED)
    assert_same(distributed, embedded)
    assert (distributed.labels, handed_over) == (embedded.labels, [])


def test_days_are_those_of_the_time_zone_in_the_file(spark, tmp_path):
    moments = pa.array([0, 20 * 3600], pa.timestamp("s", "Asia/Tokyo"))
    path = save(tmp_path, "a.parquet", parquet_of(at=moments, basket=[["a"], ["b"]]))
    assert rows_of(on_spark(path, where="at = 1970-01-02")) == rows_of(read(path, where="at = 1970-01-02")) == [["b"]]


def test_a_table_of_the_catalogue(spark, capsys):
    spark.createDataFrame(LONG, HEADER).createOrReplaceTempView("sales")
    assert rows_of(sr.read(None, table="sales", **BY_ORDER)) == SORTED
    with suppress(SystemExit):
        main(["describe", "--table", "sales", "--transaction", "order", "--item", "product", "--format", "jsonl"])
    assert json.loads(capsys.readouterr().out)["transactions"] == len(BASKETS)
    for data, table, words in ((None, "absent", "cannot open 'absent'"), (BASKETS, "sales", "either")):
        with pytest.raises(InputError, match=words):
            sr.read(data, table=table)


def test_parquet_in_many_splits_with_uuid_keys(spark, settings, tmp_path):
    settings("spark.sql.files.maxPartitionBytes", "2000")
    keys = pa.array([bytes([at * 7 % 23] * 16) for at in range(200)], pa.binary(16))
    parquet.write_table(pa.table({"order": keys, "product": np.arange(200) % 11}), tmp_path / "a.parquet", 30)
    assert_same(on_spark(tmp_path / "a.parquet", **BY_ORDER), read(tmp_path / "a.parquet", **BY_ORDER))
