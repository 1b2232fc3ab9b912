"""A file's bytes and text, whatever it is packed in."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import IO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_LZMA, ZIP_STORED, ZipFile

from fsspec.compression import compr

from ingest.containers.encoding import MARK_ERRORS, declared_encoding, refuse_utf8
from ingest.containers.table import HEADER_WITHIN, check_size
from ingest.problems import FileError, listed

MAX_LINE_LENGTH = 1_000_000
COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "xz", b"(\xb5/\xfd": "zstd"}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_NO_TABLES = {
    b"%PDF-": "a PDF",
    b"{\\rtf": "a text document",
    **dict.fromkeys((b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"), "a picture"),
    **dict.fromkeys((b"<!doctype", b"<html", b"<table"), "a web page"),
    b"<?xml": "XML",
    b"SQLite format 3": "a SQLite database",
    **dict.fromkeys((b"7z\xbc\xaf", b"Rar!\x1a"), "a 7z or RAR archive"),
}
_DOCUMENT_PARTS = {
    "word/document.xml": "a text document",
    "ppt/presentation.xml": "a presentation",
    "Index/Document.iwa": "a file of Numbers or Pages",
}
_ZIP_METHODS = (ZIP_STORED, ZIP_DEFLATED, ZIP_BZIP2, ZIP_LZMA)
# A file may unpack to this many bytes, or to this many times its size.
_MAX_UNPACKED, _MAX_RATIO = 1_000_000_000, 500


def open_file(path: Path) -> io.BufferedReader:
    if path.exists() and not path.is_file():
        raise FileError("this is a folder or a pipe, not a file.")
    return path.open("rb")


class Source:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        with self.open() as file:
            self.start = file.read(16)
            if not isinstance(file, io.BufferedReader):
                _check_unpacked_size(file, path.stat().st_size)
        for mark, kind in _NO_TABLES.items():
            if self.start.lower().startswith(mark.lower()):
                raise _no_table(kind)
        declared = declared_encoding(self.start)
        if encoding and not declared:
            with self.open() as file:
                refuse_utf8(file, encoding)
        self.encoding = declared or encoding or "utf-8"

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with open_file(self.path) as file:
            start = file.peek(8)
            kind = next((k for mark, k in COMPRESSIONS.items() if start.startswith(mark)), None)
            member = _only_member(file) if start.startswith(b"PK\x03\x04") else None
            file.seek(0)
            with member or compr[kind](file, mode="rb") as content:
                yield content

    def read(self, most: int) -> bytes:
        with self.open() as file:
            content = file.read(most + 1)
        if len(content) > most:
            raise FileError(f"it is larger than {most:,} bytes. Save it as CSV, or split it.")
        return content

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """Bytes that do not decode are only marked, since their cell may go unused."""
        with self.open() as file:
            yield io.TextIOWrapper(file, self.encoding, MARK_ERRORS, newline="")

    def lines(self, longest: int = MAX_LINE_LENGTH) -> Iterator[str]:
        with self.text() as text:
            for number, line in zip(count(1), iter(partial(text.readline, longest), "")):
                if len(line) == longest:
                    raise FileError(f"line {number} has {longest:,} characters or more.")
                if not number % 1000:
                    check_size(number)
                yield line

    @cached_property
    def top(self) -> list[str]:
        """The first lines, cut short if need be."""
        with self.text() as text:
            return [text.readline(MAX_LINE_LENGTH) for _ in range(HEADER_WITHIN)]


def _no_table(kind: str) -> FileError:
    return FileError(f"this is {kind}. Give the table as CSV, Excel, Parquet or JSON.")


def _check_unpacked_size(content: IO[bytes], packed: int) -> None:
    """By unpacking it, since not every kind states its size, and a stated one may be false."""
    most, size, lines = max(_MAX_UNPACKED, _MAX_RATIO * packed), 0, 0
    while chunk := content.read(1 << 20):
        check_size(lines := lines + chunk.count(b"\n"))
        if (size := size + len(chunk)) > most:
            raise FileError(f"it unpacks to more than {most:,} bytes. Unpack it, or split it.")


def _only_member(file: IO[bytes]) -> IO[bytes] | None:
    """The file in a ZIP archive. A workbook is an archive too, but is left whole."""
    archive = ZipFile(file)
    if _WORKBOOK_PARTS & set(archive.namelist()):
        return None
    for part in _DOCUMENT_PARTS.keys() & archive.namelist():
        raise _no_table(_DOCUMENT_PARTS[part])
    names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
    if len(names) != 1 or archive.getinfo(names[0]).flag_bits & 1:
        raise FileError(
            f"the archive has a password or several files ({listed(names)}). Unpack it."
        )
    if archive.getinfo(names[0]).compress_type not in _ZIP_METHODS:
        raise FileError("the archive uses a method such as Deflate64. Unpack it.")
    return archive.open(names[0])
