import json
import shutil
import tomllib
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sparkrules
from tests.cluster.processes import ROOT, Process, environment_with, path_with

pytestmark = pytest.mark.compatibility


def write_dated_shop(path):
    """The example shop over February 2025. On its last day everyone buys beer."""
    lines = (ROOT / "examples/shop.csv").read_text().splitlines()
    days = [date(2025, 2, 1 + number % 28) for number in range(len(lines))]
    baskets = [line.split(",") + ["beer"] * (day.day == 28) for line, day in zip(lines, days, strict=True)]
    pq.write_table(pa.table({"items": baskets, "day": days}), path)


def test_the_dag_mines_and_alerts_on_a_change_without_a_retry(cluster, tmp_path):
    # Airflow 3.4 does not install on Python 3.15. It only submits the job, which has a Python of its own.
    packages = "apache-airflow>=3.4,<4", "apache-airflow-providers-apache-spark"
    python = environment_with("airflow", *packages, python="python3.14")
    home, shop = tmp_path / "sparkrules", tmp_path / "shop.parquet"
    write_dated_shop(shop)
    for name in ("jobs", "conf"):
        shutil.copytree(ROOT / name, home / name)
    with (home / "conf/spark.conf").open("a") as settings:
        settings.write("spark.ui.enabled false\nspark.driver.host 127.0.0.1\n")
    (home / "env.tar.gz").symlink_to(cluster.archive)
    environment = cluster.environment(
        AIRFLOW_HOME=tmp_path / "airflow",
        AIRFLOW__CORE__DAGS_FOLDER=home / "jobs/dags",
        AIRFLOW__CORE__LOAD_EXAMPLES=False,
        AIRFLOW_CONN_SPARK_DEFAULT=json.dumps({"conn_type": "spark", "host": cluster.url}),
        AIRFLOW_VAR_SPARKRULES_HOME=home,
        AIRFLOW_VAR_SPARKRULES_PYTHON=cluster.driver_python(),
        AIRFLOW_VAR_SPARKRULES_INPUT=shop,
        AIRFLOW_VAR_SPARKRULES_DATE_COLUMN="day",
        AIRFLOW_VAR_SPARKRULES_RESULTS=tmp_path / "results",
    )
    environment["PATH"] = path_with(cluster.home / "bin")

    def airflow(*arguments):
        return Process([python.with_name("airflow"), *arguments], tmp_path / "airflow.log", environment)

    airflow("db", "migrate").finish()
    for day, state, changes in [("2025-02-28", "success", []), ("2025-03-01", "failed", [("beer",)])]:
        with airflow("dags", "test", "daily_rules", day) as test:
            # A task that is to be retried would wait for that.
            ending = test.wait_for(r"DagRun Finished.* state=(\w+)|(?i:up_for_retry)")
            assert ending[1] == state, test.output[-6000:]
        assert ("The data has changed" in test.output) == bool(changes)
        assert [row["consequent"] for row in sparkrules.load(tmp_path / f"results/{day}-changes")] == changes

    options = tomllib.loads((ROOT / "conf/mine.toml").read_text())
    del options["overwrite"]
    result = sparkrules.load(tmp_path / "results/2025-03-01")
    assert result.summary["engine"] == "spark"
    assert len(result)
    assert result.to_arrow().to_pylist() == sparkrules.mine(shop, **options).to_arrow().to_pylist()
    assert len(cluster.unpacked()) >= 2
