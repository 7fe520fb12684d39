"""A result's rows when they are not one table in memory: on their way to the disk, and once they are there."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Protocol

import pyarrow as pa

from sparkrules.core.arrays import Counts, Ids, Lists
from sparkrules.core.run import Run
from sparkrules.errors import MemoryLimitError
from sparkrules.results.storage.place import Place

Change = Callable[[pa.Table], pa.Table]
#: Has the executors write so many rows to a folder of Parquet files. Gives the files' names, in the order of the rows.
Spread = Callable[[Place, int], list[str]]

#: A larger piece would be no quicker to make or to write.
_PIECE_BYTES = 16 << 20


@dataclass(frozen=True)
class Stream:
    """Rows that are made as they are taken. There is at least one piece, and all have the same columns."""

    rows: int
    pieces: Iterator[pa.Table]
    #: The same rows as a job for the executors, with a change made to each piece. None if they cannot make them.
    spread: Callable[[Executors, Change], Spread | None] | None = None
    #: What is still to be done to each piece. These pickle.
    changes: tuple[Change, ...] = ()

    def __len__(self) -> int:
        return self.rows

    @property
    def finish(self) -> Change:
        return partial(reduce, lambda piece, change: change(piece), self.changes)


class Shuffle(Protocol):
    """Rows that are made as numbers, dealt into partitions, and then tabulated a partition at a time. It pickles."""

    @property
    def partitions(self) -> int: ...

    def deal(self, share: Any) -> Iterator[Lists]:
        """Again and again, a list of numbers for each partition."""

    def tables(self, numbers: Ids, run: Run) -> Iterator[pa.Table]:
        """The rows of one partition, in order."""


class Recommending(Protocol):
    """Rows that are made from each basket alone. It pickles."""

    def offers(self, baskets: Lists) -> Lists:
        """For each basket, a number for each of its rows."""

    def served(self, offers: Lists) -> int: ...

    def tables(self, offers: Lists, keys: pa.Table | Counts) -> Iterator[pa.Table]: ...


class Executors(Protocol):
    """A cluster that reaches the result's folder. Each method gives None for a job that only the driver can do."""

    def shuffled(self, shuffle: Shuffle, shares: Sequence[Any], finish: Change) -> Spread | None: ...

    def recommended(self, recommender: Recommending) -> tuple[Stream, int] | None:
        """The rows, which only the executors can make, and how many baskets were served."""


@dataclass(frozen=True)
class Written:
    rows: int
    #: The rows that a preview shows.
    head: pa.Table
    read: Callable[[], pa.Table]

    def __len__(self) -> int:
        return self.rows


def changed(rows: pa.Table | Stream, change: Change) -> pa.Table | Stream:
    """`change` may add columns, from each row alone."""
    return replace(rows, changes=(*rows.changes, change)) if isinstance(rows, Stream) else change(rows)


def piece_bytes(run: Run) -> int:
    """The size of a piece of a stream. Several are in memory at once, and making one takes more than it keeps."""
    return min(_PIECE_BYTES, run.budget.limit // 64)


@contextmanager
def advising_output(run: Run) -> Iterator[None]:
    """For work that would need little memory if its result streamed."""
    try:
        yield
    except MemoryLimitError as error:
        if run.disk:
            raise
        raise MemoryLimitError(f"{error} With --output PATH the result is written in batches instead.") from None
