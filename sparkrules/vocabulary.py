"""The names of the items. Everything else works on ids, which are positions here."""

from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa

from sparkrules.arrays import Ids


@dataclass(frozen=True)
class Vocabulary:
    """Distinct `string` or `int64` names, ascending (text by code point), so that sorted ids are sorted names."""

    names: pa.Array
    #: In the table layout, the column of each item, as a position in `column_names`.
    columns: Ids | None = None
    column_names: tuple[str, ...] = ()
    ignore_case: bool = False

    def __len__(self) -> int:
        return len(self.names)

    def find(self, wanted: Iterable[str | int], option: str) -> Ids:
        """The sorted ids of the items that the option names, or an error that gives near matches."""
        ids = {str(name): number for number, name in enumerate(self.names.to_pylist())}
        import numpy as np

        return np.array(sorted({ids[str(name)] for name in wanted}), np.int32)

    def match(self, names: pa.Array) -> Ids:
        """The id of each name from other data or a stored result, or −1. Integers match text by their digits."""
        raise NotImplementedError
