"""What the commands return."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import pyarrow as pa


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

    def to_arrow(self) -> pa.Table:
        def plain(kind: pa.DataType) -> pa.DataType:
            encoded = pa.types.is_list(kind) and pa.types.is_dictionary(kind.value_type)
            return pa.list_(kind.value_type.value_type) if encoded else kind

        return self.table.cast(pa.schema([(column.name, plain(column.type)) for column in self.table.schema]))


class Rules(Result):
    kind = "rules"


class Itemsets(Result):
    kind = "itemsets"


class Forecast(Result):
    kind = "forecast"


class Evaluation(Result):
    kind = "evaluation"
