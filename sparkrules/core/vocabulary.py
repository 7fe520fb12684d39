"""The names of the items. Everything else works on ids, which are positions here."""

import re
import unicodedata
from binascii import hexlify
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.core.arrays import Flags, Ids, as_ids
from sparkrules.errors import InputError

#: Every Unicode space, and what editors leave unseen at the ends of text: zero widths, byte-order marks and Ctrl-Z.
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\u2060\ufeff\x1a"
_NO_BREAK_SPACES = re.compile("[\u00a0\u2007\u202f]")
#: Letters in the full or half width of East Asian keyboards.
_OTHER_WIDTHS = re.compile("[\u3000\uff01-\uffee]+")
_MOST_COMPARED = 20_000


@dataclass(frozen=True)
class Vocabulary:
    """Distinct `string` or `int64` names, ascending (text by code point), so that sorted ids are sorted names."""

    names: pa.Array
    #: In the table layout, the column of each item, as a position in `column_names`.
    columns: Ids | None = None
    column_names: tuple[str, ...] = ()
    ignore_case: bool = False
    #: For each column that --bins cut, its ranges, ascending.
    ranges: dict[str, list[str]] = field(default_factory=dict)
    #: The `id` of each `name` in an SPMF file, which its taxonomy may use.
    numbers: pa.Table | None = None

    def __len__(self) -> int:
        return len(self.names)

    def find(self, wanted: Iterable[str | int], option: str) -> Ids:
        """The sorted ids of the items that the option names, or an error that gives near matches."""
        names = [str(name) for name in wanted]
        if not names:
            return np.empty(0, np.int32)
        ids = self.match(pa.array(names, pa.string()))
        columns = [self._whole_column(name, option) for name, found in zip(names, ids, strict=True) if found < 0]
        return as_ids(np.unique(np.concatenate([ids[ids >= 0], *columns])))

    def find_present(self, wanted: Iterable[str]) -> Ids:
        """The same for names that were checked against other data, some of which may be absent here."""
        names = list(wanted)
        ids = self.match(pa.array(names, pa.string()))
        found = [ids[ids >= 0]]
        for column, _, value in (name.rpartition("=") for name, at in zip(names, ids, strict=True) if at < 0):
            if value.strip() == "*":
                text = comparable(self.names.cast(pa.string()), ignore_case=True)
                found.append(as_ids(np.flatnonzero(flags_of(pc.starts_with(text, column_key(column) + "=")))))
        return as_ids(np.unique(np.concatenate(found)))

    def match(self, names: pa.Array) -> Ids:
        """The id of each name from other data or a stored result, or −1. Integers match text by their digits."""
        coded = dictionary_of(names)
        return look_up(positions(comparable(tidy_text(coded.dictionary), self.ignore_case), self._keys), coded.indices)

    @cached_property
    def _keys(self) -> pa.Array:
        return comparable(self.names.cast(pa.string()), self.ignore_case)

    def _whole_column(self, name: str, option: str) -> Ids:
        column, _, value = name.rpartition("=")
        known = [column_key(known) for known in self.column_names]
        if value.strip() == "*" and column_key(column) in known:
            return as_ids(np.flatnonzero(self.columns == known.index(column_key(column))))
        near = self._near_matches(name)
        advice = f"Did you mean {' or '.join(map(repr, near))}?" if near else "`sparkrules describe` shows its items."
        option = option if option.startswith("-") else "--" + option.replace("_", "-")
        raise InputError(f"{option}: the data has no item {name!r}. {advice}")

    def _near_matches(self, name: str) -> list[str]:
        text, wanted = self.names.cast(pa.string()), column_key(name)
        folded = comparable(text, ignore_case=True)
        holding = text.filter(pc.match_substring(folded, wanted))[:3].to_pylist()
        # Comparing is slow, so a large vocabulary gives only the names that share the most pairs of letters.
        shared = np.zeros(len(text))
        for start in range(min(len(wanted), 20) if len(text) > _MOST_COMPARED else 0):
            shared += flags_of(pc.match_substring(folded, wanted[start : start + 2]))
        chosen = np.argsort(-shared, kind="stable")[:_MOST_COMPARED]
        spelling = dict(zip(folded.take(chosen).to_pylist(), text.take(chosen).to_pylist(), strict=True))
        spelling |= {column_key(column) + "=*": f"{column}=*" for column in self.column_names}
        close = [spelling[key] for key in get_close_matches(wanted, spelling, 3)]
        as_a_word = text.filter(pc.match_substring_regex(folded, rf"(^|\PL)\Q{wanted.replace(chr(92), '')}\E($|\PL)"))
        return list(dict.fromkeys(as_a_word[:2].to_pylist() + close + holding))[:3]


def column_key(name: str) -> str:
    """What two spellings of one column name have in common."""
    return _composed(_plain_width(name).strip(SPACES).casefold())


def tidy_text(values: pa.Array) -> pa.Array:
    """Values as names: trimmed text in one Unicode form, whole floats as their digits, and null for no name."""
    if _is_tidy(values):
        return values
    text = _as_text(values)
    if _is_tidy(text):
        return text
    text = pc.utf8_trim(text, SPACES)
    text = _change_beyond_ascii(text, _composed)
    return pc.if_else(pc.binary_length(text).cast(pa.bool_()), text, pa.nulls(len(text), pa.string()))


def comparable(text: pa.Array, ignore_case: bool) -> pa.Array:
    """What the spellings of one item have in common, from tidy text."""
    if ignore_case:
        return _change_beyond_ascii(pc.ascii_lower(text), column_key)
    return _change_beyond_ascii(text, _plain_width)


def whole_numbers(values: pa.Array) -> Flags:
    """Which of these numbers are integers that 64 bits hold."""
    numbers = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return (numbers == np.floor(numbers)) & (np.abs(numbers) < 2.0**63)


def dictionary_of(values: pa.Array | pa.ChunkedArray) -> pa.DictionaryArray:
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    try:
        return pc.dictionary_encode(values.cast(pa.string()) if pa.types.is_null(values.type) else values)
    except pa.ArrowNotImplementedError:
        return pc.dictionary_encode(_as_text(values))


def positions(values: pa.Array, among: pa.Array) -> Ids:
    """Where each value is in `among`, or −1."""
    return codes_of(pc.index_in(values, among, skip_nulls=True))


def codes_of(indices: pa.Array) -> Ids:
    """Arrow indices in NumPy, with −1 for null."""
    return as_ids((indices.cast(pa.int32()).fill_null(-1) if indices.null_count else indices).to_numpy())


def look_up(ids: Ids, indices: pa.Array) -> Ids:
    """`ids[index]` for each index, and −1 for null."""
    return np.append(ids, np.int32(-1)).take(codes_of(indices))


def flags_of(mask: pa.Array) -> Flags:
    """Arrow booleans in NumPy, with False for null."""
    return (mask.fill_null(False) if mask.null_count else mask).to_numpy(zero_copy_only=False)


def _is_tidy(text: pa.Array) -> bool:
    """Whether all is ASCII with no space at either end, as most keys and codes are. It takes a tenth of tidying."""
    if not isinstance(text, pa.StringArray) or text.null_count or not len(text):
        return False
    ends = np.frombuffer(text.buffers()[1], np.int32)[text.offset : text.offset + len(text) + 1]
    if (ends[1:] == ends[:-1]).any():
        return False
    data = np.frombuffer(text.buffers()[2], np.int8)  # Bytes beyond ASCII are negative.
    least = data[ends[0] : ends[-1]].min()
    return bool(least > 32 or (least >= 0 and min(data.take(ends[:-1]).min(), data.take(ends[1:] - 1).min()) > 32))


def _uuids(values: pa.Array) -> pa.Array:
    """Values of 16 bytes, in the usual spelling."""
    raw = memoryview(values.buffers()[1])[16 * values.offset : 16 * (values.offset + len(values))]
    digits, text = np.frombuffer(hexlify(raw), np.uint8).reshape(-1, 32), np.full((len(values), 36), ord("-"), np.uint8)
    for dashes, (start, stop) in enumerate(pairwise((0, 8, 12, 16, 20, 32))):
        text[:, start + dashes : stop + dashes] = digits[:, start:stop]
    offsets = np.arange(0, text.size + 1, 36, dtype=np.int32)
    spelled = pa.Array.from_buffers(pa.string(), len(values), [None, pa.py_buffer(offsets), pa.py_buffer(text)])
    return pc.if_else(values.is_valid(), spelled, None) if values.null_count else spelled


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", _NO_BREAK_SPACES.sub(" ", name))


def _plain_width(name: str) -> str:
    # Not NFKC for the whole name, which would make 10² and 102 one item.
    return _OTHER_WIDTHS.sub(lambda letters: unicodedata.normalize("NFKC", letters[0]), name)


def _as_text(values: pa.Array) -> pa.Array:
    try:
        if pa.types.is_dictionary(values.type):
            return _as_text(values.dictionary).take(values.indices)
        if pa.types.is_floating(values.type):
            digits = values.cast(pa.int64(), safe=False).cast(pa.string())
            text = pc.if_else(whole_numbers(values), digits, values.cast(pa.string()))
            return pc.if_else(pc.is_nan(values), pa.nulls(len(text), pa.string()), text)
        if pa.types.is_decimal(values.type):
            return pc.replace_substring_regex(values.cast(pa.string()), r"\.0+$", "")
        if pa.types.is_timestamp(values.type):
            return pc.replace_substring_regex(values.cast(pa.string()), r"\.0+(Z|[+-]\d+)?$", r"\1")
        if (stored := getattr(values, "storage", values)).type == pa.binary(16) and len(values):
            return _uuids(stored)
        if isinstance(values, pa.ExtensionArray):
            return pa.array([None if value is None else str(value) for value in values.to_pylist()], pa.string())
        text = values.cast(pa.string())
        text.validate(full=True)  # Neither Spark nor Parquet checks its text.
        return text
    except pa.ArrowInvalid:
        raise InputError("A name is not UTF-8 text. Read the data with its own encoding (--encoding).") from None
    except pa.ArrowException:
        raise InputError(f"Names must be text or numbers, and these are {values.type}.") from None


def _change_beyond_ascii(text: pa.Array, change: Callable[[str], str]) -> pa.Array:
    # Arrow has no case folding, and its tables of Unicode differ from Python's, which reads the options.
    chosen = flags_of(pc.invert(pc.string_is_ascii(text)))
    if not chosen.any():
        return text
    return pc.replace_with_mask(text, chosen, pa.array(map(change, text.filter(chosen).to_pylist()), pa.string()))
