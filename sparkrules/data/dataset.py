"""Data that has been read, wherever its rows are."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import pyarrow as pa

from sparkrules.core.arrays import Counts, Lists
from sparkrules.core.run import Run
from sparkrules.core.vocabulary import Vocabulary
from sparkrules.counting.engine import Engine, Recoding
from sparkrules.data.read_record import ReadRecord


class Dataset(ABC):
    """Transactions that are ready to mine, any number of times. `sparkrules.read` makes one.

    `len(data)` is the number of transactions, and `data.summary` tells how the input was read.
    """

    vocabulary: Vocabulary
    rows: int
    #: For each item, the rows that hold it. Only a part from `split` has items with no rows.
    item_counts: Counts
    #: `size_counts[k]` rows hold exactly `k` items.
    size_counts: Counts
    #: How the input was read, as JSON values: `source`, `layout`, `notes` (sentences) and whatever else applies.
    summary: dict[str, Any]
    reading: ReadRecord
    engine_name: str
    #: The codes of the rows' strata are below this. It is 1 without --within.
    strata_count: int
    #: The `label` to show for each `item`, from --label or --labels.
    labels: pa.Table | None = None

    @abstractmethod
    def engine(self, recoding: Recoding, run: Run) -> Engine:
        """An engine over these rows. It holds nothing that needs to be released."""

    @abstractmethod
    def split(self, share: float, seed: int) -> tuple[Dataset, Dataset]:
        """Split the rows at random, in a way that depends on neither the engine nor their order.

        Parameters
        ----------
        share
            Each row's chance of falling in the first part.
        seed
            The same seed gives the same parts.

        Returns
        -------
        The two parts. On Spark, close both.

        Examples
        --------
        >>> earlier, later = sr.read("examples/shop.csv").split(0.5, seed=0)
        """

    @abstractmethod
    def by_stratum(self) -> list[Dataset]:
        """The rows of each stratum, in the order of the codes, with this vocabulary and no strata. Close each."""

    @abstractmethod
    def map_rows(self, function: Callable[[Lists], Lists], run: Run, purpose: str) -> tuple[Lists, pa.Table | None]:
        """The list that `function` makes of each row, in the order of the input, and the rows' keys.

        `function` pickles. `purpose` names the job if its lists, as rows of a result, would pass the memory budget.
        """

    def close(self) -> None:  # noqa: B027
        """Release what the rows occupy outside this process."""

    def __len__(self) -> int:
        return self.rows

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
