"""Places on local disks and on pyarrow's file systems."""

import math
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from pyarrow import fs

from sparkrules.results.storage.place import Place


class ArrowPlace(Place):
    def __init__(self, system: fs.FileSystem, path: str) -> None:
        self._system, self._path = system, path.rstrip("/") or "/"

    def __str__(self) -> str:
        return self._path

    def __truediv__(self, name: str) -> Self:
        return type(self)(self._system, f"{self._path.rstrip('/')}/{name}")

    def split(self) -> tuple[Self, str]:
        folder, _, name = self._path.rpartition("/")
        return type(self)(self._system, folder), name

    def exists(self) -> bool:
        return self._type() != fs.FileType.NotFound

    def names(self) -> list[str] | None:
        if self._type() != fs.FileType.Directory:
            return None
        return [entry.base_name for entry in self._system.get_file_info(fs.FileSelector(self._path))]

    def read(self) -> bytes:
        with self._system.open_input_stream(self._path, compression=None) as stream:
            return stream.read()

    def creating(self) -> AbstractContextManager[Any]:
        folder, _ = self.split()
        if not folder.exists():
            self._system.create_dir(folder._path)
        return self._system.open_output_stream(self._path, compression=None)

    def rename(self, target: Self) -> None:
        self._system.move(self._path, target._path)

    def delete(self) -> None:
        if (kind := self._type()) != fs.FileType.NotFound:
            (self._system.delete_dir if kind == fs.FileType.Directory else self._system.delete_file)(self._path)

    def _type(self) -> fs.FileType:
        return self._system.get_file_info(self._path).type


class ObjectPlace(ArrowPlace):
    """In an object store a copy appears whole, while a move takes several steps or, on flat Azure, does not exist."""

    def _put(self, draft: Self) -> None:
        self._system.copy_file(draft._path, self._path)

    _replace = _put


class LocalPlace(ArrowPlace):
    def names(self) -> list[str] | None:
        # Arrow looks at each entry in turn, and so can miss both an old one and the new one that replaces it.
        try:
            return os.listdir(self._path)
        except FileNotFoundError, NotADirectoryError:
            return None

    def delete_if_empty(self) -> None:
        with suppress(OSError):
            os.rmdir(self._path)

    def free_bytes(self) -> float:
        usage = shutil.disk_usage(self._nearest_folder())
        return usage.free if usage.total else math.inf  # A mounted bucket may report no size.

    def _nearest_folder(self) -> Path:
        path = Path(self._path)
        return path if path.is_dir() else next(parent for parent in path.parents if parent.exists())

    def check_writable(self) -> None:
        folder = self._nearest_folder()
        if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
            raise OSError(f"{folder} is not a folder that you may write in.")

    @contextmanager
    def _drafting(self, draft: Self) -> Iterator[Any]:
        with draft.creating() as stream:
            if self.exists():
                shutil.copymode(self._path, draft._path)  # A private file stays private.
            yield stream

    def _publish(self, draft: Self, overwrite: bool) -> None:
        if not overwrite:
            with suppress(OSError):  # The name is taken, or this disk has no links.
                return os.link(draft._path, self._path)  # Unlike a rename, it never replaces another run's file.
        return super()._publish(draft, overwrite)

    def _replace(self, draft: Self) -> None:
        os.replace(draft._path, self._path)
