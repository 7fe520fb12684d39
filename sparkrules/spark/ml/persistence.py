"""Estimators and models in Spark's own layout: `metadata` as JSON, beside the data as Parquet.

All of it goes through DataFrames, so it lands on the server's file systems under Connect too. To replace a model, the
new data goes to a folder of its own, a line that names it is added to `metadata`, and only then is the old model
deleted. Of several lines, the latest generation counts.
"""

import json
import re
import secrets
import time
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyspark.ml import Model
from pyspark.ml.util import DefaultParamsReader, MLReadable, MLReader, MLWritable, MLWriter
from pyspark.sql import SparkSession

from sparkrules.core.scrubbing import shareable
from sparkrules.errors import InputError
from sparkrules.results.storage.folders import check_version
from sparkrules.spark.frames import collect, to_spark
from sparkrules.spark.paths import delete, files_at

FORMAT_VERSION = 2
_DATA = re.compile(r"/(data-[0-9a-f]{16})/")


class Saved(MLWritable, MLReadable):
    def state(self) -> tuple[dict[str, Any], dict[str, pa.Table]]:
        """What there is to keep beside the parameters: JSON values, and tables by name."""
        return {}, {}

    @classmethod
    def restore(cls, facts: dict[str, Any], tables: dict[str, pa.Table], spark: SparkSession) -> Self:
        return cls()

    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader:
        return _Reader(cls)


class _Writer(MLWriter):
    def __init__(self, instance: Any) -> None:
        super().__init__()
        self._instance = instance

    def save(self, path: str) -> None:
        spark, path = self.sparkSession, str(path).rstrip("/")
        earlier = _metadata(spark, path)
        if earlier and not self.shouldOverwrite:
            raise InputError(f"{path} already exists. Replace it with write().overwrite().save(path).")
        obsolete = _parts(spark, path) if self.shouldOverwrite else []
        facts, tables = self._instance.state()
        record = shareable(facts) | {
            "format_version": FORMAT_VERSION,
            "generation": _age(earlier)[0] + 1,
            "data": f"data-{secrets.token_hex(8)}",
            "rows": {name: len(table) for name, table in tables.items()},
        }
        line = self._line(record)
        for name, table in tables.items():
            numbered = table.append_column("position", pa.array(np.arange(len(table))))
            to_spark(numbered, spark).write.parquet(f"{path}/{record['data']}/{name}")
        if self.shouldOverwrite:
            delete(spark, f"{path}/metadata/_temporary")  # Spark would commit a killed save's line with this one.
        lines = spark.createDataFrame([(line,)], "value string").coalesce(1)
        lines.write.mode("append" if self.shouldOverwrite else "error").text(f"{path}/metadata")
        for part in obsolete:
            with suppress(Exception):  # The model is whole, and the next save sweeps again.
                delete(spark, f"{path}/{part}")

    def _line(self, record: dict[str, Any]) -> str:
        """The metadata as Spark writes it, since a pipeline reads it too."""
        instance = self._instance

        def saved(values: dict[Any, Any]) -> dict[str, Any]:
            named = {param.name: value for param, value in values.items()}
            return named | shareable({name: value for name, value in named.items() if isinstance(value, str)})

        def unsaved(value: Any) -> None:
            if not isinstance(instance, Model):  # A model holds the edges of its taxonomy among its tables.
                raise InputError(f"A {type(value).__name__} cannot be saved as a parameter. Give a path or a dict.")

        metadata = {
            "class": f"{type(instance).__module__}.{type(instance).__name__}",
            "timestamp": round(time.time() * 1000),
            "sparkVersion": self.sparkSession.version,
            "uid": instance.uid,
            "paramMap": saved(instance._paramMap),
            "defaultParamMap": saved(instance._defaultParamMap),
            "sparkrules": record,
        }
        return json.dumps(metadata, default=unsaved)


class _Reader(MLReader):
    def __init__(self, kind: Any) -> None:
        super().__init__()
        self._kind = kind

    def load(self, path: str) -> Any:
        spark, tables = self.sparkSession, {}
        if not (metadata := _metadata(spark, path)):
            raise InputError(f"{path} holds no saved {self._kind.__name__}.")
        if "sparkrules" not in metadata or metadata["class"].rpartition(".")[2] != self._kind.__name__:
            raise InputError(f"{path} holds a {metadata['class']}, not a {self._kind.__name__} of sparkrules.")
        facts = metadata["sparkrules"]
        check_version(facts["format_version"], FORMAT_VERSION, path)
        for name, rows in facts["rows"].items():
            table = collect(spark.read.parquet(f"{path}/{facts.get('data', 'data')}/{name}"))
            if len(table) != rows:
                raise InputError(f"The model {path} is damaged: it has {len(table):,} {name}, not {rows:,}.")
            tables[name] = table.sort_by("position").drop_columns("position")
        instance = self._kind.restore(facts, tables, spark)
        instance._resetUid(metadata["uid"])
        DefaultParamsReader.getAndSetParams(instance, metadata)
        return instance


def _metadata(spark: SparkSession, path: str) -> dict[str, Any]:
    """That of the latest model at the path, or nothing."""
    found = []
    if files_at(spark, f"{path}/metadata"):
        for (line,) in spark.read.text(f"{path}/metadata").collect():
            try:
                found.append({"class": json.loads(line)["class"]} | json.loads(line))
            except ValueError, KeyError, TypeError:
                raise InputError(f"{path} is damaged, or is not a model: its metadata is not Spark's.") from None
    return max(found, key=_age, default={})


def _age(metadata: dict[str, Any]) -> tuple[int, int]:
    return metadata.get("sparkrules", {}).get("generation", 0), metadata.get("timestamp", 0)


def _parts(spark: SparkSession, path: str) -> list[str]:
    """What earlier saves have put at the path. Other files there are left alone."""
    lines = [f"metadata/{file.rpartition('/')[2]}" for file in files_at(spark, f"{path}/metadata")]
    data = {name for file in files_at(spark, f"{path}/data-*") for name in _DATA.findall(file)}
    # Format 1 and MLlib's models have `data`, and a pipeline has `stages`.
    return [*lines, *data, *(("data", "stages") if lines else ())]
