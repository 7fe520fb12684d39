"""Mines three cached data sets, waits while the test kills an executor, and mines them again."""

import json
import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession

import sparkrules

folder = Path(sys.argv[1])
spark = SparkSession.builder.getOrCreate()
rows = spark.range(0, 40_000, 1, 4)
steady = rows.selectExpr("array(id % 5, 5 + id % 7, 12 + id % 3) AS items")
# Unlike rand(), this has no seed. The items and the number of rows stay the same, so only the checksum can tell.
changing = rows.selectExpr(
    "array(id % 5, 5 + CAST(7 * CAST(reflect('java.lang.Math', 'random') AS double) AS long)) AS items"
)
datasets = {
    "steady": sparkrules.read(steady, engine="spark"),
    "changing": sparkrules.read(changing, engine="spark"),
    "staged": sparkrules.read(changing, engine="spark", work_dir=str(folder / "staging")),
}


def itemsets(dataset):
    return sparkrules.itemsets(dataset, min_count=1).to_arrow().to_pylist()


before = {name: itemsets(dataset) for name, dataset in datasets.items()}
print("Mined each once.", flush=True)
while not (folder / "go on").exists():
    time.sleep(0.1)

outcomes = {}
for name, dataset in datasets.items():
    with dataset:
        try:
            outcomes[name] = "the same itemsets" if itemsets(dataset) == before[name] else "other counts"
        except sparkrules.InputError as error:
            outcomes[name] = str(error)
(folder / "outcomes.json").write_text(json.dumps(outcomes))
spark.stop()
