"""What the columns beside the items say of a row: whether it is read at all, and which stratum it is in."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.core.arrays import Flags, as_ids
from sparkrules.core.vocabulary import comparable, flags_of, tidy_text
from sparkrules.errors import InputError
from sparkrules.reading.dates import DATE, PERIODS, column_dates, dates_of, period_starts, why_no_date
from sparkrules.reading.numbers import are_numbers, matches, numbers_of
from sparkrules.reading.rows import Coded, Rows, group_rows

_OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
#: Joins a stratum's values into its name.
_JOINT = "\0"


@dataclass(frozen=True)
class Column:
    position: int
    name: str
    date_format: str | None = None

    def dates(self, rows: Rows) -> np.ndarray:
        return column_dates(rows, self.position, self.name, self.date_format)


@dataclass(frozen=True)
class Condition:
    column: Column
    operator: str
    #: As typed. Quotes around it make it text.
    value: str
    ignore_case: bool = False

    def holds(self, rows: Rows) -> Flags:
        """An empty cell compares as NaN does, so it meets only `!=`."""
        value, form = pa.array([self.value]), self.column.date_format
        moment = dates_of(value, form)[0]
        if not np.isnat(moment):
            dates = self.column.dates(rows)
            # A date with no time stands for its whole day.
            return _OPERATORS[self.operator](dates if ":" in self.value else dates.astype("datetime64[D]"), moment)
        if re.match(DATE, self.value):
            raise InputError(f"In the condition on {self.column.name!r}, {why_no_date(self.value, form)}")
        cells = rows.column(self.column.position)
        text = cells.names.cast(pa.string())
        signs = self._number_signs(text) if are_numbers(value)[0] else self._text_signs(text)
        if self.operator not in ("=", "!="):
            _refuse_words(rows, self.column, cells, np.isnan(signs), f"which cannot be compared with {self.value}")
        return cells.translate(_OPERATORS[self.operator](signs, 0), self.operator == "!=")

    def values(self, rows: Rows) -> Coded:
        return Coded(as_ids(self.holds(rows)), side_names())

    def _number_signs(self, text: pa.Array) -> np.ndarray:
        limit = numbers_of(pa.array([self.value]), self.column.name)[0]
        signs = np.sign(numbers_of(text, self.column.name) - limit)
        if abs(limit) >= 2**53 and self.value.isdigit():  # Floats cannot tell long ids apart.
            for at in np.flatnonzero((signs == 0) & matches(text, r"^\d+$")):
                signs[at] = Decimal(text[at].as_py()).compare(Decimal(self.value))
        return signs

    def _text_signs(self, text: pa.Array) -> np.ndarray:
        value = re.sub(r"""^(["'])(.*)\1$""", r"\2", self.value)
        any_case = self.ignore_case or value.lower() in ("true", "false")
        text, limit = comparable(text, any_case), comparable(tidy_text(pa.array([value])), any_case).fill_null("")[0]
        return flags_of(pc.greater(text, limit)).astype(np.float64) - flags_of(pc.less(text, limit))


@dataclass(frozen=True)
class Within:
    column: Column
    period: str | None = None

    def values(self, rows: Rows) -> Coded:
        if self.period:
            return Coded.of(period_starts(self.column.dates(rows), self.period))
        return rows.column(self.column.position)


@dataclass(frozen=True)
class Quantity:
    column: Column
    #: A column that was taken for its name alone may hold other things, such as `2 kg`.
    named: bool = False

    def holds(self, rows: Rows) -> Flags:
        """Which rows are purchases."""
        cells = rows.column(self.column.position)
        text = cells.names.cast(pa.string())
        none = no_purchase(text)
        if self.named:
            _refuse_words(rows, self.column, cells, ~none & ~are_numbers(text), "which is no quantity")
        return cells.translate(~none, True)


def no_purchase(text: pa.Array) -> Flags:
    """Which quantities are 0 or less. Accounts write a negative number as `-2`, `2-` or `(2)`."""
    return matches(text, r"^([-−] ?[.,]?\d.*|\d[\d., ]*-|\(\d[\d., ]*\)|\+?[.,]?0[0.,]*([eE][+-]?\d+| \pL+)?)$")


def column_and_period(within: str) -> tuple[str, str | None]:
    name, _, period = within.rpartition(":")
    return (name, period.strip().lower()) if name and period.strip().lower() in PERIODS else (within, None)


def side_names() -> pa.Array:
    """The strata of a condition, in the order of their codes."""
    return pa.array(["false", "true"])


def strata_of(rows: Rows, parts: Sequence[Within | Condition]) -> Coded:
    """Each row's stratum, named after its values."""
    columns = []
    for codes, names in (part.values(rows) for part in parts):
        columns.append(Coded(codes + 1, pa.concat_arrays([pa.array([""]), names.cast(pa.string())])))
    owners, first_rows = group_rows(columns)
    return Coded(owners, pc.binary_join_element_wise(*(each.take(first_rows).to_arrow() for each in columns), _JOINT))


def stratum_names(found: pa.Array, parts: Sequence[Within | Condition]) -> pa.Array:
    """All strata in the order of their codes, which depends on neither the engine nor the order of the rows."""
    return side_names() if isinstance(parts[0], Condition) else pc.unique(found).sort()


def disagreement(parts: Sequence[Within | Condition], key: Sequence[object], one: str, other: str) -> InputError:
    """For a transaction with rows in the strata `one` and `other`."""
    values = zip(parts, one.split(_JOINT), other.split(_JOINT), strict=False)
    part, first, second = next(entry for entry in values if entry[1] != entry[2])
    start = f"The rows of the transaction {', '.join(map(str, key))} disagree on {part.column.name!r}"
    if isinstance(part, Condition):
        return InputError(f"{start}: only some meet --split. If they are two transactions, add it to --transaction.")
    return InputError(
        f"{start}: {min(first, second)!r} and {max(first, second)!r}. --within needs one value for each transaction. "
        "If they are two transactions, add that column to --transaction."
    )


def _refuse_words(rows: Rows, column: Column, cells: Coded, words: Flags, why: str) -> None:
    for row in np.flatnonzero(cells.translate(words, False))[:1]:
        value = cells.names[cells.codes[row]].as_py()
        raise InputError(f"{rows.place(row)}: the column {column.name!r} holds {value!r}, {why}.")
