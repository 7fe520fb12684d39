"""From names as they were read to ids. Names are cleaned once for each distinct spelling, never for each cell."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.core.arrays import Counts, Ids, as_ids, offsets_of
from sparkrules.core.vocabulary import (
    Vocabulary,
    codes_of,
    comparable,
    flags_of,
    positions,
    tidy_text,
    whole_numbers,
)
from sparkrules.options.reading import ReadOptions
from sparkrules.reading import limits
from sparkrules.reading.bins import bin_numbers


def build_vocabulary(
    raw_names: pa.Array, options: ReadOptions, columns: Sequence[str] = (), counts: Counts | None = None
) -> tuple[Vocabulary, Ids, list[str]]:
    """The vocabulary, the id of each raw name (−1 for no item) and notes for the user.

    The table layout also gives its `columns` and, for --bins, how many rows hold each raw name.
    """
    raw_names = raw_names.combine_chunks() if isinstance(raw_names, pa.ChunkedArray) else raw_names
    names = clean_names(raw_names)
    names, ranges = (
        bin_numbers(names, _columns_of(names, columns), columns, counts, options) if columns else (names, {})
    )
    notes = [f"Cut into ranges: {', '.join(ranges)}."] if ranges else []
    distinct = pc.unique(names).drop_null().sort()
    limits.check_items(len(distinct))
    ids = positions(names, distinct)
    if pa.types.is_string(distinct.type):
        spellings = main_spellings(distinct, ignore_case=False)
        in_any_case = main_spellings(distinct, ignore_case=True)
        others = np.flatnonzero((spellings == np.arange(len(distinct))) & (spellings != in_any_case))
        if len(others):
            notes.append(_case_note(distinct.take(others), distinct.take(in_any_case[others]), options.ignore_case))
        spellings = in_any_case if options.ignore_case else spellings
        notes += _full_stop_notes(distinct)
        kept = spellings == np.arange(len(distinct))
        distinct, ids = distinct.filter(kept), as_ids(np.append(np.cumsum(kept)[spellings] - 1, -1)[ids])
    owners = _columns_of(distinct, columns) if columns else None
    return Vocabulary(distinct, owners, tuple(columns), options.ignore_case, ranges), ids, notes


def list_offsets(lists: pa.Array) -> Counts:
    """The offsets of Arrow lists in their `flatten()`."""
    return offsets_of(np.maximum(codes_of(pc.list_value_length(lists)), 0))


def narrowed(numbers: np.ndarray) -> np.ndarray:
    return numbers.astype(np.min_scalar_type(int(numbers.max(initial=0))))


def clean_names(values: pa.Array) -> pa.Array:
    """`int64` if the values are numbers and all whole, else tidy text. Null stands for no name."""
    if pa.types.is_signed_integer(values.type):
        return values.cast(pa.int64())
    text = tidy_text(values)
    if is_number(values.type) and whole_numbers(values.filter(text.is_valid())).all():
        return text.cast(pa.int64())
    return text


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def integers_if_whole(digits: pa.Array) -> pa.Array:
    """Numbers that travelled as text, as `int64` again if all are whole."""
    try:
        return digits.cast(pa.int64())
    except pa.ArrowInvalid:
        return digits


def are_integers(text: pa.Array) -> bool:
    """Whether each name is the digits of an integer, which `007` is not."""
    return bool(flags_of(pc.match_substring_regex(text, r"^(0|-?[1-9]\d{0,17})$")).all())


def main_spellings(names: pa.Array, ignore_case: bool) -> Ids:
    """For each sorted name, the one that stands for all its spellings: in plain width and lower case, if one is."""
    keys = pc.dictionary_encode(comparable(names, ignore_case))
    if len(keys.dictionary) == len(names):
        return np.arange(len(names), dtype=np.int32)
    groups, plain = codes_of(keys.indices), flags_of(pc.equal(names, comparable(names, ignore_case=False)))
    best = np.zeros(len(keys.dictionary), np.int64)
    np.maximum.at(best, groups, plain * len(names) + np.arange(len(names)))
    return as_ids(best[groups] % len(names))


def _case_note(names: pa.Array, twins: pa.Array, merged: bool) -> str:
    if merged:
        return f"Items that differ only in letter case were merged: {_some_pairs(names, twins)}."
    return f"Items that differ only in letter case stay apart: {_some_pairs(names, twins)}. --ignore-case merges them."


def _full_stop_notes(names: pa.Array) -> list[str]:
    stopped = names.filter(pc.ends_with(names, "."))
    if not len(stopped):
        return []
    twins = pc.utf8_rtrim(stopped, ".")
    known = pc.is_in(twins, names)
    pairs = _some_pairs(stopped.filter(known), twins.filter(known))
    return [f"Items that differ only in a final full stop stay apart: {pairs}."] if pairs else []


def _some_pairs(names: pa.Array, twins: pa.Array) -> str:
    pairs = ", ".join(
        f"{name!r} and {twin!r}" for name, twin in zip(names[:3].to_pylist(), twins[:3].to_pylist(), strict=True)
    )
    return pairs + (f", and {len(names) - 3:,} more" if len(names) > 3 else "")


def _columns_of(names: pa.Array, columns: Sequence[str]) -> Ids:
    """The column of each `column=value`. Both parts may hold `=`, and then the longest column name wins."""
    before = pc.list_element(pc.split_pattern(names, "=", max_splits=1), 0)
    owners = positions(before, pa.array(columns, pa.string()))
    for column in sorted((column for column in columns if "=" in column), key=len):
        owners[flags_of(pc.starts_with(names, column + "="))] = columns.index(column)
    return owners
