"""From a path or standard input to bytes and lines."""

import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from molnf.errors import InputError
from molnf.tables.limits import MAX_RECORD_LENGTH, check_length, check_packing

_PEEK = 4096


class Source:
    """An open input, unpacked if it was gzipped. Whatever it opens is closed with `stack`."""

    def __init__(self, path: str | Path, encoding: str | None, stack: ExitStack) -> None:
        self.name = "standard input" if str(path) == "-" else str(path)
        self.suffix = format_suffix(Path(path))
        self.encoding = encoding
        self.stack = stack
        self._bytes: Any = self._open(path)
        self.start = self._peek()  # the first bytes, which tell the format
        if self.start.startswith(b"\x1f\x8b"):
            self._unpack()

    def rewound(self) -> IO[bytes]:
        """The bytes from their start, as often as needed. A pipe is first copied to a temporary file."""
        if not self._bytes.seekable():
            copy = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(self._bytes, copy)
            self._bytes = copy
        self._bytes.seek(0)
        return self._bytes

    @contextmanager
    def text(self, *, newline: str | None = "") -> Iterator[IO[str]]:
        try:
            stream = io.TextIOWrapper(self._bytes, self.encoding or "utf-8-sig", newline=newline)
        except LookupError:
            raise InputError(f"Unknown --encoding {self.encoding!r}. Try utf-8, cp1252 or utf-16.") from None
        try:
            yield stream
        except UnicodeError:
            raise InputError(
                f"{self.name} is not {self.encoding or 'UTF-8'} text. Name its encoding: --encoding cp1252 for most "
                "Windows exports, --encoding utf-16 for a spreadsheet's Unicode text."
            ) from None
        finally:
            if not stream.closed:
                stream.detach()  # or it would close the bytes under it

    def lines(self) -> Iterator[str]:
        """The lines with their ends, which may be part of a quoted cell."""
        with self.text() as stream:
            number = 0
            while line := stream.readline(MAX_RECORD_LENGTH + 1):
                number += 1
                check_length(len(line), self.name, number)
                yield line if number > 1 else line.lstrip("\ufeff")

    def _open(self, path: str | Path) -> IO[bytes]:
        if str(path) == "-":
            if sys.stdin is None:
                raise InputError("Standard input is closed. Name a file instead of '-'.")
            return sys.stdin.buffer
        try:
            return self.stack.enter_context(Path(path).open("rb"))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the file's name and permissions.") from None

    def _peek(self) -> bytes:
        start = self._bytes.read(_PEEK)
        if self._bytes.seekable():
            self._bytes.seek(-len(start), io.SEEK_CUR)
        else:  # peek() would give only what has arrived so far, which may be one line
            self._bytes = io.BufferedReader(_Replay(start, self._bytes))
        return start

    def _unpack(self) -> None:
        packed = self.rewound()
        self._bytes = self.stack.enter_context(gzip.GzipFile(fileobj=packed, mode="rb"))
        try:
            # Unpacking is a thousand times faster than scoring, so find damage and bombs before any work.
            while self._bytes.read(1 << 20):
                check_packing(self._bytes.tell(), packed.tell(), self.name)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError(f"{self.name} is a damaged or incomplete gzip file. Copy or download it again.") from None
        self.rewound()
        self.start = self._peek()


class _Replay(io.RawIOBase):
    """A pipe with the bytes already taken from it put back."""

    def __init__(self, taken: bytes, pipe: io.BufferedReader) -> None:
        self._taken, self._pipe = io.BytesIO(taken), pipe

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._taken.readinto(buffer) or self._pipe.readinto1(buffer)


def format_suffix(path: Path) -> str:
    """The extension that names the format: `.csv` for `Plate.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
