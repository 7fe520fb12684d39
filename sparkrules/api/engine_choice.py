"""Chooses the engine and reads the input with it."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from importlib.util import find_spec
from typing import Any

lazy import pyarrow as pa
lazy from pyspark.sql import SparkSession

from sparkrules.core.run import Run, log
from sparkrules.data.dataset import Dataset
from sparkrules.data.transactions import Transactions
from sparkrules.errors import InputError
from sparkrules.options.common import InputOptions, RunOptions
from sparkrules.results.storage.addresses import is_uri
lazy from sparkrules.reading.lookup_tables import read_labels
lazy from sparkrules.reading.transactions import read_transactions
lazy from sparkrules.spark.engine.dataset import SparkDataset
lazy from sparkrules.spark.failures import plain_errors
lazy from sparkrules.spark.reading.encoder import hand_over
lazy from sparkrules.spark.reading.sources import fetch, read_baskets
lazy from sparkrules.spark.session import running_session, session_for

#: With `engine="auto"`, a DataFrame whose ids take less is counted on the driver, where a level costs no job.
SMALL_BYTES = 256 << 20


def read_dataset(data: Any, options: InputOptions, run: Run) -> Dataset:
    """The input as a data set, which the caller closes."""
    if isinstance(data, Dataset):
        data.reading.complete(options)
        return _with_labels(data, options)
    with ExitStack() as on_failure:
        dataset = _with_labels(on_failure.enter_context(_read(data, options, run)), options)
        on_failure.pop_all()
    return dataset


def _with_labels(dataset: Dataset, options: InputOptions) -> Dataset:
    """The same rows. Labels from a table go before those of a column."""
    if options.labels is None:
        return dataset
    labels = read_labels(fetched(options.labels), dataset.vocabulary, dataset.reading.encoding)
    dataset = copy(dataset)
    dataset.labels = labels if dataset.labels is None else pa.concat_tables([labels, dataset.labels])
    return dataset


def fetched(source: Any) -> Any:
    """A small table that goes with the data. At a URI, it may take Spark's file systems to reach it."""
    if not (isinstance(source, str) and is_uri(source) and _has_session()):
        return source
    return fetch(source)


def _has_session() -> bool:
    if "sparkrules.spark.session" not in sys.modules:
        return False
    return running_session() is not None


def _read(data: Any, options: InputOptions, run: Run) -> Dataset:
    if (data is None) == (options.table is None):
        raise InputError("Give either an input or --table.")
    if not uses_spark(data, options):
        return read_transactions(data, options, run)

    spark = spark_session(data, options, run)
    with plain_errors():
        dataset = read_baskets(spark, data, options, run)
    return nearest(dataset, options, run) if is_spark_frame(data) or options.table else dataset


def nearest(dataset: SparkDataset, options: RunOptions, run: Run) -> Dataset:
    """A DataFrame's rows, moved to the driver if the options ask for that or leave a small one to `auto`."""
    size = 4 * int(dataset.item_counts.sum()) + 16 * dataset.rows
    if options.engine == "spark" or (options.engine == "auto" and size > min(SMALL_BYTES, run.budget.limit // 8)):
        return dataset
    with dataset:
        log.info("Counting on the driver. engine='spark' would keep the rows in the executors.")
        run.budget.require(3 * size, "Bringing the rows to the driver with engine='local'")
        return dataset.to_local()


@contextmanager
def opened(data: Any, options: InputOptions, run: Run) -> Iterator[Dataset]:
    """The input for the length of one call. A data set from `sparkrules.read` stays open."""
    if not isinstance(data, Dataset):
        with read_dataset(data, options, run) as dataset:
            yield dataset
    elif isinstance(data, Transactions) and _asks_for_spark(options):
        spark = spark_session(data, options, run)
        with hand_over(spark, data, options.work_dir) as dataset:
            yield _with_labels(dataset, options)
    elif options.engine == "local" and data.engine_name == "spark":
        raise InputError("This data set is in Spark's executors. Read it with engine='local', or leave engine out.")
    else:
        yield _with_labels(data, options)


def uses_spark(data: Any, options: InputOptions) -> bool:
    """Whether Spark reads this input."""
    in_spark = is_spark_frame(data) or bool(options.table)
    return _asks_for_spark(options) or in_spark or (options.engine == "auto" and under_spark_submit())


def is_spark_frame(data: Any) -> bool:
    return type(data).__module__.startswith("pyspark.sql") and hasattr(type(data), "mapInArrow")


def under_spark_submit() -> bool:
    # With --remote there is no JVM to talk to, and only Spark's start-up script leaves a trace.
    return "PYSPARK_GATEWAY_PORT" in os.environ or {"SPARK_REMOTE", "SPARK_ENV_LOADED"} <= os.environ.keys()


def spark_session(data: Any, options: RunOptions, run: Run) -> SparkSession:
    for package in ("pyspark", "pandas"):
        if find_spec(package) is None:
            raise InputError(
                f"The Spark engine needs {package}. In the sparkrules folder, run: pip install '.[spark]'. "
                "It also needs Java 17. --engine local needs neither."
            )
    return session_for(options, run, data.sparkSession if is_spark_frame(data) else None)


def prepare_for_uris(results: Iterable[Any], options: RunOptions) -> None:
    """Start the session early if a result lies at a URI, which Spark's file systems may be needed to reach."""
    if any(is_uri(str(result)) for result in results):
        spark_session(None, options, Run(options.threads, options.memory))


def _asks_for_spark(options: InputOptions) -> bool:
    if options.master and options.remote:
        raise InputError("Give --master or --remote, not both.")
    if options.engine == "local" and (options.master or options.remote):
        raise InputError("--master and --remote are for Spark. Leave them out, or leave out --engine local.")
    return options.engine == "spark" or bool(options.master or options.remote)
