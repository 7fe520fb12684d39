"""From names as they were read to ids. Names are cleaned once for each distinct spelling, never for each cell."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.arrays import Counts, Ids, Lists, offsets_of
from sparkrules.options.common import ReadOptions
from sparkrules.reading import limits
from sparkrules.reading.binning import bin_numbers
from sparkrules.vocabulary import (
    Vocabulary,
    codes_of,
    dictionary_of,
    flags_of,
    fold_case,
    look_up,
    positions,
    tidy_text,
    whole_numbers,
)


def build_vocabulary(
    raw_names: pa.Array, options: ReadOptions, columns: Sequence[str] = (), counts: Counts | None = None
) -> tuple[Vocabulary, Ids, list[str]]:
    """The vocabulary, the id of each raw name (−1 for no item) and notes for the user.

    The table layout also gives its `columns` and, for --bins, how many rows hold each raw name.
    """
    raw_names = raw_names.combine_chunks() if isinstance(raw_names, pa.ChunkedArray) else raw_names
    names, notes = clean_names(raw_names), []
    if columns:
        names, notes = bin_numbers(names, _columns_of(names, columns), columns, counts, options.bins)
    distinct = pc.unique(names).drop_null().sort()
    limits.check_items(len(distinct))
    ids = positions(names, distinct)
    if pa.types.is_string(distinct.type):
        spellings = last_spellings(distinct)
        kept = spellings == np.arange(len(distinct))
        if not kept.all():
            notes.append(_case_note(distinct, spellings, options.ignore_case))
        if options.ignore_case:
            distinct, ids = distinct.filter(kept), np.append(np.cumsum(kept)[spellings] - 1, -1)[ids].astype(np.int32)
    owners = _columns_of(distinct, columns) if columns else None
    return Vocabulary(distinct, owners, tuple(columns), options.ignore_case), ids, notes


def encode_baskets(baskets: pa.Array, raw_names: pa.Array, raw_ids: Ids) -> Lists:
    """An Arrow array of lists of raw names as sorted ids without repeats. Null lists are empty."""
    baskets = baskets.combine_chunks() if isinstance(baskets, pa.ChunkedArray) else baskets
    coded = dictionary_of(baskets.flatten())
    ids = np.append(raw_ids, np.int32(-1))[positions(coded.dictionary.cast(raw_names.type), raw_names)]
    return without_repeats(Lists(list_offsets(baskets), look_up(ids, coded.indices)))


def list_offsets(lists: pa.Array) -> Counts:
    """The offsets of Arrow lists in their `flatten()`."""
    return offsets_of(np.maximum(codes_of(pc.list_value_length(lists)), 0))


def without_repeats(baskets: Lists, owners: Ids | None = None) -> Lists:
    """Each list sorted, with each id once and no −1. Values in any order need `owners`, the list of each."""
    if owners is None and baskets.values.min(initial=0) < 0:
        baskets = baskets.keep(baskets.values >= 0)
    # One sort of numbers that hold the row above the id. It is twice as fast where 32 bits are enough.
    bits = int(baskets.values.max(initial=0)).bit_length()
    kind = np.int32 if baskets.size << bits < 2**31 else np.int64
    pairs = (baskets.owners() if owners is None else owners).astype(kind)
    pairs <<= bits
    pairs |= baskets.values
    pairs.sort()
    first = np.append(True, pairs[1:] != pairs[:-1])
    pairs &= (1 << bits) - 1
    baskets = Lists.of(baskets.offsets, pairs)
    baskets = baskets if first.all() else baskets.keep(first)
    limits.check_basket(baskets.lengths.max(initial=0))
    return baskets


def clean_names(values: pa.Array) -> pa.Array:
    """`int64` if the values are numbers and all whole, else tidy text. Null stands for no name."""
    if pa.types.is_signed_integer(values.type):
        return values.cast(pa.int64())
    text = tidy_text(values)
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    if any(is_kind(values.type) for is_kind in kinds) and whole_numbers(values.filter(text.is_valid())).all():
        return text.cast(pa.int64())
    return text


def last_spellings(names: pa.Array) -> Ids:
    """For each sorted name, the last one that differs from it only in case: the lower-case one, if there is one."""
    folded = pc.dictionary_encode(fold_case(names))
    groups = codes_of(folded.indices)
    last = np.zeros(len(folded.dictionary), np.int32)
    np.maximum.at(last, groups, np.arange(len(groups), dtype=np.int32))
    return last[groups]


def _case_note(names: pa.Array, spellings: Ids, merged: bool) -> str:
    others = np.flatnonzero(spellings != np.arange(len(names)))
    pairs = ", ".join(f"{names[other].as_py()!r} and {names[spellings[other]].as_py()!r}" for other in others[:3])
    pairs += f", and {len(others) - 3:,} more" if len(others) > 3 else ""
    if merged:
        return f"Items that differ only in letter case were merged: {pairs}."
    return f"Items that differ only in letter case stay apart: {pairs}. --ignore-case merges them."


def _columns_of(names: pa.Array, columns: Sequence[str]) -> Ids:
    """The column of each `column=value`. Both parts may hold `=`, and then the longest column name wins."""
    before = pc.list_element(pc.split_pattern(names, "=", max_splits=1), 0)
    owners = positions(before, pa.array(columns, pa.string()))
    for column in sorted((column for column in columns if "=" in column), key=len):
        owners[flags_of(pc.starts_with(names, column + "="))] = columns.index(column)
    return owners
