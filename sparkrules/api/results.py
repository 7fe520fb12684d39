"""What the commands return. The methods are thin: each job has its own module, loaded when it is first used."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import index
from typing import Any, Self, SupportsIndex, overload

import numpy as np
import pyarrow as pa
lazy import pandas
lazy import polars
lazy from pyspark.sql import DataFrame, SparkSession

from sparkrules.api.keywords import Items, Location, Number, given, public
from sparkrules.api.locations import target_of
from sparkrules.core.scrubbing import shareable
from sparkrules.options.filters import FilterOptions
from sparkrules.results.display import sheets
from sparkrules.results.display.previews import preview_of
from sparkrules.results.display.wording import counted_rows
from sparkrules.results.record import ResultRecord
from sparkrules.results.rows import Itemset, rows_of
from sparkrules.results.selection import matching_rows, sorted_order
from sparkrules.results.storage import exports, folders
from sparkrules.results.storage.batches import plain_schema
lazy from sparkrules.results.mlxtend_layout import itemset_frame
lazy from sparkrules.results.report import write_report
lazy from sparkrules.spark.frames import to_spark

_PREVIEW_ROWS = 20
#: Facts of a summary that hold only for all the rows together.
_OF_ALL_ROWS = ("exact", "approximate", "significant", "baskets_served")


class Result[Row](ResultRecord):
    """A table with the record of the run that made it. It has a length, and can be sliced, indexed and iterated.

    `summary`, `options` and `levels` hold that record as dictionaries and lists.
    """

    def __repr__(self) -> str:
        shown, caption = self._preview()
        return "\n".join([*sheets.as_text(shown), caption])

    def _repr_html_(self) -> str:
        return sheets.as_html(*self._preview())

    def __iter__(self) -> Iterator[Row]:
        return map(self._row, rows_of(self.table))

    @overload
    def __getitem__(self, rows: SupportsIndex) -> Row: ...

    @overload
    def __getitem__(self, rows: slice) -> Self: ...

    def __getitem__(self, rows: SupportsIndex | slice) -> Row | Self:
        if isinstance(rows, slice):
            return self._with_rows(np.arange(*rows.indices(len(self))))
        if not -len(self) <= index(rows) < len(self):
            raise IndexError(f"There is no row {rows} among {len(self):,}.")
        return self._row(next(rows_of(self.table.slice(index(rows) % len(self), 1))))

    @public()
    def sort(self, by: str | Sequence[str], *, descending: bool | None = None) -> Self:
        """Put the rows in another order. Rows that tie keep theirs, and nulls come last.

        Parameters
        ----------
        by
            A column, or several to break ties.
        descending
            By default the best come first: high values, but low ln p and rank, and names from A.

        Returns
        -------
        A new result of the same class.

        Examples
        --------
        >>> surest = sr.mine("examples/shop.csv").sort("confidence")[:5]
        """
        columns = [by] if isinstance(by, str) else list(by)
        ordered = self._with_rows(sorted_order(self.table, columns, descending))
        return replace(ordered, options={**self.options, "sort": columns})

    @public()
    def to_arrow(self) -> pa.Table:
        """Give the table to Arrow.

        Returns
        -------
        A table with items as lists of text or of integers.

        Examples
        --------
        >>> lifts = sr.mine("examples/shop.csv").to_arrow()["lift"]
        """
        return self.table.cast(plain_schema(self.table.schema))

    @public()
    def to_pandas(self) -> "pandas.DataFrame":
        """Give the table to pandas, which must be installed.

        Returns
        -------
        A DataFrame with items as tuples, so that they group and join.

        Examples
        --------
        >>> best_lift = sr.mine("examples/shop.csv").to_pandas().groupby("consequent")["lift"].max()
        """
        table = self.to_arrow()
        frame = table.to_pandas()
        for column in table.schema:
            if pa.types.is_list(column.type):
                lists = (None if names is None else tuple(names.tolist()) for names in frame[column.name])
                frame[column.name] = np.fromiter(lists, object, len(frame))
        return frame

    @public()
    def to_polars(self) -> "polars.DataFrame":
        """Give the table to Polars, which must be installed.

        Returns
        -------
        A DataFrame with items as lists.

        Examples
        --------
        >>> frame = sr.mine("examples/shop.csv").to_polars()
        """
        return polars.DataFrame(self.to_arrow())

    @public()
    def to_spark(self, spark: "SparkSession | None" = None) -> "DataFrame":
        """Give the table to Spark.

        Parameters
        ----------
        spark
            The session. By default the running one, or else a new one.

        Returns
        -------
        A DataFrame with items as arrays.

        Examples
        --------
        >>> sr.mine("examples/shop.csv").to_spark().createOrReplaceTempView("rules")  # doctest: +SKIP
        """
        return to_spark(self.to_arrow(), spark)

    @public()
    def save(self, path: Location, overwrite: bool = False) -> None:
        """Write a result folder for `sparkrules.load`. It appears whole or not at all.

        Parameters
        ----------
        path
            The folder, or its URI.
        overwrite
            Replace a result that is there. Nothing else is ever replaced.

        Examples
        --------
        >>> sr.mine("examples/shop.csv").save("shop-rules")
        """
        folders.write_folder(target_of(path), *self.stored(), overwrite)

    @public()
    def export(self, path: Location, overwrite: bool = False) -> None:
        """Write the table alone, as one file that appears whole or not at all.

        Parameters
        ----------
        path
            The file, or its URI. Its ending chooses the format: .csv, .jsonl, .parquet or .xlsx.
        overwrite
            Replace a file that is there.

        Examples
        --------
        >>> sr.mine("examples/shop.csv").export("rules.csv")
        """
        exports.export(self.table, target_of(path), overwrite)

    @public()
    def report(self, path: Location, overwrite: bool = False) -> None:
        """Write one HTML page that works offline.

        Parameters
        ----------
        path
            The .html file, or its URI.
        overwrite
            Replace a file that is there.

        Examples
        --------
        >>> sr.mine("examples/shop.csv").report("rules.html")
        """
        shown = replace(self, summary=shareable(self.summary), options=shareable(self.options))
        write_report(shown, target_of(path), overwrite)

    def _row(self, row: dict[str, Any]) -> Any:
        return row

    def _with_rows(self, rows: np.ndarray | pa.Array) -> Self:
        summary = self.summary
        if len(rows) != len(self):
            note = f"These are {len(rows):,} of the {counted_rows(self.kind, len(self))} of an earlier result."
            summary = {name: value for name, value in summary.items() if name not in _OF_ALL_ROWS}
            summary |= {"notes": [note]} | ({self.kind: len(rows)} if self.kind in summary else {})
        return replace(self, table=self.table.take(rows), summary=summary)

    def _filtered(self, mask: Any, keywords: dict[str, Any]) -> Self:
        return self._with_rows(np.flatnonzero(matching_rows(self, FilterOptions.parse(keywords), mask)))

    def _preview(self) -> tuple[list[sheets.Sheet], str]:
        shown, hidden = preview_of(self, _PREVIEW_ROWS)
        part = f"{len(self) - hidden} of " if hidden else ""
        return shown, f"[{part}{counted_rows(self.kind, len(self))}]"


class Itemsets(Result[Itemset]):
    """Sets of items with their `count` and `support`. Each row is an `Itemset`."""

    kind = "itemsets"

    @public()
    def filter(
        self,
        mask: Any = None,
        *,
        min_count: int | None = None,
        min_support: Number | None = None,
        contains: Items = (),
        min_length: int = 1,
        max_length: int | None = None,
    ) -> Self:
        """Keep the itemsets that meet every condition.

        Parameters
        ----------
        mask
            True or false for each row, as a list, an array or a Series.
        min_count, min_support
            The least count and support.
        contains
            Items that must all be in the itemset.
        min_length, max_length
            The fewest and the most items.

        Returns
        -------
        New `Itemsets`, in the same order.

        Examples
        --------
        >>> with_milk = sr.itemsets("examples/shop.csv", min_count=100).filter(contains="milk", min_length=2)
        """
        return self._filtered(mask, given(locals(), "mask"))

    @public()
    def to_mlxtend(self) -> "pandas.DataFrame":
        """Give the itemsets in mlxtend's layout.

        Returns
        -------
        The table that mlxtend's `fpgrowth` gives with `use_colnames=True`.

        Examples
        --------
        >>> list(sr.itemsets("examples/shop.csv", min_count=100).to_mlxtend().columns)
        ['support', 'itemsets']
        """
        return itemset_frame(self.to_arrow())

    def _row(self, row: dict[str, Any]) -> Itemset:
        return Itemset.of(row)


class Recommendations(Result[dict[str, Any]]):
    """A row for each basket and item: the basket's number or key, item, rank, antecedent, confidence, lift, ln_p."""

    kind = "recommendations"


class Forecast(Result[dict[str, Any]]):
    """A row for each support and confidence, with the rules and itemsets that they give."""

    kind = "forecast"


class Evaluation(Result[dict[str, Any]]):
    """A row for each redundancy mode, with its means on hold-out data."""

    kind = "evaluation"
