"""Any input to a data set in the executors."""

from typing import Any

from pyspark.sql import SparkSession
from pyspark.sql.types import ArrayType

from sparkrules.errors import InputError
from sparkrules.options.common import InputOptions
from sparkrules.reading.transactions import read_transactions
from sparkrules.running import Run
from sparkrules.spark.dataset import SparkDataset
from sparkrules.spark.encoding import from_frame, hand_over


def read_baskets(spark: SparkSession, data: Any, options: InputOptions, run: Run) -> SparkDataset:
    if not hasattr(type(data), "sparkSession"):
        return hand_over(spark, read_transactions(data, options, run), options.work_dir)
    lists = [column.name for column in data.schema if isinstance(column.dataType, ArrayType)]
    if options.items not in lists and (options.items or len(lists) != 1):
        raise InputError(f"Name the column of lists with --items. The DataFrame has {lists}.")
    baskets = data.select(data[options.items or lists[0]].alias("items"))
    return from_frame(baskets, options, {"source": "a Spark DataFrame", "layout": "baskets"})
