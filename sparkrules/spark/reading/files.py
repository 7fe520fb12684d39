"""Finding files and getting their bytes through Spark, whose own parsing and decoding would misread silently."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial, reduce
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as sql

from sparkrules.core.budget import Budget
from sparkrules.core.run import log
from sparkrules.core.scrubbing import without_secrets
from sparkrules.errors import InputError, LimitError
from sparkrules.reading.formats.delimited import ITEM_NAME
from sparkrules.reading.formats.delta import delta_files
from sparkrules.reading.formats.files import BLOCK_SIZE, File, Files, files_with_content, is_hidden
from sparkrules.reading.formats.listing import (
    find_files,
    fixed_start,
    is_pipe,
    local_matches,
    local_path,
    visible_files,
)
from sparkrules.reading.formats.parquet import common_fields
from sparkrules.spark.engine.mapping import mapped
from sparkrules.spark.frames import Batches, arrow_type, collect
from sparkrules.spark.session import is_connect

_COMPRESSED_ENDINGS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_HEAD_SIZE = 4 * BLOCK_SIZE
#: The largest file that one task takes as a single value.
_WHOLE_SIZE = 1 << 30


def find(spark: SparkSession, data: Any) -> Files | None:
    """The files at a path or URI, if Spark has a way to them. A path that exists on the driver means that file."""
    if not isinstance(data, str | os.PathLike) or (name := os.fspath(data)) == "-":
        return None
    if (path := local_path(name)) is not None and local_matches(path):
        return None if is_pipe(path) else find_files(name, ExitStack())
    try:
        listing = _reader(spark).format("binaryFile").load(name)
        found = sorted(zip(*collect(listing.select("path", "length")).to_pydict().values(), strict=True))
    except AnalysisException as error:
        raise InputError(f"There is no file {name}.") from error
    except Exception as error:
        if re.search(r"No FileSystem for scheme \S+|Class \S+ not found", str(error)):
            log.info(f"Spark has no connector for {without_secrets(name)}, so the driver reads it.")
            return None
        raise

    def file(uri: str, size: int) -> File:
        """Until it is fetched, it shows only its first lines."""
        head = cache(partial(_head, spark, uri))
        return File(uri, size, lambda: pa.BufferReader(head()))

    # Spark spells a path its own way, with the scheme, host and folder that it took for granted.
    root, exists = fixed_start(name), partial(_exists, spark)
    if not found:
        return visible_files(name, root, [], exists)
    folder = posixpath.normpath("/" + path_in(root).lstrip("/")).rstrip("/") + "/"
    is_folder, (first, _) = root == name.rstrip("/"), found[0]
    if folder not in path_in(first):
        return files_with_content(name, (file(uri, size) for uri, size in found))
    root = first.removesuffix("/" + path_in(first).partition(folder)[2])
    if is_folder and exists(f"{root}/_delta_log"):
        return delta_files(name, root, lambda part, size: file(f"{root}/{part}", size))
    return visible_files(name, root, ((uri[len(root) + 1 :], file(uri, size)) for uri, size in found), exists)


def path_in(uri: str) -> str:
    return re.sub(r"^\w+:(//[^/]*)?", "", uri)


def suit_spark(files: Files, encoding: str | None) -> bool:
    if files.format not in ("text", "jsonl", "parquet") or files.scan:
        return False
    # Hadoop skips hidden files, and takes what stands before a colon for a scheme.
    if any(
        is_hidden(name) or name[0] == "_" or ":" in name
        for name in (os.path.basename(file.name) for file in files.parts)
    ):
        return False
    if files.format == "parquet":
        return True
    local = [file for file in files.parts if isinstance(file.content, str)]
    # Hadoop goes by the ending alone, and needs a native library for zstd.
    if any(file.compression != _compression_by_name(file) or file.compression == "zstd" for file in local):
        return False
    return all(file.encoding(encoding) in ("utf-8", "utf-8-sig") for file in local or [files.largest])


def fetched(spark: SparkSession, files: Files, budget: Budget) -> Files:
    """The same files, for the embedded reader."""
    if isinstance(files.largest.content, str) or files.scan:
        return files
    budget.require(2 * sum(file.size for file in files.parts), f"Bringing {files.name} to the driver")
    table = collect(_reader(spark).format("binaryFile").load(_paths(files)).select("path", "content"))
    contents = dict(zip(table["path"].to_pylist(), table["content"], strict=True))
    parts = [replace(file, content=partial(pa.BufferReader, contents[file.name].as_buffer())) for file in files.parts]
    return replace(files, parts=parts)


def shares_the_disk(spark: SparkSession, files: Files) -> bool:
    """Whether the files have paths on the driver that Spark sees too, as a Connect server may not."""
    local = isinstance(files.largest.content, str)
    return local and (not is_connect(spark) or _exists(spark, "file:" + os.path.abspath(str(files.largest.content))))


def parquet(spark: SparkSession, files: Files) -> tuple[DataFrame, Sequence[str], list[int]] | None:
    """A column for each field and then the `parts`, the fields' names, and which of them no file stores.

    None if Spark does not reach the files, or lacks one of their types. It would fill columns that only some files have
    with nulls, and fail on whole numbers of two widths, so it reads only files of one schema together.
    """

    def frame_of(group: Sequence[File]) -> DataFrame:
        return _reader(spark).parquet(*_paths(replace(files, parts=group)))

    try:
        with ThreadPoolExecutor(8) as pool:
            schemas = list(pool.map(lambda file: _arrow_schema(frame_of([file])), files.parts))
        stored = pa.unify_schemas(schemas, promote_options="permissive")
    except AnalysisException, pa.ArrowException:
        return None
    fields, groups = files.columns or common_fields(files, [schema.names for schema in schemas]), defaultdict(list)
    for file, own in zip(files.parts, schemas, strict=True):
        groups[own].append(file)
    frames = [
        frame.select(*(_stored(frame, name) for name in fields), *parts(files))
        for frame in map(frame_of, groups.values())
    ]
    unstored = [at for at, name in enumerate(fields) if name not in stored.names]
    return reduce(lambda one, other: one.union(other), frames), fields, unstored


def _arrow_schema(frame: DataFrame) -> pa.Schema:
    return pa.schema((field.name, arrow_type(field.dataType)) for field in frame.schema)


def _stored(frame: DataFrame, name: str) -> Column:
    return frame["`" + name.replace("`", "``") + "`"] if name in frame.columns else sql.lit(None)


def lines(spark: SparkSession, files: Files, whole: bool) -> DataFrame | None:
    """The bytes of each line with its end, and its `parts`. `whole` keeps Spark from cutting a file between lines."""
    if whole and "bz2" in map(_compression_by_name, files.parts):  # Spark splits it, and its true size is unknown.
        return None
    whole = whole and not any(map(_compression_by_name, files.parts))
    if whole:
        require_small(files, "Some cells have line breaks, so ")
    try:
        frame = _reader(spark).text(_paths(files), wholetext=whole)
        return frame.select(_line(), *parts(files)) if frame.schema else None
    except AnalysisException:  # A Connect server may not see the driver's files.
        return None


def require_small(files: Files, why: str) -> None:
    if files.largest.size > _WHOLE_SIZE:
        raise LimitError(
            f"{why}Spark cannot split {files.largest.name}, which is over 1 GB. "
            "Compress it with gzip, cut it into parts, or convert it to Parquet."
        )


def may_cut_a_cell(spark: SparkSession, files: Files) -> bool:
    """Whether a file that Spark splits has a line with an odd number of quotes."""
    frame = lines(spark, files, whole=False)
    if frame is None:
        return False
    odd = frame.where("(start > 0 OR NOT last) AND regexp_count(CAST(line AS STRING), '\"') % 2 = 1")
    return collect(odd.select("start").limit(1)).num_rows > 0


def parts(files: Files) -> list[Column]:
    """Columns that tell which split of which file a row is from."""
    end = sql.col("_metadata.file_block_start") + sql.col("_metadata.file_block_length")
    path = sql.col("_metadata.file_path") if len(files.parts) > 1 else sql.lit("")
    return [
        path.alias("file"),
        sql.col("_metadata.file_block_start").alias("start"),
        (end >= sql.col("_metadata.file_size")).alias("last"),
    ]


def name_lines(spark: SparkSession, files: Files) -> Sequence[str]:
    """The lines in which SPMF names its items."""
    frame = lines(spark, files, whole=False)
    if frame is None:
        return []
    named = frame.select("line").where(sql.col("line").cast("string").startswith(ITEM_NAME)).distinct()
    text = b"".join(collect(named)["line"].to_pylist())
    return File.holding(files.name, text).head(None, len(text)).decode().split("\n")


def joined_lines(column: pa.Array) -> memoryview:
    """The values of a binary column, end to end."""
    column = column.cast(pa.large_binary())
    offsets = memoryview(column.buffers()[1]).cast("q")
    return memoryview(column.buffers()[2])[offsets[column.offset] : offsets[column.offset + len(column)]]


def _exists(spark: SparkSession, uri: str) -> bool:
    try:
        return bool(_reader(spark).format("binaryFile").load(_literal(uri)).schema)
    except AnalysisException:
        return False


def _head(spark: SparkSession, uri: str) -> bytes:
    first_split = _reader(spark).text(_literal(uri)).where("_metadata.file_block_start = 0").select(_line())
    return b"".join(collect(first_split.transform(mapped, _first_bytes, "head binary").limit(1))["head"].to_pylist())


def _first_bytes(batches: Batches) -> Batches:
    head = bytearray()
    for batch in batches:
        head += joined_lines(batch.column(0))
        if len(head) >= _HEAD_SIZE:
            break
    if head:
        yield pa.record_batch([pa.array([bytes(head[: head.find(b"\n", _HEAD_SIZE) + 1 or None])])], ["head"])


def _line() -> Column:
    return sql.concat(sql.col("value").cast("binary"), sql.expr("X'0A'")).alias("line")


def _reader(spark: SparkSession) -> DataFrameReader:
    # A session may be set to skip such files, which would give a shorter data set.
    # The lookup turns off Spark's own columns from folder names, which would read 007 as 7.
    return spark.read.options(ignoreCorruptFiles="false", ignoreMissingFiles="false", recursiveFileLookup="true")


def _paths(files: Files) -> list[str]:
    return [
        _literal("file:" + os.path.abspath(file.content) if isinstance(file.content, str) else file.name)
        for file in files.parts
    ]


def _literal(path: str) -> str:
    """Spark takes every path for a glob."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


def _compression_by_name(file: File) -> str | None:
    return _COMPRESSED_ENDINGS.get(os.path.splitext(file.name)[1])
