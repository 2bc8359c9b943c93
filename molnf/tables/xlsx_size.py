"""Refusing a workbook that would not fit in memory, before it is opened."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO

from molnf.errors import InputError
from molnf.tables.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, check_packing

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["']([A-Z]+)(\d{1,12})["'][^<>]*(?<!/)>""")
_UNPLACED_CELL = re.compile(rb"<(?:\w+:)?c(?=[\s>])(?![^<>]*\sr=)")
_ROW = re.compile(rb"""<(?:\w+:)?row\b(?:[^<>]*\sr=["'](\d{1,12}))?""")
_SHARED_STRING = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,12})""")


def check_size(stream: IO[bytes], name: str) -> None:
    """Calamine lays a sheet out whole, empty cells included, and aborts the process if it cannot."""
    with zipfile.ZipFile(stream) as archive:
        parts = [part for part in archive.infolist() if "/media/" not in part.filename]
        size = sum(part.file_size for part in parts)
        check_packing(size, sum(part.compress_size for part in parts), name)
        lengths: list[int] = []
        for part in sorted(parts, key=lambda part: "sharedstrings" not in part.filename.lower()):
            if size > MAX_WORKBOOK_BYTES:
                break
            with archive.open(part) as xml:
                if "sharedstrings" in part.filename.lower():
                    lengths = [len(text) for piece in _pieces(xml, b"si>") for text in _shared_strings(piece)]
                else:
                    size += _check_sheet(xml, lengths, name)
    if size > MAX_WORKBOOK_BYTES:
        raise InputError(
            f"{name} is too large (the limit is {MAX_WORKBOOK_BYTES // 10**6} MB unpacked). Save it as CSV."
        )


def _shared_strings(xml: bytes) -> list[bytes]:
    return re.split(rb"<(?:\w+:)?si[\s>/]", xml)[1:]


def _check_sheet(xml: IO[bytes], lengths: list[int], name: str) -> int:
    """Refuse a sheet that spans too many cells. Returns how much shared text its cells stand for."""
    height = width = text = 0
    for piece in _pieces(xml, b"row>"):
        if places := _FILLED_CELL.findall(piece):
            height = max(height, *map(int, {row for _, row in places}))
            width = max(width, *map(_column_number, {letters for letters, _ in places}))
        if _UNPLACED_CELL.search(piece):  # such a cell follows the one before it
            parts = _ROW.split(piece)
            for number in parts[1::2]:
                height = max(height, int(number)) if number else height + 1
            width = max(width, *(len(re.findall(rb"[<:]c[\s>/]", row)) for row in parts[::2]))
        text += sum(lengths[i] for i in map(int, _SHARED_STRING.findall(piece)) if i < len(lengths))
        if height * width > MAX_SHEET_CELLS:
            raise InputError(
                f"{name} has a sheet that is too large: its values reach row {height:,} and column {width:,} (the "
                f"limit is {MAX_SHEET_CELLS:,} cells). Delete stray cells far from the table, or save it as CSV."
            )
    return text


def _pieces(xml: IO[bytes], end: bytes) -> Iterator[bytes]:
    """The XML in pieces that are cut only after `end`."""
    rest: list[bytes] = []
    while chunk := xml.read(1 << 20):
        whole, found, tail = chunk.rpartition(end)
        if found:
            yield b"".join([*rest, whole, found])
            rest = []
        rest.append(tail)
    yield b"".join(rest)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters[-6:])))
