"""The files of an input, what kind they are, and their text as blocks of UTF-8 lines."""

import codecs
import lzma
import math
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from compression import zstd
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import IO
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from sparkrules.errors import InputError
from sparkrules.reading import limits

BLOCK_SIZE = 1 << 20
_COMPRESSIONS = {b"\x1f\x8b\x08": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_COMPRESSIONS |= {b"BZh%d1AY" % level: "bz2" for level in range(1, 10)}
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstd.ZstdError, EOFError)
_ENDINGS = {"parquet": "parquet", "jsonl": "jsonl", "ndjson": "jsonl", "json": "jsonl", "arff": "arff", "zip": "zip"}
_ENDINGS |= dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), "sheet")
_FIRST_BYTES = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "sheet",
    b'{"': "jsonl",
    b'["': "jsonl",
    b"@relation": "arff",
    b"@RELATION": "arff",
}


@dataclass(frozen=True)
class File:
    #: What messages call it.
    name: str
    size: int
    #: The path on this machine, or what opens the content.
    content: str | Callable[[], pa.NativeFile]
    #: The format, if it is not what the name says.
    converted_to: str | None = None
    #: The columns that have one value in the whole file, which its folders or a table's log give.
    partitions: Mapping[str, str | None] = field(default_factory=dict)

    @classmethod
    def holding(cls, name: str, content: bytes, converted_to: str | None = None) -> File:
        return cls(name, len(content), lambda: pa.BufferReader(content), converted_to)

    def open(self) -> pa.NativeFile:
        return pa.OSFile(os.fsencode(self.content)) if isinstance(self.content, str) else self.content()

    @cached_property
    def compression(self) -> str | None:
        with explained(self.name), self.open() as stream:
            return _by_first_bytes(stream.read(8), _COMPRESSIONS)

    @cached_property
    def first_bytes(self) -> bytes:
        with explained(self.name), pa.input_stream(self.open(), self.compression) as stream:
            return stream.read(512)

    @property
    def ending(self) -> str:
        """In lower case, and without that of the compression."""
        parts = [part for part in Path(self.name).name.lower().split(".")[1:] if part not in ("gz", "bz2", "zst")]
        return parts[-1] if parts else ""

    @property
    def format(self) -> str:
        known = self.converted_to or _ENDINGS.get(self.ending)
        # JSON Lines never start with a list of lists or of objects.
        if known in (None, "jsonl") and re.match(rb"[^!-~]*\[[\s\0]*[\[{][\s\0]*[\"\d\]-]", self.first_bytes):
            return "json"
        known = known or _by_first_bytes(self.first_bytes, _FIRST_BYTES) or "text"
        is_workbook = self.ending in _ENDINGS or re.search(rb"\.xml|mimetype|_rels/|docProps/|xl/", self.first_bytes)
        return "zip" if known == "sheet" and not (is_workbook or self.converted_to) else known

    def encoding(self, given: str | None) -> str:
        try:
            "".encode(given or "utf-8")
        except LookupError, ValueError:
            raise InputError(f"--encoding must name a text encoding, such as cp1252, not {given!r}.") from None
        return _by_first_bytes(self.first_bytes, _BYTE_ORDER_MARKS) or codecs.lookup(given or "utf-8").name

    def blocks(self, encoding: str | None, scale: float = 1) -> Iterator[bytes]:
        with explained(self.name), pa.input_stream(self.open(), self.compression) as stream:
            yield from decoded_blocks(stream, self.encoding(encoding), self.name, scale)

    def head(self, encoding: str | None, size: int) -> bytes:
        """The first lines: at least `size` bytes, or all."""
        head = bytearray()
        for block in self.blocks(encoding, 1 / 8):
            head += block
            if len(head) >= size:
                break
        return bytes(head)


@dataclass(frozen=True)
class Files:
    """The files of one input."""

    name: str
    parts: Sequence[File]
    #: Of a Delta table. Its older parts may lack some.
    columns: Sequence[str] = ()
    #: Gives the named columns of a Delta table whose files alone do not tell its rows.
    scan: Callable[[list[str]], pa.RecordBatchReader] | None = None

    @property
    def largest(self) -> File:
        """The part to look at, since others may be tiny or empty."""
        return max(self.parts, key=lambda file: file.size)

    @cached_property
    def format(self) -> str:
        of_each_ending = {file.ending: file for file in sorted(self.parts, key=lambda file: file.size)}
        examples = {file.format: file.name for file in of_each_ending.values()}
        if len(examples) > 1:
            raise InputError(
                f"{self.name} mixes kinds of file: {', '.join(examples.values())}. Choose some, as with '*.csv'."
            )
        return next(iter(examples))


def files_with_content(name: str, parts: Iterable[File]) -> Files:
    if not (parts := [file for file in parts if file.size]):
        raise InputError(f"There are no transactions in {name}: it is empty.")
    return Files(name, parts)


def decoded_blocks(stream: IO[bytes], encoding: str, name: str, scale: float = 1) -> Iterator[bytes]:
    """Whole lines as UTF-8, in blocks of up to about `scale` times `BLOCK_SIZE`, with each line end as a line feed."""
    lines = rest = b""  # A block waits for the next, so that a last line with no end can join it.
    for chunk in _as_utf8(stream, encoding, name, math.ceil(BLOCK_SIZE * scale)):
        # A program may leave one NUL behind. Lost data leaves a run of them, and UTF-16 has them everywhere.
        if b"\0" in chunk and (b"\0\0" in chunk or chunk.count(b"\0") > 1 + len(chunk) // 1000):
            raise InputError(
                f"{name} holds NUL bytes, so it is damaged or is not {encoding} text. "
                "If it is UTF-16, give --encoding utf-16-le."
            )
        # A carriage return at the very end may have its line feed in the next chunk.
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r", 0, -1)) + 1
        if end:
            yield from [_with_line_feeds(lines)] if lines else []
            lines = b"".join([rest, memoryview(chunk)[:end]])
        rest = chunk[end:] if end else rest + chunk
        limits.check_line(len(rest), name)
    if lines or rest:
        yield _with_line_feeds(lines + rest)


def _with_line_feeds(lines: bytes) -> bytes:
    lines = lines.replace(b"\0", b"") if b"\0" in lines else lines
    if b"\r" not in lines:
        return lines
    data = np.frombuffer(lines, np.uint8)
    if lines.endswith(b"\r") or ((data[:-1] == ord("\r")) & (data[1:] != ord("\n"))).any():
        return lines.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return lines.replace(b"\r", b"")  # A search for one byte is several times as fast as for two.


def _as_utf8(stream: IO[bytes], encoding: str, name: str, size: int) -> Iterator[bytes]:
    decoder, done = codecs.getincrementaldecoder(encoding)(), 0
    try:
        # Chunks start small, so that the threads can share a short file too.
        while chunk := stream.read(min(size, max(BLOCK_SIZE // 2, done // 4))):
            done += len(chunk)
            if encoding.startswith("utf-8") and decoder.getstate() == (b"", 0) and chunk.isascii():
                yield chunk
            else:
                text = decoder.decode(chunk)
                yield chunk if encoding == "utf-8" else text.encode()
        yield decoder.decode(b"", final=True).encode()
    except UnicodeError as error:
        near = f" near {error.object[max(0, error.start - 12) : error.end + 12]!r}" if hasattr(error, "object") else ""  # type: ignore[attr-defined]
        raise InputError(
            f"{name} is not valid {encoding} text{near}. "
            "Give its encoding, such as --encoding cp1252 for a file from Western Windows."
        ) from None


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turns the failures of the system and of Arrow's readers into a message that names the file."""
    try:
        yield
    except (OSError, pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, *_ZIP_ERRORS) as error:
        if code := getattr(error, "errno", None):
            raise InputError(f"Cannot read {name}: {os.strerror(code)}.") from None
        raise InputError(f"Cannot read {name}, which may be cut off or damaged: {error}") from None


def is_hidden(name: str) -> bool:
    """Excel keeps ~$NAME beside an open workbook. A folder named `_day=1` is a partition."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def unzipped(files: Files) -> Files:
    """The same files, with those of zip archives in place of the archives."""
    if files.format != "zip":
        return files
    parts = []
    for file in files.parts:
        with explained(file.name):
            archive = zipfile.ZipFile(file.open())
        for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
            if not entry.is_dir() and not any(map(is_hidden, entry.filename.split("/"))):
                name, content = f"{file.name}/{entry.filename}", partial(_member, archive, entry, file.name)
                parts.append(File(name, entry.file_size, content, partitions=partitions_of(entry.filename)))
    if len(examples := {file.ending: file.name for file in parts}) > 1 or "zip" in examples:
        raise InputError(
            f"{files.name} must hold one table or its parts, not {', '.join(examples.values())}. Unpack it."
        )
    return files_with_content(files.name, parts)


def partitions_of(path: str) -> dict[str, str | None]:
    """The columns that folders named `column=value` stand for."""
    folders = [folder.partition("=") for folder in path.split("/")[:-1] if "=" in folder]
    return {
        unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, _, value in folders
    }


def _member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str) -> pa.NativeFile:
    try:
        return pa.PythonFile(archive.open(entry), "r")
    except RuntimeError as error:  # A password, or a rare method of compression.
        raise InputError(f"Cannot read {name}: {error}. Unpack it first.") from None


def _by_first_bytes(start: bytes, choices: dict[bytes, str]) -> str | None:
    return next((choice for mark, choice in choices.items() if start.startswith(mark)), None)
