"""Splitting text into cells. Arrow's CSV reader needs rows of one length, which baskets do not have."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.core.arrays import Counts, offsets_of, spans
from sparkrules.core.vocabulary import SPACES, tidy_text
from sparkrules.errors import InputError
from sparkrules.reading import limits
from sparkrules.reading.formats.scanning import lines_in, scan
from sparkrules.reading.numbering import number_texts
from sparkrules.reading.rows import Coded
from sparkrules.reading.texts import Texts


@dataclass(frozen=True)
class Cells:
    """Rows of text. Row `i` has the cells `starts[i]:starts[i] + lengths[i]`."""

    text: bytes
    #: Each cell as it is written, with any quotes and blanks.
    raw: Texts
    starts: Counts
    lengths: Counts
    source: str
    #: How many lines of the source come before `text`, if that is known.
    before: int | None

    @property
    def size(self) -> int:
        return len(self.starts)

    def take(self, chosen: slice | np.ndarray) -> Cells:
        if isinstance(chosen, slice) and chosen.indices(self.size) == (0, self.size, 1):
            return self  # With its cells, which may be coded already.
        return replace(self, starts=self.starts[chosen], lengths=self.lengths[chosen])

    def without(self, columns: Sequence[int]) -> Cells:
        offsets, cells = offsets_of(self.lengths), spans(self.starts, self.lengths)
        kept = ~np.isin(cells - np.repeat(self.starts, self.lengths), columns)
        offsets = offsets_of(kept)[offsets]
        return replace(self, raw=self.raw.take(cells[kept]), starts=offsets[:-1], lengths=np.diff(offsets))

    def column(self, position: int) -> Coded:
        present = self.lengths > position
        if present.all():
            return self.at(self.starts + position)
        coded, codes = self.at(self.starts[present] + position), np.full(self.size, -1, np.int32)
        codes[present] = coded.codes
        return Coded(codes, coded.names)

    def runs(self, position: int) -> Coded:
        if not (self.lengths > position).all():
            return self.column(position)
        texts = self.raw.take(self.starts + position)
        starts = texts.run_starts()
        return Coded.of_runs(starts, _unquoted(texts.take(np.flatnonzero(starts)).to_arrow()))

    def grid(self, columns: Sequence[int]) -> Coded:
        present = np.asarray(columns) < self.lengths[:, None]
        coded = self.at((self.starts[:, None] + np.asarray(columns, np.int64))[present])
        codes = np.full(present.shape, -1, np.int32)
        codes[present] = coded.codes
        return Coded(codes, coded.names)

    @cached_property
    def everything(self) -> tuple[Counts, Coded]:
        """The offsets of the rows, and all their cells."""
        offsets = offsets_of(self.lengths)
        if self.size and self.starts[-1] - self.starts[0] == offsets[-2]:
            return offsets, self.at(slice(self.starts[0], self.starts[0] + offsets[-1]))
        return offsets, self.at(spans(self.starts, self.lengths))

    def filled(self) -> Counts:
        """For each row, how many of its cells are not empty."""
        offsets, cells = self.everything
        return np.diff(offsets_of(cells.codes >= 0)[offsets])

    def at(self, cells: Counts | slice) -> Coded:
        texts = self.raw.take(cells)
        codes, firsts = number_texts(texts)
        distinct = texts.take(firsts).to_arrow()
        return Coded.respelled(codes, distinct, _unquoted(distinct))

    def to_lists(self) -> list[list[str]]:
        offsets, cells = self.everything
        texts = cells.translate(np.array(cells.names.to_pylist(), object), "").tolist()
        return [texts[start : start + length] for start, length in zip(offsets, self.lengths, strict=False)]

    def place(self, row: int) -> str:
        return _place(self.text, int(self.raw.starts[self.starts[row]]), self.source, self.before)


def split_blocks(blocks: Iterable[bytes], separator: str, source: str, before: int | None) -> Iterator[Cells]:
    """The rows of each block. A row whose quoted cell goes on in the next block is carried over."""
    rest = b""
    for block in blocks:
        cells, rest = split(rest + block, separator, source, before)
        limits.check_line(len(rest), source)
        if before is not None:
            before += lines_in(cells.text) if b'"' in cells.text else cells.size
        yield cells
    if rest:
        raise InputError(
            f"{_place(rest, 0, source, before)}: a quote opens and is never closed. "
            'The file may be cut off. Inside quotes, a quote is written as "".'
        )


def split(text: bytes, separator: str, source: str, before: int | None) -> tuple[Cells, bytes]:
    """The whole rows of `text`, and what is left if it ends inside quotes. A space stands for any run of blanks."""
    if not text.endswith(b"\n"):
        text += b"\n"
    raw, offsets, end, stray_quote = scan(text, separator)
    if stray_quote >= 0:
        raise InputError(
            f"{_place(text, stray_quote, source, before)}: a quote opens, and is not closed at the end of a cell. "
            'Inside quotes, a quote is written as "". If the quotes are right, check --separator.'
        )
    return Cells(text[:end], raw, offsets[:-1], np.diff(offsets), source, before), text[end:]


def _unquoted(cells: pa.Array) -> pa.Array:
    if len(cells) and (np.frombuffer(cells.buffers()[2], np.uint8) == ord('"')).any():
        cells = pc.utf8_trim(cells, SPACES)
        quoted = pc.match_substring_regex(cells, r'^"([^"]|"")*"$')
        inner = pc.utf8_slice_codeunits(cells.filter(quoted), 1, -1)
        cells = pc.replace_with_mask(cells, quoted, pc.replace_substring(inner, '""', '"'))
    return tidy_text(cells)


def _place(text: bytes, position: int, source: str, before: int | None) -> str:
    if before is not None:
        line = before + text.count(b"\n", 0, position) + 1
        return f"{source}, line {line:,}"
    start = text.rfind(b"\n", 0, position) + 1
    return f"{source}, at {text[start : start + 60].splitlines()[0].decode(errors='ignore')!r}"
