"""Arrow tables to DataFrames and back."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema, to_arrow_type
from pyspark.sql.types import ArrayType, DataType, StructType, TimestampType

from sparkrules.spark.failures import plain_errors
from sparkrules.spark.session import default_session

Batches = Iterator[pa.RecordBatch]

#: What one plan or task may carry. Spark refuses 128 MiB.
SEND_BYTES = 32 << 20


def collect(frame: DataFrame) -> pa.Table:
    with plain_errors():
        return frame.toArrow()


def to_spark(table: pa.Table, spark: SparkSession | None = None, schema: StructType | None = None) -> DataFrame:
    """The table as a DataFrame, in the same order. Without a session, the running one is used, or one is started."""
    spark = spark or default_session()
    schema = schema or from_arrow_schema(table.schema)
    table = table.cast(to_arrow_schema(schema))
    if not table.num_rows:
        return spark.createDataFrame([], schema)
    return spark.createDataFrame(table, schema)


def from_blobs(spark: SparkSession, rows: Sequence[tuple[Any, ...]], schema: str) -> DataFrame:
    """A DataFrame of a few large rows, spread over partitions that are small enough to send."""
    groups: list[list[tuple[Any, ...]]] = [[]]
    size = 0
    for row in rows:
        if size >= SEND_BYTES:
            groups.append([])
            size = 0
        groups[-1].append(row)
        size += sum(len(cell) for cell in row if isinstance(cell, bytes))
    return reduce(lambda one, other: one.union(other), (spark.createDataFrame(group, schema) for group in groups))


def arrow_type(kind: DataType) -> pa.DataType:
    if isinstance(kind, TimestampType):  # Spark asks for the zone, and any will do here.
        return pa.timestamp("us", "UTC")
    try:
        return pa.list_(arrow_type(kind.elementType)) if isinstance(kind, ArrayType) else to_arrow_type(kind)
    except Exception:  # Spark has several errors for a type that Arrow lacks.
        return pa.struct([])
