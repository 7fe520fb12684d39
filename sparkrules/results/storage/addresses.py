"""From a path or a URI to its place."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
lazy from pyarrow import fs  # It loads the clients of every cloud, which a run that only prints does not need.

from sparkrules.errors import InputError
from sparkrules.results.storage.place import Location, Place
lazy from sparkrules.results.storage.file_systems import ArrowPlace, LocalPlace, ObjectPlace


def is_uri(text: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]+:/", text))


def locate(location: Location | Place) -> Place:
    if isinstance(location, Place):
        return location
    path = os.fspath(location)
    if is_uri(path):
        try:
            system, path = fs.FileSystem.from_uri(path)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"Cannot reach {path}: {error}") from None
        if system.type_name != "local":
            return (ObjectPlace if system.type_name in ("s3", "gcs", "abfs") else ArrowPlace)(system, path)
    return LocalPlace(fs.LocalFileSystem(), Path(os.path.realpath(os.path.expanduser(path))).as_posix())


@contextmanager
def writable(location: Location | Place) -> Iterator[Place]:
    """The place, for a block that checks it before any work is done."""
    try:
        place = locate(location)
        yield place
        place.check_writable()
    except OSError as error:
        raise InputError(f"Cannot write {location}: {error}") from None
