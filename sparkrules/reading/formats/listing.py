"""Finding the files of an input: a path, a folder, a glob, a URI or a stream."""

import glob
import io
import os
import posixpath
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
lazy from pyarrow import fs

from sparkrules.core.scrubbing import without_secrets
from sparkrules.errors import InputError
from sparkrules.reading.formats.delta import delta_files
from sparkrules.reading.formats.files import File, Files, explained, files_with_content, is_hidden, partitions_of

#: Folders that mark a table of which only a log can tell the live files.
_LOGS = {"_delta_log": "Delta table", ".hoodie": "Hudi table", "_spark_metadata": "streaming sink"}


def is_file(data: Any) -> bool:
    return isinstance(data, str | os.PathLike | io.IOBase | Files)


def find_files(data: Any, cleanup: ExitStack) -> Files:
    """The name `-` stands for standard input."""
    if isinstance(data, Files):
        return data
    if isinstance(data, io.IOBase):
        return _spooled(data, str(getattr(data, "name", "the stream")), cleanup)
    if (name := os.fspath(data)) == "-":
        return _spooled(sys.stdin.buffer, "standard input", cleanup)
    if (path := local_path(name)) is None:
        return _remote_files(name)
    with explained(name):
        if is_pipe(path):
            return _spooled(cleanup.enter_context(open(path, "rb")), name, cleanup)
        if not (matches := local_matches(path)):
            raise InputError(f"There is no file {name}.")
        if os.path.isfile(path):
            return files_with_content(name, [File(os.path.normpath(path), os.path.getsize(path), path)])
        root = os.path.abspath(path if os.path.isdir(path) else fixed_start(path))
        if os.path.isdir(os.path.join(path, "_delta_log")):
            return delta_files(name, root, lambda part, size: File(f"{root}/{part}", size, f"{root}/{part}"))
        paths = sorted({os.path.normpath(found) for match in matches for found in _files_under(match)})
        below = ((Path(os.path.relpath(found, root)).as_posix(), found) for found in paths)
        files = ((part, File(found, os.path.getsize(found), found)) for part, found in below)
        return visible_files(name, root, files, os.path.exists)


def visible_files(name: str, root: str, found: Iterable[tuple[str, File]], exists: Callable[[str], bool]) -> Files:
    """From files and their paths below `root`. Part of a table that has a log is refused."""
    visible = {part: file for part, file in found if not any(map(is_hidden, part.split("/")))}
    folders = {"/".join([root, *part.split("/")[:depth]]) for part in visible for depth in range(part.count("/") + 1)}
    while "=" in posixpath.basename(root):
        root = posixpath.dirname(root)
    folders.add(root)
    is_iceberg = any(part.endswith(".metadata.json") for part in visible)
    if is_iceberg or (root.endswith("/data") and exists(root.removesuffix("data") + "metadata/version-hint.text")):
        raise _needs_its_log(name, "an Iceberg table")
    for folder in sorted(folder for folder in folders if "=" not in posixpath.basename(folder)):
        for log, kind in _LOGS.items():
            if exists(f"{folder}/{log}"):
                raise _needs_its_log(name, f"the {kind} {without_secrets(folder)}")
    return files_with_content(name, (replace(file, partitions=partitions_of(part)) for part, file in visible.items()))


def fixed_start(pattern: str) -> str:
    """The folders of a glob that come before its first wildcard."""
    wildcard = re.search(r"[*?\[{]", pattern)
    return posixpath.dirname(pattern[: wildcard.start()]) if wildcard else pattern.rstrip("/")


def local_path(path: str) -> str | None:
    """The path on this machine, or None for the URI of another file system."""
    if path.startswith("file:/"):
        return "/" + unquote(path.removeprefix("file:")).lstrip("/")
    return None if "://" in path else os.path.expanduser(path)


def local_matches(path: str) -> list[str]:
    return [path] if os.path.exists(path) else glob.glob(path, recursive=True)


def is_pipe(path: str) -> bool:
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _remote_files(uri: str) -> Files:
    # A question mark is a wildcard, unless settings such as ?region=eu-west-1 follow it.
    address, settings = re.findall(r"^(.*?)(\?\w+=.*)?$", uri, re.DOTALL)[0]
    name, start = without_secrets(uri), fixed_start(address)
    shown, pattern = without_secrets(start), address[len(start) :].strip("/")
    try:
        system, root = fs.FileSystem.from_uri(re.sub(r"^s3[an]:", "s3:", start).replace(" ", "%20") + settings)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"Cannot reach {name}: {without_secrets(str(error))}. "
            "Check the address, or read it with --engine spark and the store's connector."
        ) from None

    def exists(path: str) -> bool:
        return system.get_file_info(path).type != fs.FileType.NotFound

    def file(part: str, size: int) -> File:
        path, called = (f"{folder}/{part}".rstrip("/") for folder in (root, shown))
        return File(called, size, partial(system.open_input_file, path))

    with explained(name):
        if (found := system.get_file_info(root)).is_file:
            return files_with_content(name, [file("", found.size)])
        if not pattern and exists(f"{root}/_delta_log"):
            if settings:
                raise InputError(f"The Delta table {name} takes its settings from variables such as AWS_ENDPOINT_URL.")
            return delta_files(name, start, file)
        listing = system.get_file_info(fs.FileSelector(root, allow_not_found=True, recursive=True))
        sizes = {entry.path[len(root) :].lstrip("/"): entry.size for entry in listing if entry.is_file}
        if not (parts := [part for part in sorted(sizes) if _fits(part.split("/"), pattern.split("/"))]):
            raise InputError(f"There is no file {name}.")
        return visible_files(name, root, ((part, file(part, sizes[part])) for part in parts), exists)


def _fits(path: list[str], pattern: list[str]) -> bool:
    """Whether the glob matches the path, or one of its folders."""
    if not any(pattern) or not path:
        return not any(pattern)
    if pattern[0] == "**":
        return _fits(path, pattern[1:]) or _fits(path[1:], pattern)
    return fnmatchcase(path[0], pattern[0]) and _fits(path[1:], pattern[1:])


def _needs_its_log(name: str, table: str) -> InputError:
    way = "Name the table's own folder" if "Delta" in table else "Read it with Spark, and pass --table or the DataFrame"
    return InputError(f"{name} has files of {table}, and only its log tells which of their rows count. {way}.")


def _files_under(path: str) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
        return
    for name in os.listdir(path):
        if not is_hidden(name):
            yield from _files_under(os.path.join(path, name))


def _spooled(stream: Any, name: str, cleanup: ExitStack) -> Files:
    """A copy on disk, since the start of an input is read twice."""
    path = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sparkrules-")), "input")
    is_text = isinstance(stream, io.TextIOBase)
    with explained(name), path.open("w", encoding="utf-8-sig", newline="") if is_text else path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return files_with_content(name, [File(name, path.stat().st_size, str(path))])
