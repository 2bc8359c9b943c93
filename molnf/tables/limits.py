"""Sizes past which a file is refused. All are far above real use, and keep time and memory bounded."""

from molnf.errors import InputError

MAX_RECORD_LENGTH = 2_000_000  # characters in a line, row or SDF record, and so in a cell
MAX_COLUMNS = 16_384
MAX_BLANK_ROWS = 2_000_000  # in a run; a spreadsheet may export all 1,048,576 of its rows
MAX_WORKBOOK_BYTES = 500_000_000  # unpacked; a sheet is held in memory
MAX_SHEET_CELLS = 20_000_000  # in the rectangle from A1 to the farthest value
MAX_PACKING_RATIO = 400  # tables pack 3 to 30 times
ANY_RATIO_BYTES = 100_000_000  # up to this unpacked size the ratio does no harm


def check_length(length: int, name: str, line: int) -> None:
    if length > MAX_RECORD_LENGTH:
        raise InputError(
            f"{name}, line {line}: the record is too long (the limit is {MAX_RECORD_LENGTH:,} characters). "
            "Shorten or remove it."
        )


def check_blanks(run: int, name: str) -> None:
    if run > MAX_BLANK_ROWS:
        raise InputError(f"{name} has too many blank lines (the limit is {MAX_BLANK_ROWS:,} in a run). Remove them.")


def check_width(width: int, name: str) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"{name} has too many columns (the limit is {MAX_COLUMNS:,}). Keep only those you need.")


def check_packing(unpacked: int, packed: int, name: str) -> None:
    if unpacked > max(ANY_RATIO_BYTES, MAX_PACKING_RATIO * packed):
        raise InputError(
            f"{name} is too large once unpacked (the limit is {MAX_PACKING_RATIO} times its compressed size). "
            "If it really is a table, give it as uncompressed CSV."
        )
