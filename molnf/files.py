"""Writing files without ever damaging one that is already there."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from molnf.errors import InputError


def check_writable(path: str | Path) -> None:
    """Fail now, before any work, if `atomic_path(path)` would."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {target.parent}. Create it, or choose another.")
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is a device or a pipe. Name an ordinary file.")
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise InputError(f"Cannot write {path}: permission denied. Choose another place.")


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield an empty file beside `path` that replaces it only if the block succeeds."""
    check_writable(path)
    target = Path(os.path.realpath(path))  # a link keeps pointing at the result
    # The extension is kept for libraries that pick a format by it.
    draft = target.with_name(f".molnf-{secrets.token_hex(6)}.part{Path(path).suffix}")
    try:
        draft.touch(exist_ok=False)  # unlike mkstemp, obeys the umask
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())  # some file systems report a full disk only now
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def refuse_overwrite(output: str | Path | None, *inputs: str | Path | None) -> None:
    """Refuse an output that is one of the inputs under any name; the input `-` is standard input."""
    if output is not None and any(source is not None and _same_file(output, source) for source in inputs):
        raise InputError(f"{output} is also an input, and is never replaced. Choose another name for the output.")


def _same_file(output: str | Path, source: str | Path) -> bool:
    try:
        read = os.fstat(sys.stdin.fileno()) if str(source) == "-" else Path(source).stat()
        return os.path.samestat(Path(output).stat(), read)
    except (OSError, ValueError, AttributeError):  # one of them does not exist, or standard input is closed
        return False
