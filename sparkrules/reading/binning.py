"""Numeric columns of the table layout: refused when they have many values, or cut into quantile ranges."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.arrays import Counts, Floats, Ids
from sparkrules.errors import InputError
from sparkrules.vocabulary import flags_of

MOST_NUMBERS = 32
#: A numeric column may also hold a few words such as NA or ?, which stay items of their own.
_MOST_WORDS = 3
_NUMBER = r"^[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?$"


def bin_numbers(
    names: pa.Array, owners: Ids, columns: Sequence[str], counts: Counts | None, bins: int | None
) -> tuple[pa.Array, list[str]]:
    """The names with each number of a many-valued column replaced by its range, and a note on what was cut."""
    most, cut = bins or MOST_NUMBERS, []
    for column in np.flatnonzero(np.bincount(owners[owners >= 0]) > most).tolist():
        name, chosen = columns[column], owners == column
        values = pc.utf8_slice_codeunits(names.filter(chosen), len(name) + 1)
        numeric = flags_of(pc.match_substring_regex(values, _NUMBER))
        distinct = len(pc.unique(values.filter(numeric)))
        if distinct <= most or len(pc.unique(values.filter(~numeric))) > _MOST_WORDS:
            continue
        if not bins:
            raise InputError(
                f"The column {name!r} holds {distinct:,} different numbers, and each would be an item. "
                f"Cut such columns into ranges with --bins 4, or give --id {name!r} if it identifies rows."
            )
        chosen[chosen] = numeric
        weights = np.ones(chosen.sum(), np.int64) if counts is None else counts[chosen]
        ranges = _ranges(name, _numbers(name, values.filter(numeric)), weights, bins)
        names = pc.replace_with_mask(names, chosen, ranges)
        cut.append(name)
    return names, [f"Cut into at most {bins} ranges: {', '.join(cut)}."] if cut else []


def _numbers(column: str, values: pa.Array) -> Floats:
    commas = values.filter(pc.match_substring(values, ","))
    if len(commas) and flags_of(pc.match_substring_regex(commas, r"^[+-]?[1-9]\d{0,2},\d{3}$")).all():
        raise InputError(
            f"In the column {column!r}, the comma of {commas[0].as_py()!r} may mark decimals or thousands. "
            "Save the numbers with a decimal point and no grouping."
        )
    return pc.replace_substring(values, ",", ".").cast(pa.float64()).to_numpy() + 0.0  # −0 becomes 0.


def _ranges(column: str, numbers: Floats, weights: Counts, bins: int) -> pa.Array:
    """`column=low..high` for each number. Equal numbers share the range in which the middle one of their rows falls."""
    distinct, which = np.unique(numbers, return_inverse=True)
    rows = np.bincount(which, weights)
    quantile = (2 * np.cumsum(rows) - rows) * bins // (2 * rows.sum())
    _, first, ranges = np.unique(quantile, return_index=True, return_inverse=True)
    bounds = zip(distinct[first].tolist(), distinct[np.append(first[1:], len(distinct)) - 1].tolist(), strict=True)
    labels = ["..".join(repr(end).removesuffix(".0") for end in sorted(set(ends))) for ends in bounds]
    return pa.array([f"{column}={label}" for label in labels]).take(ranges[which])
