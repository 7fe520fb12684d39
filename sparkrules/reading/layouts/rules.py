"""The rules of the four layouts. Both engines run them on each batch of rows."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from sparkrules.core.arrays import Counts, Flags, as_ids, offsets_of
from sparkrules.core.vocabulary import codes_of, comparable, flags_of, positions
from sparkrules.errors import InputError
from sparkrules.reading.formats.cells import Cells
from sparkrules.reading.labels import label_counts
from sparkrules.reading.layouts.conditions import no_purchase, strata_of
from sparkrules.reading.layouts.list_cells import WRITTEN, written_list
from sparkrules.reading.layouts.misreads import refuse_totals
from sparkrules.reading.layouts.plan import Plan
from sparkrules.reading.names import integers_if_whole, list_offsets
from sparkrules.reading.numbering import fingerprints
from sparkrules.reading.numbers import are_numbers, matches
from sparkrules.reading.rows import Coded, Piece, Rows, Tally, TypedRows, is_list

#: What a cell of a one-hot table says.
NO, YES, EMPTY, OTHER = 0, 1, 2, 3
_PLAIN_WORDS = {"false": NO, "true": YES}
_ALL_WORDS = _PLAIN_WORDS | dict.fromkeys(("no", "n", "f"), NO) | dict.fromkeys(("yes", "y", "t", "x"), YES)


def apply_layout(rows: Rows, plan: Plan) -> Piece:
    if plan.layout == "long":
        return _long(rows, plan)
    tally = Tally()
    if plan.where:
        wanted = _wanted(rows, plan)
        rows, tally = rows.take(wanted), Tally(unwanted=_left_out(rows, wanted))
    if isinstance(rows, Cells) and plan.layout != "onehot":
        refuse_totals(rows)
    if plan.layout != "baskets":
        piece = _table(rows, plan) if plan.layout == "table" else _onehot(rows, plan)
    elif plan.list_separator is not None:
        piece = _list_column(rows, plan)
    else:
        piece = _lines(rows, plan) if isinstance(rows, Cells) else _item_columns(rows, plan)
    return piece._replace(tally=piece.tally + tally)


def onehot_states(rows: Rows, columns: Sequence[int], any_words: bool) -> np.ndarray:
    """A matrix of NO, YES, EMPTY and OTHER."""
    if isinstance(rows, TypedRows) and all(_is_number(rows.columns[column].type) for column in columns):
        return np.transpose([_states_of_numbers(rows.columns[column]) for column in columns])
    grid = rows.grid(columns)
    words = _ALL_WORDS if any_words else _PLAIN_WORDS
    states = np.array([*words.values(), OTHER], np.int8)[positions(pc.ascii_lower(grid.names), pa.array(list(words)))]
    states[flags_of(pc.match_substring_regex(grid.names, r"^[+-]?0([.,]0+)?([eE][+-]?0+)?$"))] = NO
    states[flags_of(pc.match_substring_regex(grid.names, r"^\+?1([.,]0+)?([eE][+-]?0+)?$"))] = YES
    return grid.translate(states, EMPTY)


def _lines(rows: Cells, plan: Plan) -> Piece:
    offsets, cells = rows.everything
    wanted = cells.codes >= 0
    if wanted.all() and not plan.keys and not plan.aside:
        return Piece(offsets[np.append(True, rows.lengths > 0)], cells)
    for key in (*plan.keys, *plan.aside):
        wanted[offsets[:-1][rows.lengths > key] + key] = False
    return _piece(rows, plan, np.diff(offsets_of(wanted)[offsets]), cells.take(wanted), rows.filled() > 0)


def _item_columns(rows: Rows, plan: Plan) -> Piece:
    grid = rows.grid(plan.columns)
    filled = grid.codes >= 0
    if isinstance(rows, TypedRows) and all(_is_number(rows.columns[column].type) for column in plan.columns):
        grid = Coded(grid.codes, integers_if_whole(grid.names))
    return _piece(rows, plan, filled.sum(axis=1), grid.take(filled), filled.any(axis=1))


def _list_column(rows: Rows, plan: Plan) -> Piece:
    lists = rows.columns[plan.columns[0]] if isinstance(rows, TypedRows) else None
    if lists is None or not is_list(lists.type):
        lists = _lists_in_text(rows, plan)
    items, present = Coded.of(lists.flatten()), flags_of(lists.is_valid())
    wanted = items.codes >= 0
    lengths = np.diff(offsets_of(wanted)[list_offsets(lists)])
    keys = [rows.runs(key).take(present).to_arrow() for key in plan.keys]
    return Piece(
        offsets_of(lengths[present]),
        items.take(wanted),
        keys,
        _strata(rows, plan, present),
        Tally(_left_out(rows, present)),
    )


def _lists_in_text(rows: Rows, plan: Plan) -> pa.Array:
    cells = rows.column(plan.columns[0])
    text = cells.names.cast(pa.string())
    if plan.list_separator != WRITTEN:
        if len(text) and not plan.list_separator:
            raise InputError(f"{rows.place(0)}: the column {plan.column_names[0]!r} no longer holds lists.")
        return Coded(cells.codes, pc.split_pattern(text, plan.list_separator or ",")).to_arrow()
    lists = []
    for code, cell in enumerate(text.to_pylist()):
        try:
            lists.append(written_list(cell))
        except ValueError:
            place = rows.place(int(np.argmax(cells.codes == code)))
            raise InputError(f'{place}: {cell[:60]!r} is not a whole list such as ["tea", "milk"].') from None
    return Coded(cells.codes, pa.array(lists, pa.list_(pa.string()))).to_arrow()


def _long(rows: Rows, plan: Plan) -> Piece:
    items, keys = rows.column(plan.columns[0]), [rows.runs(key) for key in plan.keys]
    kept = np.logical_and.reduce([column.codes >= 0 for column in (items, *keys)])
    if isinstance(rows, Cells) and plan.last_above:  # Files that were joined end to end repeat their header.
        kept &= ~(_holds(items, plan.column_names[0]) & _holds(keys[0], plan.key_names[0]))
    incomplete, complete = _left_out(rows, kept), np.count_nonzero(kept)
    if plan.where:
        kept[kept] = _wanted(_only(rows, kept), plan)
    wanted = np.count_nonzero(kept)
    if plan.quantity:
        kept[kept] = plan.quantity.holds(_only(rows, kept))
    if isinstance(rows, Cells):
        refuse_totals(_only(rows, kept))
    labels = () if plan.label is None else (label_counts(items.take(kept), rows.column(plan.label).take(kept)),)
    tally = Tally(incomplete, int(complete - wanted), int(wanted - np.count_nonzero(kept)), labels)
    if not kept.all():
        items, keys = items.take(kept), [key.take(kept) for key in keys]
    return _folded(items, keys, _strata(rows, plan, kept), tally)


def _folded(items: Coded, keys: Sequence[Coded], strata: Coded | None, tally: Tally) -> Piece:
    """Exports keep the rows of a transaction together, so each run of rows becomes one part before any hashing."""
    changes = np.logical_or.reduce([each.codes[1:] != each.codes[:-1] for each in (*keys, strata) if each])
    starts = np.flatnonzero(np.append(True, changes))[: len(items.codes)]
    own = [key.take(starts).to_arrow() for key in keys]
    offsets = np.append(starts, len(items.codes))
    prints = fingerprints([comparable(key, ignore_case=False) if key.type == pa.string() else key for key in own])
    return Piece(offsets, items, own, strata and strata.take(starts), tally, prints)


def _onehot(rows: Rows, plan: Plan) -> Piece:
    counted = plan.layout == "quantities"
    states = np.ascontiguousarray(_quantity_states(rows, plan) if counted else onehot_states(rows, plan.columns, True))
    if states.max(initial=0) == OTHER:
        row, column = divmod(int(np.argmax(states)), len(plan.columns))
        value = rows.column(plan.columns[column]).to_arrow()[row].as_py()
        expected = "which is no quantity" if counted else "but the cells of a one-hot table are 0/1 or true/false"
        other = "" if counted else " Read counts with --layout quantities, and categories with --layout table."
        raise InputError(
            f"{rows.place(row)}: the column {plan.column_names[column]!r} holds {value!r}, {expected}. "
            f"Name an id column with --id, and leave others out with --drop.{other}"
        )
    owners, columns = np.divmod(np.flatnonzero(states == YES), len(plan.columns))
    items = Coded(as_ids(columns), pa.array(plan.column_names, pa.string()))
    return _piece(rows, plan, np.bincount(owners, minlength=rows.size), items, (states != EMPTY).any(axis=1))


def _quantity_states(rows: Rows, plan: Plan) -> np.ndarray:
    grid = rows.grid(plan.columns)
    # Accountants' formats show a zero as a dash.
    none, some = no_purchase(grid.names) | matches(grid.names, "(?i)^(-|false)$"), matches(grid.names, "(?i)^true$")
    return grid.translate(np.select([none, some | are_numbers(grid.names)], [NO, YES], OTHER).astype(np.int8), EMPTY)


def _table(rows: Rows, plan: Plan) -> Piece:
    grid, names = rows.grid(plan.columns), pa.array(plan.column_names, pa.string())
    filled = grid.codes >= 0
    if isinstance(rows, Cells) and len(names) > 1 and plan.last_above:
        for row in np.flatnonzero((filled & (grid.codes == positions(names, grid.names))).all(axis=1))[:1]:
            raise InputError(
                f"{rows.place(row)} repeats the header. Remove it, keep joined files apart in a folder, "
                "or give --no-header if the first row is data."
            )
    present, flags = filled.any(axis=1), np.isin(plan.columns, plan.flags)
    filled[:, flags] &= _holds(Coded(grid.codes[:, flags], grid.names), "true")
    pairs = pc.dictionary_encode(pa.array((grid.codes.astype(np.int64) * len(names) + np.arange(len(names)))[filled]))
    values, columns = np.divmod(pairs.dictionary.to_numpy(), len(names))
    joined = pc.binary_join_element_wise(names.take(columns), grid.names.take(values), "=")
    items = Coded(codes_of(pairs.indices), pc.if_else(flags[columns], names.take(columns), joined))
    return _piece(rows, plan, filled.sum(axis=1), items, present)


def _piece(rows: Rows, plan: Plan, lengths: Counts, items: Coded, filled: ArrayLike) -> Piece:
    """The baskets of the rows that have any cell, be it only their id."""
    keys = [rows.runs(key) for key in plan.keys]
    kept = np.logical_or.reduce([np.asarray(filled), *(key.codes >= 0 for key in keys)])
    return Piece(
        offsets_of(lengths[kept]), items, [key.take(kept).to_arrow() for key in keys], _strata(rows, plan, kept)
    )


def _wanted(rows: Rows, plan: Plan) -> Flags:
    """A condition sees only the rows that met those before it, so one can keep a word away from the next."""
    wanted = np.ones(rows.size, np.bool_)
    for condition in plan.where:
        wanted[wanted] = condition.holds(_only(rows, wanted))
    return wanted


def _strata(rows: Rows, plan: Plan, kept: Flags) -> Coded | None:
    return strata_of(_only(rows, kept), plan.strata) if plan.strata else None


def _only[SomeRows: Rows](rows: SomeRows, chosen: Flags) -> SomeRows:
    return rows if chosen.all() else rows.take(chosen)


def _left_out(rows: Rows, kept: Flags) -> int:
    """How many rows are not kept, apart from blank lines."""
    if kept.all():
        return 0
    return int(np.count_nonzero(rows.take(~kept).filled() if isinstance(rows, Cells) else ~kept))


def _holds(column: Coded, name: str) -> Flags:
    return column.translate(flags_of(pc.equal(column.names, name)), False)


def _is_number(kind: pa.DataType) -> bool:
    return any(is_kind(kind) for is_kind in (pa.types.is_boolean, pa.types.is_integer, pa.types.is_floating))


def _states_of_numbers(values: pa.Array) -> np.ndarray:
    if pa.types.is_boolean(values.type) and not values.null_count:
        return flags_of(values).view(np.int8)
    numbers = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.select([numbers == 0, numbers == 1, np.isnan(numbers)], [NO, YES, EMPTY], OTHER).astype(np.int8)
