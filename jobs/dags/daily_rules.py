"""Mines rules every day, into a result folder for that day.

Airflow's workers need `spark-submit` on their PATH. The connection `spark_default` names the master, and these
Variables say where things are:

| Variable | holds |
| --- | --- |
| `sparkrules_home` | the folder with `jobs/`, `conf/` and the `env.tar.gz` from `sparkrules pack` |
| `sparkrules_python` | the driver's Python, which has sparkrules and pandas; it need not be Airflow's |
| `sparkrules_input` | the transactions |
| `sparkrules_results` | the folder that gets the results |
"""

from datetime import UTC, datetime, timedelta

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG

HOME = "{{ var.value.sparkrules_home }}"
# A run that is triggered by hand may have no logical date.
DAY = "{{ (dag_run.logical_date or dag_run.run_after) | ds }}"

with DAG(
    "daily_rules",
    schedule="@daily",
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
    doc_md=__doc__,
):
    SparkSubmitOperator(
        task_id="mine",
        name="sparkrules-mine",
        application=f"{HOME}/jobs/mine.py",
        application_args=[
            "{{ var.value.sparkrules_input }}",
            f"--config={HOME}/conf/mine.toml",
            "--output={{ var.value.sparkrules_results }}/" + DAY,
            "--overwrite",
        ],
        properties_file=f"{HOME}/conf/spark.conf",
        conf={
            # The operator's own `archives` takes no template.
            "spark.archives": f"{HOME}/env.tar.gz#environment",
            "spark.pyspark.python": "./environment/bin/python",
            "spark.pyspark.driver.python": "{{ var.value.sparkrules_python }}",
        },
        # Only in client mode is the job's exit code that of spark-submit.
        deploy_mode="client",
        # A result is whole or absent, so a retry is safe.
        retries=2,
        retry_delay=timedelta(minutes=5),
        execution_timeout=timedelta(hours=6),
    )
