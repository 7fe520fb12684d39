"""Where results are kept: the little that storage asks of a file system, and how a file is replaced on any."""

import math
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, Self

from sparkrules.core.signals import checkpoint
from sparkrules.errors import InputError
from sparkrules.results.storage import leftovers

Location = str | os.PathLike[str]
#: The name of a file that is being written, or whose writer was killed.
UNFINISHED = re.compile(r"\.sparkrules-[0-9a-f-]{16,}\.(tmp|old)")


class Place(ABC):
    """A file or folder, which need not exist. Failures are OSErrors."""

    @abstractmethod
    def __truediv__(self, name: str) -> Self: ...

    @abstractmethod
    def split(self) -> tuple[Self, str]:
        """The folder that holds this, and its name there."""

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def names(self) -> list[str] | None:
        """The entries of this folder, or None if it is no folder."""

    @abstractmethod
    def read(self) -> bytes: ...

    @abstractmethod
    def creating(self) -> AbstractContextManager[Any]:
        """A binary stream to a new file, whose folders are made. Others may see the file before it is whole."""

    @abstractmethod
    def rename(self, target: Self) -> None:
        """Move this file to a name that is free."""

    @abstractmethod
    def delete(self) -> None:
        """Remove this file, or this folder with all that it holds, if it exists."""

    def delete_if_empty(self) -> None:  # noqa: B027
        """Only where that is one step, since another run may be starting to write here."""

    def check_writable(self) -> None:  # noqa: B027
        """Fail now if writing here is sure to fail, and change nothing."""

    def free_bytes(self) -> float:
        return math.inf

    def discard(self) -> None:
        """Delete it if that can be done. What stays is swept by a later run."""
        with suppress(OSError):
            self.delete()

    @contextmanager
    def writing(self, overwrite: bool = True) -> Iterator[Any]:
        """A binary stream. The file, with its folders, appears or is replaced only when the block ends well."""
        folder, name = self.split()
        prefix = f".sparkrules-{leftovers.digest(name)}-"
        draft, earlier = folder / f"{prefix}{leftovers.new_tag()}.tmp", []
        with suppress(OSError):  # Some folders may be written, but not listed.
            earlier = [each for each in folder.names() or () if UNFINISHED.fullmatch(each)]
        try:
            with self._drafting(draft) as stream:
                yield stream
            checkpoint()
            self._publish(draft, overwrite)
        except OSError as error:
            if isinstance(error, FileExistsError | FileNotFoundError) and self.exists():
                raise overtaken(self) from None
            raise
        finally:
            draft.discard()
        for each in earlier:
            # A file that was set aside may be the only copy, until its own name is written again.
            if each.startswith(prefix) or (each.endswith(".tmp") and leftovers.is_abandoned(each)):
                (folder / each).discard()

    def _drafting(self, draft: Self) -> AbstractContextManager[Any]:
        return draft.creating()

    def _publish(self, draft: Self, overwrite: bool) -> None:
        if not self.exists():
            self._put(draft)
        elif overwrite:
            self._replace(draft)
        else:
            raise FileExistsError

    def _put(self, draft: Self) -> None:
        draft.rename(self)

    def _replace(self, draft: Self) -> None:
        """Many file systems rename onto a file by deleting it first. Set aside, it can be put back after a failure."""
        folder, name = draft.split()
        aside = folder / name.replace(".tmp", ".old")
        try:
            self.rename(aside)
            draft.rename(self)
        except BaseException:
            with suppress(OSError):
                if not self.exists():
                    aside.rename(self)
            raise
        aside.discard()


def overtaken(path: Location | Place) -> InputError:
    return InputError(f"Another run wrote {path} at the same time, so this run's result was not saved.")
