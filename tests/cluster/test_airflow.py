import json
import shutil
import tomllib

import pytest

import sparkrules
from tests.cluster.processes import ROOT, Process, environment_with, path_with

pytestmark = pytest.mark.compatibility


def test_the_dag_mines_on_the_cluster(cluster, tmp_path):
    python = environment_with("airflow", "apache-airflow>=3,<4", "apache-airflow-providers-apache-spark")
    home, shop = tmp_path / "sparkrules", ROOT / "examples/shop.csv"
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
        AIRFLOW_VAR_SPARKRULES_RESULTS=tmp_path / "results",
    )
    environment["PATH"] = path_with(cluster.home / "bin")

    def airflow(*arguments):
        return Process([python.with_name("airflow"), *arguments], tmp_path / "airflow.log", environment)

    airflow("db", "migrate").finish()
    with airflow("dags", "test", "daily_rules", "2025-03-01") as test:
        # A failed task would wait for its retry.
        assert test.wait_for("DagRun Finished|Cannot execute|Task failed")[0] == "DagRun Finished", test.output[-6000:]
        test.finish()

    options = tomllib.loads((ROOT / "conf/mine.toml").read_text())
    del options["overwrite"]
    result = sparkrules.load(tmp_path / "results/2025-03-01")
    assert result.summary["engine"] == "spark"
    assert len(result)
    assert result.to_arrow().to_pylist() == sparkrules.mine(shop, **options).to_arrow().to_pylist()
    assert len(cluster.unpacked()) == 2
