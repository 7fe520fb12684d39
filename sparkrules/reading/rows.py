"""A batch of rows before any layout is applied, whether it came from text or from a typed table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.core.arrays import Counts, Flags, Ids, Words, as_ids, by_appearance
from sparkrules.core.vocabulary import codes_of, dictionary_of, flags_of, look_up, tidy_text
from sparkrules.reading.names import clean_names


class Coded(NamedTuple):
    """Cells as positions in an array of distinct, clean names. An empty cell is −1."""

    codes: Ids
    names: pa.Array

    @classmethod
    def of(cls, values: pa.Array) -> Coded:
        raw = dictionary_of(values)
        return cls.respelled(codes_of(raw.indices), raw.dictionary, clean_names(raw.dictionary))

    @classmethod
    def respelled(cls, codes: Ids, raw: pa.Array, names: pa.Array) -> Coded:
        """From positions in `raw`, and its `names`, which cleaning may have made equal or null."""
        if not names.null_count and names.equals(raw):
            return cls(codes, names)
        distinct = pc.dictionary_encode(names)
        if len(distinct.dictionary) == len(names):
            return cls(codes, names)
        return cls(cls(codes, raw).translate(codes_of(distinct.indices)), distinct.dictionary)

    @classmethod
    def of_runs(cls, starts: Flags, names: pa.Array) -> Coded:
        """With a name for each run of equal values, so names may repeat. Keys are too many to look up one by one."""
        codes = np.cumsum(starts, dtype=np.int32) - 1
        return cls(np.where(flags_of(names.is_valid())[codes], codes, -1) if names.null_count else codes, names)

    def take(self, chosen: np.ndarray) -> Coded:
        return Coded(self.codes[chosen], self.names)

    def translate(self, values: np.ndarray, empty: object = -1) -> np.ndarray:
        """For each cell, the value that stands at the position of its name."""
        return np.append(values, np.array(empty, values.dtype)).take(self.codes)

    def to_arrow(self) -> pa.Array:
        if len(self.codes) == len(self.names) and np.array_equal(self.codes, np.arange(len(self.codes))):
            return self.names
        return self.names.take(pa.array(self.codes, mask=self.codes < 0 if self.codes.min(initial=0) < 0 else None))


class Rows(Protocol):
    @property
    def size(self) -> int: ...

    @property
    def source(self) -> str: ...

    def take(self, chosen: Flags) -> Self: ...

    def column(self, position: int) -> Coded: ...

    def runs(self, position: int) -> Coded:
        """The column as `Coded.of_runs` gives it."""

    def grid(self, columns: Sequence[int]) -> Coded:
        """These columns as text. The codes are a matrix."""

    def place(self, row: int) -> str:
        """Where the user finds the row."""


@dataclass(frozen=True)
class TypedRows:
    #: Only the columns that are needed, by their position in the table.
    columns: Mapping[int, pa.Array]
    source: str
    #: How many rows of the source come before these, if that is known.
    before: int | None = None
    #: Once some rows are left out, where the others were in the batch.
    places: Counts | None = None

    @property
    def size(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def take(self, chosen: Flags) -> TypedRows:
        # Arrow cannot filter its view types.
        plain = {at: _without_views(column) for at, column in self.columns.items()}
        places = np.flatnonzero(chosen) if self.places is None else self.places[chosen]
        return replace(self, columns={at: column.filter(chosen) for at, column in plain.items()}, places=places)

    def only(self, columns: Sequence[int]) -> TypedRows:
        return replace(self, columns={at: self.columns[position] for at, position in enumerate(columns)})

    def column(self, position: int) -> Coded:
        return Coded.of(self.columns[position])

    def runs(self, position: int) -> Coded:
        values = self.columns[position]
        values = _without_views(values.dictionary_decode() if pa.types.is_dictionary(values.type) else values)
        plain, starts = getattr(values, "storage", values), np.ones(len(values), np.bool_)
        try:
            starts[1:] = ~flags_of(pc.equal(plain[1:], plain[:-1]))
            return Coded.of_runs(starts, clean_names(values.filter(starts)))
        except pa.ArrowNotImplementedError:  # Arrow cannot compare every type.
            return self.column(position)

    def grid(self, columns: Sequence[int]) -> Coded:
        coded = [dictionary_of(self.columns[position]) for position in columns]
        starts = np.cumsum([0, *(len(column.dictionary) for column in coded)])
        distinct = pc.dictionary_encode(pa.concat_arrays([tidy_text(column.dictionary) for column in coded]))
        ids = codes_of(distinct.indices)
        codes = [look_up(ids[starts[at] : starts[at + 1]], column.indices) for at, column in enumerate(coded)]
        return Coded(as_ids(np.transpose(codes)), distinct.dictionary)

    def place(self, row: int) -> str:
        row = row if self.places is None else int(self.places[row])
        return self.source if self.before is None else f"{self.source}, row {self.before + row + 1:,}"


@dataclass(frozen=True)
class Tally:
    """What reading counts beside the baskets. It adds up over batches."""

    #: The rows that were left out: for lack of a key or items, by --where, and as no purchase.
    incomplete: int = 0
    unwanted: int = 0
    returned: int = 0
    #: Tables of how many `rows` give each `item` each `label`.
    labels: tuple[pa.Table, ...] = ()

    def __add__(self, other: Tally) -> Tally:
        total = Tally(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))
        if len(total.labels) < 2:
            return total
        sums = pa.concat_tables(total.labels).group_by(["item", "label"]).aggregate([("rows", "sum")])
        return replace(
            total, labels=(pa.table({"item": sums["item"], "label": sums["label"], "rows": sums["rows_sum"]}),)
        )


class Piece(NamedTuple):
    """Baskets in the making: what a layout makes of one batch of rows. No item's code is −1."""

    #: Basket `i` has the items `offsets[i]:offsets[i + 1]`.
    offsets: Counts
    items: Coded
    keys: Sequence[pa.Array] = ()
    strata: Coded | None = None
    tally: Tally = Tally()
    #: In the long layout, the fingerprints of the keys. Baskets that share one are parts of one transaction.
    prints: Words | None = None

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def compacted(self) -> Piece:
        """Without the names that no basket holds, such as ids and all-zero columns."""
        used = np.zeros(len(self.items.names), np.bool_)
        used[self.items.codes] = True
        if used.all():
            return self
        codes = self.items.translate(np.cumsum(used, dtype=np.int32) - 1)
        return self._replace(items=Coded(codes, self.items.names.filter(used)))


def group_rows(keys: Sequence[Coded]) -> tuple[Ids, Counts]:
    """Numbers the distinct keys in order of appearance. Gives each row's number, and each key's first row."""
    owners = keys[0].codes
    for key in keys[1:]:
        owners = codes_of(pc.dictionary_encode(pa.array(owners.astype(np.int64) * len(key.names) + key.codes)).indices)
    numbers, first_rows = by_appearance(owners)
    return as_ids(numbers), first_rows


def is_list(kind: pa.DataType) -> bool:
    return "list" in type(kind).__name__.lower()


def _without_views(values: pa.Array) -> pa.Array:
    return values.cast(pa.string()) if pa.types.is_string_view(values.type) else values


def one_type(arrays: Sequence[pa.Array]) -> pa.ChunkedArray:
    """Clean names end to end: integers if all are, else text."""
    arrays = [array for array in arrays if len(array)] or [pa.array([], pa.string())]
    if len({array.type for array in arrays}) > 1:
        arrays = [array.cast(pa.string()) for array in arrays]
    return pa.chunked_array(arrays)
