"""What the commands return. The methods are thin: each job has its own module, loaded when it is first used."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import pyarrow as pa

from sparkrules.results import display, exporting, storage
from sparkrules.results.places import Location
from sparkrules.results.previews import preview
from sparkrules.results.wording import counted_rows

if TYPE_CHECKING:
    import pandas
    import polars

_PREVIEW_ROWS = 20


@dataclass(eq=False, repr=False)
class Result:
    #: The rows. Item lists may be dictionary-encoded here; `to_arrow` gives plain ones.
    table: pa.Table
    summary: dict[str, Any]
    options: dict[str, Any]
    levels: list[dict[str, Any]] = field(default_factory=list)
    #: More tables that belong to the result: `closed` (`items`, `count`) and `taxonomy` (`child`, `parent`).
    extras: dict[str, pa.Table] = field(default_factory=dict)
    kind: ClassVar[str]

    def __len__(self) -> int:
        return self.table.num_rows

    def __repr__(self) -> str:
        sheets, caption = self._preview()
        return "\n".join([*display.as_text(sheets), caption])

    def _repr_html_(self) -> str:
        return display.as_html(*self._preview())

    def _preview(self) -> tuple[list[display.Sheet], str]:
        sheets, hidden = preview(self.kind, self.table, self.summary, self.options, _PREVIEW_ROWS)
        part = f"{_PREVIEW_ROWS} of " if hidden else ""
        return sheets, f"[{part}{counted_rows(self.kind, len(self))}]"

    def to_arrow(self) -> pa.Table:
        return self.table.cast(exporting.plain_schema(self.table.schema))

    def to_pandas(self) -> "pandas.DataFrame":
        return self.to_arrow().to_pandas()

    def to_polars(self) -> "polars.DataFrame":
        import polars

        return polars.DataFrame(self.to_arrow())

    def to_spark(self, spark: Any = None) -> Any:
        """A Spark DataFrame, in the given session or else the active one."""
        from sparkrules.spark.frames import to_spark

        return to_spark(self.to_arrow(), spark)

    def save(self, path: Location, overwrite: bool = False) -> None:
        """Write a result folder for `sparkrules.load`. It appears whole or not at all."""
        facts = {"kind": self.kind, "options": self.options, "summary": self.summary, "levels": self.levels}
        storage.write_folder(path, facts, {self.kind: self.table, **self.extras}, overwrite)

    def export(self, path: Location, overwrite: bool = False) -> None:
        """Write the table alone, as a .csv, .jsonl or .parquet file."""
        exporting.export(self.table, path, overwrite)

    def report(self, path: Location, overwrite: bool = False) -> None:
        """Write one HTML page that works offline."""
        from sparkrules.results.report import write_report

        write_report(self, path, overwrite)


class Rules(Result):
    kind = "rules"

    def to_mlxtend(self) -> "pandas.DataFrame":
        """The table that mlxtend's `association_rules` gives."""
        from sparkrules.results.mlxtend_layout import rule_frame

        return rule_frame(self.to_arrow(), self.summary["input"]["transactions"])

    def recommend(self, baskets: Any, **options: Any) -> "Recommendations":
        """The items that each basket lacks, each with the best rule that suggests it."""
        from sparkrules.applying.recommending import recommend

        return recommend(self, baskets, **options)

    def score(self, data: Any, **options: Any) -> "Rules":
        """The same rules, with their counts and measures on other data."""
        from sparkrules.applying.scoring import score

        return score(self, data, **options)

    def recover(self, **options: Any) -> "Rules":
        """Every rule that this basis stands for."""
        from sparkrules.bases.recovery import recover

        return recover(self, **options)


class Itemsets(Result):
    kind = "itemsets"

    def to_mlxtend(self) -> "pandas.DataFrame":
        """The table that mlxtend's `fpgrowth` gives with `use_colnames=True`."""
        from sparkrules.results.mlxtend_layout import itemset_frame

        return itemset_frame(self.to_arrow())


class Recommendations(Result):
    """A row for each basket and item: the basket's number or key, item, rank, antecedent, confidence, lift, ln_p."""

    kind = "recommendations"


class Forecast(Result):
    kind = "forecast"


class Evaluation(Result):
    kind = "evaluation"


def load(path: Location) -> Result:
    """The result in a folder that `save` or `-o FOLDER` wrote."""
    record, tables = storage.read_folder(path)
    classes = {each.kind: each for each in (Rules, Itemsets, Recommendations, Forecast, Evaluation)}
    try:
        kind = record["kind"]
        return classes[kind](tables.pop(kind), record["summary"], record["options"], record["levels"], tables)
    except (KeyError, TypeError):
        raise storage.damaged(path, "its run.json is incomplete") from None
