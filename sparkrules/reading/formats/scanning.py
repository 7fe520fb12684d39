"""Finding where the cells and rows of a text end, 64 bytes at a time, as in simdjson (Langdale and Lemire 2019)."""

from typing import NamedTuple, cast

import numpy as np
from numpy import uint64

from sparkrules.core.arrays import Bytes, Counts
from sparkrules.core.intrinsics import count_ones, equal_bytes, lowest_one
from sparkrules.core.jit import helper, inlined, kernel
from sparkrules.reading.texts import Texts

# For each constant of Python's own type, Numba would compile a helper anew.
_TAB, _LINE_FEED, _SPACE, _QUOTE, _FORWARD, _BACKWARD = cast(list[int], np.array([*b'\t\n "', 1, -1]))


class Scan(NamedTuple):
    cells: Texts
    #: Row `i` has the cells `offsets[i]:offsets[i + 1]`.
    offsets: Counts
    #: The place after the last row. What follows ends inside quotes.
    end: int
    #: The place of a quote that takes in separators and then closes in the middle of a cell, or −1.
    stray_quote: int


def scan(text: bytes, separator: str) -> Scan:
    """`text` ends with a line feed. A space stands for any run of blanks."""
    data, marks = np.frombuffer(text, np.uint8), (ord(separator), _TAB if separator == " " else ord(separator))
    lines, breaks = _count_breaks(data, marks)
    cells = Texts(data, np.empty(breaks + 1, np.int32), np.empty(breaks + 1, np.int32))
    offsets = np.empty(lines + 2, np.int64)
    rows, end, stray_quote = _scan(cells, marks, offsets)
    return Scan(cells.take(slice(offsets[rows])), offsets[: rows + 1], end, stray_quote)


def lines_in(text: bytes) -> int:
    """Many times as fast as `text.count`."""
    return _count_breaks(np.frombuffer(text, np.uint8), (_LINE_FEED, _LINE_FEED))[0]


@helper
def _last_places(data: Bytes, at: int, byte: int) -> np.uint64:
    places = uint64(0)
    for bit in range(len(data) - at):
        places |= uint64(data[uint64(at + bit)] == byte) << uint64(bit)
    return places


@inlined
def _places(data: Bytes, at: int, byte: int) -> np.uint64:
    """A bit for each of the 64 bytes from `at` that is `byte`."""
    return equal_bytes(data, at, byte) if at + 64 <= len(data) else _last_places(data, at, byte)


@kernel
def _count_breaks(data: Bytes, marks: tuple[int, int]) -> tuple[int, int]:
    """The line feeds, and those together with the separators, which are `marks`."""
    lines = breaks = 0
    for at in range(0, len(data), 64):
        line_ends = _places(data, at, _LINE_FEED)
        lines += count_ones(line_ends)
        breaks += count_ones(line_ends | _places(data, at, marks[0]) | _places(data, at, marks[1]))
    return lines, breaks


@kernel
def _scan(found: Texts, marks: tuple[int, int], offsets: Counts) -> tuple[int, int, int]:
    """Fills `found` and `offsets`, which have one place to spare. Gives the rows, and the last fields of `Scan`."""
    data, starts, stops = found
    at = end = starts[0] = offsets[0] = 0
    cells = rows = uint64(0)
    one = uint64(1)
    while at < len(data):
        line_ends, quotes = _places(data, at, _LINE_FEED), _places(data, at, _QUOTE)
        breaks = cell_ends = line_ends | _places(data, at, marks[0]) | _places(data, at, marks[1])
        if marks[0] == _SPACE:  # Only the first break of a run ends a cell.
            cell_ends &= ~(breaks << one | uint64(at == 0 or _is_break(data[uint64(at - 1)], marks)))
        before_quote = ~quotes & quotes - one
        pending = breaks & before_quote
        while pending:
            place, bit, pending = at + lowest_one(pending), uint64(lowest_one(pending)), pending & pending - one
            stops[cells] = place
            offsets[rows + one] = cells = cells + (cell_ends >> bit & one)
            starts[cells] = place + 1
            rows, end = rows + (line_ends >> bit & one), place + 1 if line_ends >> bit & one else end
        at += count_ones(before_quote)
        if quotes:
            opening, at = at, _past_quotes(data, at, marks)
            if at < 0:
                return np.int64(rows), end, opening  # type: ignore[return-value]
    return np.int64(rows), end, -1  # type: ignore[return-value]


@inlined
def _is_break(byte: int, marks: tuple[int, int]) -> bool:
    return (byte == _LINE_FEED) | (byte == marks[0]) | (byte == marks[1])


@helper
def _meets_break(data: Bytes, at: int, step: int, marks: tuple[int, int]) -> bool:
    """Whether only blanks lie from `at` to a break. Place −1 is the last line feed, so the text starts after one."""
    while (data[at] == _SPACE or data[at] == _TAB) and not _is_break(data[at], marks):
        at += step
    return _is_break(data[at], marks)


@helper
def _past_quotes(data: Bytes, start: int, marks: tuple[int, int]) -> int:
    """Where scanning goes on after the quote at `start`, or −1 if it is a stray one.

    An even run of quotes is escaped or an empty cell, and changes nothing. An odd run closes quotes that are open.
    Otherwise it opens them, but only at the start of a cell: `12" pie` is plain.
    """
    at, inside = start, False
    while at < len(data):
        first = at
        while data[uint64(at)] == _QUOTE:
            at += 1
        odd = (at - first) & 1
        if inside and odd:
            if not _meets_break(data, at, _FORWARD, marks):
                for byte in data[start:at]:
                    if _is_break(byte, marks):
                        return -1
            return at
        if not inside and not (odd and _meets_break(data, start - 1, _BACKWARD, marks)):
            return at
        inside = True
        while at < len(data) and data[uint64(at)] != _QUOTE:
            at += lowest_one(_places(data, at, _QUOTE))
    return at
