"""Listing and deleting on any file system that Spark reaches. Under Connect, those are the server's."""

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession
lazy from pyspark.ml.connect.readwrite import RemoteMLWriter
lazy from pyspark.ml.util import MLWriter

from sparkrules.spark.session import is_connect


def files_at(spark: SparkSession, pattern: str) -> list[str]:
    """The URIs of the files in and below what a glob matches. Spark passes over names that start with _ or a dot."""
    try:
        return spark.read.format("binaryFile").option("recursiveFileLookup", True).load(pattern).inputFiles()
    except AnalysisException:  # Nothing matches.
        return []


def delete(spark: SparkSession, uri: str) -> None:
    """Delete a file or folder, in the way that Spark overwrites a saved pipeline."""
    if is_connect(spark):
        RemoteMLWriter.handleOverwrite(uri, True)
    else:
        MLWriter().session(spark)._handleOverwrite(uri)
