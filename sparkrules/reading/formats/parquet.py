"""Parquet files, as one table."""

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
lazy from pyarrow import parquet

from sparkrules.errors import InputError
from sparkrules.reading.formats.files import File, Files, explained
from sparkrules.reading.formats.tables import Table, header_of
from sparkrules.reading.rows import TypedRows

#: Without these, Arrow holds whole row groups, or all that it has read.
_STREAMED = {"buffer_size": 1 << 20, "pre_buffer": False}


def parquet_table(files: Files) -> Table:
    fields = fields_of(files)

    def read(columns: Sequence[int], rows: int, keys: Sequence[int]) -> Iterator[TypedRows]:
        names = {at: fields[at] for at in columns}
        if files.scan:
            with explained(files.name):
                for batch in files.scan(list(names.values())):
                    yield TypedRows({at: batch[name] for at, name in names.items()}, files.name)
        else:
            for file in files.parts:
                yield from parquet_rows(file, names, rows, keys)

    return Table(files.name, header_of(fields), read)


def parquet_rows(
    file: File, names: Mapping[int, str], rows: int, keys: Sequence[int], share: tuple[int, int] | None = None
) -> Iterator[TypedRows]:
    """The named columns. `share` is a range of the file's bytes, and takes about as much of its row groups."""
    with explained(file.name), file.open() as stream:
        footer = parquet.ParquetFile(stream)
        sizes = [footer.metadata.row_group(group).num_rows for group in range(footer.num_row_groups)]
        first, last = (len(sizes) * end // file.size for end in share or (0, file.size))
        stored = [name for name in names.values() if name in footer.schema_arrow.names]
        texts = {field.name for field in footer.schema_arrow if field.type in (pa.string(), pa.large_string())}
        coded = [name for at, name in names.items() if name in texts and at not in keys]
        part = parquet.ParquetFile(
            stream, metadata=footer.metadata, read_dictionary=coded, page_checksum_verification=True, **_STREAMED
        )
        before = sum(sizes[:first])
        for batch in part.iter_batches(rows, range(first, last), stored, len(stored) > 3) if first < last else ():
            yield TypedRows(columns_of(batch, names, file.partitions), file.name, before)
            before += len(batch)


def fields_of(files: Files) -> Sequence[str]:
    return files.columns or common_fields(files, [schema_of(file).names for file in files.parts])


def schema_of(file: File) -> pa.Schema:
    with explained(file.name), file.open() as stream:
        return parquet.ParquetFile(stream).schema_arrow


def common_fields(files: Files, stored: Sequence[Sequence[str]]) -> list[str]:
    """From the columns that each part stores. pandas stores an index that has no name, and it holds no items."""
    first, *others = (
        [name for name in dict.fromkeys([*names, *file.partitions]) if not name.startswith("__index_level_")]
        for file, names in zip(files.parts, stored, strict=True)
    )
    for file, fields in zip(files.parts[1:], others, strict=True):
        if differing := set(fields).symmetric_difference(first):
            raise InputError(f"Only one of {files.parts[0].name} and {file.name} has the column {min(differing)!r}.")
    return first


def columns_of(
    batch: pa.RecordBatch, names: Mapping[int, str], partitions: Mapping[str, str | None]
) -> dict[int, pa.Array]:
    """A column that a file does not store has the value of its partition, or none."""
    stored = dict(zip(batch.schema.names, batch.columns, strict=True))
    return {
        at: stored[name] if name in stored else pa.repeat(partitions.get(name), len(batch))
        for at, name in names.items()
    }
