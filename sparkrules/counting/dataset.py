"""Data that has been read, wherever its rows are."""

from abc import ABC, abstractmethod
from typing import Any, Self

from sparkrules.arrays import Counts
from sparkrules.counting.engine import Engine, Recoding
from sparkrules.running import Run
from sparkrules.vocabulary import Vocabulary


class Dataset(ABC):
    """Transactions that are ready to mine, any number of times."""

    vocabulary: Vocabulary
    rows: int
    #: For each item, the rows that hold it. Only a part from `split` has items with no rows.
    item_counts: Counts
    #: `size_counts[k]` rows hold exactly `k` items.
    size_counts: Counts
    #: How the input was read, as JSON values: `source`, `layout`, `notes` (sentences) and whatever else applies.
    summary: dict[str, Any]
    engine_name: str

    @abstractmethod
    def engine(self, recoding: Recoding, run: Run) -> Engine:
        """An engine over these rows. It holds nothing that needs to be released."""

    @abstractmethod
    def split(self, share: float, seed: int) -> tuple["Dataset", "Dataset"]:
        """About `share` of the rows and the rest, whatever the engine or the order of the rows. Close both."""

    def close(self) -> None:  # noqa: B027
        """Release what the rows occupy outside this process."""

    def __len__(self) -> int:
        return self.rows

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
