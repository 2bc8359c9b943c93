"""Text tables and lists: finding what separates the cells."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from statistics import mode
from typing import NamedTuple

from molnf.errors import InputError
from molnf.tables.delimited import split_delimited
from molnf.tables.layout import make_table
from molnf.tables.limits import MAX_RECORD_LENGTH
from molnf.tables.source import Source
from molnf.tables.structures import holds_structure, is_plain_name, is_smiles_like, names_notation, names_structures
from molnf.tables.table import Row, Table, fold

_HEAD_LINES = 200
_LISTS = (".smi", ".smiles", ".cxsmiles", ".ism")
_ONE_COLUMN = "\x1f"  # a separator that no text holds
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECLARED = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t]*\s*', re.I)
_COMMENT = re.compile(r"\s*#(?!N/A|NAME\?|[A-Z/0]+!)")  # a spreadsheet's error values are records
_FIRST_SPACE = re.compile(r"\A(\S+) +")
_CXSMILES = re.compile(r"\A\s*(\S+[ \t]+\|[^|]*\|)(?:\s+|$)")


class _Reading(NamedTuple):
    separator: str
    split: Callable[[Iterable[str]], Iterator[Row]]


def read_text(source: Source, smiles_column: str | None, separator: str | None) -> Table:
    lines = source.lines()
    head = _head(lines)
    separator = _named_separator(separator)
    if head and (declared := _DECLARED.fullmatch(head[0])):
        separator, head[0] = separator or declared[1], "\n"
    readings = _readings(head, source, separator)
    reading = _best(readings, head, smiles_column, source.name)
    if reading is None and source.suffix in _LISTS:  # nothing parses, but the format says where structures stand
        reading, smiles_column = readings[0], smiles_column or "1"
    elif reading is None:  # likely to be refused; let the message list sensible columns
        reading = max(readings, key=lambda each: sum(each.separator in line for line in head) * (each.separator != " "))
    return make_table(source.name, reading.split(chain(head, lines)), smiles_column, separator=reading.separator)


def _head(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in lines:
        head.append(line)
        size += len(line)
        if len(head) == _HEAD_LINES or size > MAX_RECORD_LENGTH:
            break
    return head


def _named_separator(option: str | None) -> str | None:
    if option is None:
        return None
    separator = _SEPARATOR_NAMES.get(option.lower(), option)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator takes one character, or tab or space, not {option!r}.")
    return separator


def _readings(head: list[str], source: Source, separator: str | None) -> list[_Reading]:
    """The ways to split this text, the likeliest for its extension first."""
    lines = [line for line in head if line.strip() and not _COMMENT.match(line)] or [""]
    bare = re.sub('"[^"]*"', "", "".join(lines))

    def delimited(separator: str) -> _Reading:
        spaced = separator in ",;" and 1 < bare.count(separator) == bare.count(separator + " ")
        return _Reading(separator, partial(split_delimited, separator=separator, name=source.name, spaced=spaced))

    if separator not in (None, " "):
        return [delimited(separator)]
    words = [len(_split_words(line.rstrip(), -1)) for line in lines]
    # A name may hold spaces, so only a header can say that there are more than two columns.
    headed = any(map(names_structures, lines[0].split())) and words[0] == mode(words[1:] or words)
    named = source.suffix in _LISTS and 2 * sum(count > 1 for count in words) > len(words)
    lists = [
        _Reading(" ", partial(_split_list, columns=max(columns, 2), named=named))
        for columns in dict.fromkeys([words[0] if headed else 2, mode(words)])
    ]
    if "\t" in bare:  # a space before the name, and tabs before further columns
        lists.append(_Reading(" ", lambda lines: lists[0].split(_FIRST_SPACE.sub(r"\1\t", line) for line in lines)))
    if separator == " ":
        return lists
    tabs, commas = ([delimited(each) for each in marks if each in "".join(head)] for marks in ("\t", ",;"))
    # Bars and spaces also stand inside broken SMILES and CXSMILES, so the first line has to have them.
    bars = [delimited("|")] if "|" in _CXSMILES.sub("", lines[0], 1) else []
    if source.suffix in (".csv", ".tsv"):
        usual = commas + tabs if source.suffix == ".csv" else tabs + commas
        # An InChI cut at one of its commas may still parse.
        usual.insert(0 if "InChI=" in bare else len(usual), delimited(_ONE_COLUMN))
        return [*usual, *bars, *(lists if min(words) > 1 else [])]
    usual = lists + tabs if source.suffix in _LISTS else tabs + lists
    return [*usual, *commas, *bars, delimited(_ONE_COLUMN)]


def _best(readings: list[_Reading], head: list[str], smiles_column: str | None, name: str) -> _Reading | None:
    """The reading that frees the most structures: a wrong separator leaves them stuck to their neighbours."""
    filled = [number for number, line in enumerate(head, 1) if line.strip()]
    probes = filled[:: len(filled) // 16 + 1]  # the same lines for every reading, though their rows may differ
    trials = []
    for reading in readings:
        try:
            rows = {number: cells for number, cells, _ in reading.split(head)}
        except InputError:  # a stray quote; if this is the right reading, it will say so again
            rows = {number: line.rstrip("\r\n").split(reading.separator) for number, line in enumerate(head, 1)}
        probed = (rows[max(start for start in rows if start <= probe)] for probe in probes)
        found = [next((cell.strip() for cell in row if holds_structure(cell)), "") for row in probed]
        top = [cell for row in list(rows.values())[:20] for cell in row[:200]]
        named = any(names_notation(cell) or (smiles_column and fold(cell) == fold(smiles_column)) for cell in top)
        bonus = named / 2 + any(map(is_plain_name, top))  # a header outweighs one structure freed by chance
        trials.append((sum(map(bool, found)) + bonus, found, reading))
    score, found, best = max(trials, key=lambda trial: trial[0])
    if score == 0:
        return None
    for other_score, other_found, other in trials:
        if other_score == score and other_found != found and {best.separator, other.separator} <= set(",;\t"):
            marks = f"{best.separator!r} or at {other.separator!r}"
            raise InputError(f"{name} can be split at {marks}, with different results. Choose with --separator.")
    return best


def _split_list(lines: Iterable[str], columns: int, named: bool) -> Iterator[Row]:
    """A .smi file: a structure, then a name that may hold anything."""
    for number, line in enumerate(lines, 1):
        line = line.rstrip()
        cells = [] if "#" in line and _COMMENT.match(line) else _split_words(line, columns - 1)
        if not named and len(cells) > 1 and "\t" not in line:
            joined = "".join(line.split())
            if is_smiles_like(joined) and holds_structure(joined):
                cells = [line]  # unless names are expected, "CC O" is a broken ethanol and not an ethane named O
        yield number, cells, ()


def _split_words(line: str, most: int) -> list[str]:
    if "|" in line and (extended := _CXSMILES.match(line)):
        rest = line[extended.end() :]
        return [extended[1], *(rest.split("\t") if "\t" in line and rest else rest.split(None, most - 1))]
    return line.split("\t") if "\t" in line else line.split(None, most)
