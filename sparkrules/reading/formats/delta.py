"""Delta tables. Their folders also hold deleted and overwritten rows, and only the log tells the live files."""

from collections.abc import Callable
from dataclasses import replace
from urllib.parse import unquote

import pyarrow as pa

from sparkrules.core.scrubbing import without_secrets
from sparkrules.core.vocabulary import tidy_text
from sparkrules.errors import InputError
from sparkrules.reading.formats.files import File, Files, files_with_content


def delta_files(name: str, root: str, file: Callable[[str, int], File]) -> Files:
    """`file` makes a part from its path below `root` and its size."""
    try:
        from deltalake import DeltaTable
    except ImportError:
        raise InputError(
            f"{name} is a Delta table, which needs deltalake. In the sparkrules folder, run: pip install '.[delta]'."
        ) from None
    try:
        table = DeltaTable(root)
        live, columns = pa.table(table.get_add_actions(flatten=True)), [field.name for field in table.schema().fields]
        hidden_rows = "deletionVectors" in (table.protocol().reader_features or ()) and any(
            batch.num_rows for batch in table.deletion_vectors()
        )
    except Exception as error:  # The library's errors share no class.
        raise InputError(
            f"Cannot read the Delta table {name}: {without_secrets(str(error))}. If Spark can, pass --table."
        ) from None
    live = live.sort_by([("modification_time", "ascending"), ("path", "ascending")]) if len(live) else live
    values = {
        column: tidy_text(live[f"partition.{column}"].combine_chunks()).to_pylist()
        for column in columns
        if f"partition.{column}" in live.column_names
    }
    paths = [unquote(entry) for entry in live["path"].to_pylist()]
    parts = (
        replace(file(path, size), converted_to="parquet", partitions={key: own[at] for key, own in values.items()})
        for at, (path, size) in enumerate(zip(paths, live["size_bytes"].to_pylist(), strict=True))
    )
    files = replace(files_with_content(name, parts), columns=columns)
    renamed = table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none"
    if not (hidden_rows or renamed or any(":/" in path for path in paths)):
        return files
    return replace(files, scan=lambda chosen: pa.RecordBatchReader.from_stream(table.scan(columns=chosen)))
