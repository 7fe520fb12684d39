"""Result folders. Each run writes its tables and its record to a subfolder of its own, and then commits that.

The `run.json` at the top is a copy of the record, for other programs. In format 1 it was the record itself.
"""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa

from sparkrules import __version__
from sparkrules.core.scrubbing import shareable
from sparkrules.errors import InputError
from sparkrules.results.storage import commits, parquet
from sparkrules.results.storage.addresses import locate, writable
from sparkrules.results.storage.batches import Rows
from sparkrules.results.storage.exports import ENDINGS, ending_of
from sparkrules.results.storage.place import Location, Place, overtaken

Facts = dict[str, Any]
#: Writes a table to a place itself, and gives what `parquet.write_table` does.
Writer = Callable[[Place], Facts]

FORMAT, FORMAT_VERSION = "sparkrules-result", 2
_RECORD = "run.json"
_TABLE_FILE = re.compile(rf"{commits.TABLES.pattern}/\w+\.parquet(/[\w.-]+\.parquet)?")
_COPY_TRIES = 5


def check_folder(path: Location | Place, overwrite: bool) -> tuple[Place, list[str] | None]:
    """The place and its entries, if a result may be written there. What a killed writer left counts as nothing."""
    if ending_of(path) in ENDINGS:
        raise InputError(f"{path} names a file, but a result is a folder. Drop the ending, or use export for a file.")
    with writable(path) as folder:
        found = folder.exists()  # Asked first, since another run may make the folder at any moment.
        names = folder.names()
        if names is None and found:
            raise InputError(f"{path} is a file, and a result folder never replaces one. Choose another name.")
        if commits.newest(names) or (_RECORD in (names or ()) and _record(folder)):
            if not overwrite:
                raise InputError(f"{path} holds a result. Replace it with --overwrite, or choose another name.")
        elif not all(map(commits.is_ours, names or ())):
            raise InputError(f"{path} is a folder that is not a result, so it is never replaced. Choose another.")
    return folder, names


def write_folder(
    path: Location | Place, facts: Facts | Callable[[], Facts], tables: Mapping[str, Rows | Writer], overwrite: bool
) -> None:
    """Streams are written as they come, in order. `facts` may be a function, which is called after the last batch."""
    folder, seen = check_folder(path, overwrite)
    attempt = commits.Attempt(folder, seen)
    try:
        files = {}
        for name, rows in tables.items():
            file = f"{attempt.subfolder}/{name}.parquet"
            written = rows(folder / file) if callable(rows) else parquet.write_table(rows, folder / file)
            files[name] = {"path": file, **written}
        record = {"format": FORMAT, "format_version": FORMAT_VERSION, "sparkrules": __version__}
        record |= shareable(facts() if callable(facts) else facts) | {"tables": files}
        with (folder / attempt.subfolder / _RECORD).creating() as stream:
            stream.write(json.dumps(record, indent=2, default=shareable).encode() + b"\n")
        obsolete = attempt.commit()
    except BaseException as error:
        lost = attempt.abandon()
        if seen is None:
            folder.delete_if_empty()
        if lost and isinstance(error, OSError):  # The winner has swept this run's files away.
            raise overtaken(path) from None
        raise
    _copy_record(folder)
    for name in obsolete:
        (folder / name).discard()


def read_folder(path: Location | Place) -> tuple[Facts, dict[str, pa.Table]]:
    """The record of the run, and the tables by name."""
    folder = locate(path)
    try:
        names = folder.names()
        while True:
            try:
                return _read(folder, names, path)
            except InputError:
                # A run that replaces the result removes its files, and then there is a newer one to read.
                tried, names = commits.newest(names), folder.names()
                if commits.newest(names) == tried:
                    raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def damaged(path: Location | Place, cause: str) -> InputError:
    return InputError(f"The result {path} is damaged: {cause}. Restore it from a copy, or make it again.")


def check_version(version: int, supported: int, path: Location | Place) -> None:
    if version > supported:
        raise InputError(
            f"{path} is stored in format version {version}, and this release reads up to {supported}. "
            "Upgrade sparkrules."
        )


def _copy_record(folder: Place) -> None:
    """A later run may commit and copy meanwhile. So whoever copies last checks that it was the newest record."""
    failures, copied = 0, None
    while (last := commits.newest(folder.names())) and last != copied:
        try:
            with (folder / _RECORD).writing() as stream:
                stream.write((folder / last.subfolder / _RECORD).read())
            copied = last
        except (OSError, InputError) as error:
            failures += 1
            if failures == _COPY_TRIES:
                raise OSError(f"The result {folder} was saved, but its {_RECORD} was not updated: {error}") from None


def _read(folder: Place, names: list[str] | None, path: Location | Place) -> tuple[Facts, dict[str, pa.Table]]:
    last = commits.newest(names)
    if not last and _RECORD not in (names or ()):
        what = "has no run.json" if names is not None else "is a file" if folder.exists() else "does not exist"
        raise InputError(f"{path} {what}, so it is not a result. Make a result folder with -o FOLDER, or with save.")
    try:
        record = _record(folder / last.subfolder if last else folder)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    if record is None:
        raise damaged(path, "its run.json is not a record of sparkrules")
    try:
        check_version(record["format_version"], FORMAT_VERSION, path)
        return record, {name: _read_table(folder, entry, path) for name, entry in record["tables"].items()}
    except KeyError, TypeError, AttributeError:
        raise damaged(path, "its run.json is incomplete") from None


def _read_table(folder: Place, entry: Facts, path: Location | Place) -> pa.Table:
    name = entry["path"]
    files = [f"{name}/{part}" for part in entry.get("parts", ())] or [name]
    if not all(map(_TABLE_FILE.fullmatch, files)):
        raise damaged(path, f"{name} is not the name of one of its tables")
    try:
        table = parquet.read_table(folder / file for file in files)
    except (OSError, ValueError, NotImplementedError) as error:
        raise damaged(path, f"{name} cannot be read ({error})") from None
    if len(table) != entry["rows"]:
        raise damaged(path, f"{name} has {len(table):,} rows, not {entry['rows']:,}")
    return table


def _record(folder: Place) -> Facts | None:
    """None for a `run.json` that is garbled, or is another program's."""
    with suppress(ValueError):
        record = json.loads((folder / _RECORD).read())
        if isinstance(record, dict) and record.get("format") == FORMAT:
            return record
    return None
