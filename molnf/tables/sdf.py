"""SDF and MOL files. Records are cut apart as text, so that a damaged one cannot swallow the next."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import IO

from rdkit import Chem, rdBase
from rdkit.Chem import rdDepictor

from molnf.chem.parse import Refusal, is_molfile, parse
from molnf.tables.layout import no_records
from molnf.tables.limits import check_blanks, check_length, check_width
from molnf.tables.source import Source
from molnf.tables.table import Column, Record, Table, Write, by_record, find_column, fold, output_names, unique_names

_RECORD_END = re.compile(r"\n\$\$\$\$[ \t]*(?=\n)")
_COUNTS_LINE = re.compile(r"[ \d]{6,}V[23]000 *")
_FIELD = re.compile(r"\n>(?:[^<\n]*<(.*)>| +(DT\d+)).*")
_NOT_A_VALUE = re.compile(r"^(?=$|\$\$\$\$|>(?:[^<\n]*<.*>| +DT\d))", re.MULTILINE)
_NO_ATOMS = "\n\n\n  0  0  0  0  0  0  0  0  0  0999 V2000\nM  END\n"
_MAX_LAID_OUT_ATOMS = 300  # the time to lay a molecule out grows steeply with its size

Fields = dict[tuple[str, int], str]  # by name and occurrence, as a record may repeat a name


def is_sdf(source: Source) -> bool:
    fourth_line = b"".join(source.start.splitlines()[3:4]).decode("latin-1")
    quoted = b'"' in source.start.partition(b"000")[0]  # then it is a molfile in a cell of a table
    return source.suffix in (".sdf", ".sd", ".mol") or (bool(_COUNTS_LINE.fullmatch(fourth_line)) and not quoted)


def read_sdf(source: Source, smiles_column: str | None) -> Table:
    # Any record may bring a new field, so a first pass collects their names.
    keys: Fields = {}
    count = titles_of_their_own = 0
    for _, molblock, fields in _entries(source):
        keys.update(fields)
        check_width(len(keys), source.name)
        count += 1
        titles_of_their_own += _title(molblock) not in ("", _one_line(fields.get(("name", 1), "")))
    if not count:
        raise no_records(source.name)
    titled = titles_of_their_own > 0 or ("name", 1) not in keys
    columns = ["name"] * titled + [name for name, _ in keys]
    column = None if smiles_column is None else find_column(columns, smiles_column, source.name)

    def records() -> Iterator[Record]:
        for line, molblock, fields in _entries(source):
            cells = [_title(molblock)] * titled + [fields.get(key, "") for key in keys]
            yield Record(cells, molblock if column is None else cells[column], line, molblock=molblock)

    return Table(source.name, columns, records(), column, title_column=0 if titled else None)


def _entries(source: Source) -> Iterator[tuple[int, str, Fields]]:
    line = last = 1
    for block in _blocks(source):
        for text in _molecules(block):
            if text.strip():
                yield line, *_split_fields(text)
                last = line
            else:
                check_blanks(line - last, source.name)
            line += text.count("\n") + 1
        line += 1


def _blocks(source: Source) -> Iterator[str]:
    """The text between the $$$$ lines."""
    source.rewound()
    with source.text(newline=None) as stream:
        rest, line = "\n", 1
        while chunk := stream.read(1 << 18):
            *blocks, rest = _RECORD_END.split(rest + chunk)
            for block in blocks:
                check_length(len(block), source.name, line)
                line += block.count("\n") + 1
                yield block[1:]
            check_length(len(rest), source.name, line)
        yield from (block[1:] for block in _RECORD_END.split(rest + "\n"))


def _molecules(block: str) -> list[str]:
    """The block with its counts line in fourth place, or its parts if molfiles were joined with no $$$$."""
    start = block.split("\n", 4)
    if block.count("V2000") + block.count("V3000") == 1 and _COUNTS_LINE.fullmatch("".join(start[3:4])):
        return [block]
    lines = block.split("\n")
    counts = [i for i, line in enumerate(lines) if _COUNTS_LINE.fullmatch(line)]
    if not counts:
        return [block]
    if counts[0] < 3:  # an editor has trimmed the blank title
        return _molecules("\n" * (3 - counts[0]) + block)
    starts = [i - 3 for i in counts if i > 3 and not lines[i - 4].startswith(">")]  # a field may hold a molfile
    return ["\n".join(lines[a:b]) for a, b in zip([0, *starts], [*starts, len(lines)], strict=True)]


def _split_fields(text: str) -> tuple[str, Fields]:
    molblock, *parts = _FIELD.split(text)
    fields: Fields = {}
    seen = Counter[str]()
    for name, number, value in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        name = name or number or ""
        seen[name] += 1
        fields[name, seen[name]] = value[1:].rstrip("\n")
    return molblock.rstrip("\n") + "\n", fields


def _title(molblock: str) -> str:
    return molblock.partition("\n")[0].lstrip("\ufeff")


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())


def draw(structure: str) -> str:
    """A molblock of the structure with 2D coordinates; one with no atoms if that cannot be had."""
    if is_molfile(structure):
        return structure
    try:
        mol = parse(structure)
        if mol.GetNumAtoms() > _MAX_LAID_OUT_ATOMS:
            return _NO_ATOMS
        with rdBase.BlockLogs():
            Chem.AssignStereochemistry(mol, cleanIt=True, force=True)
            rdDepictor.Compute2DCoords(mol, forceRDKit=True)  # several times faster than CoordGen
            return Chem.MolToMolBlock(mol)
    except (Refusal, ValueError, RuntimeError):
        return _NO_ATOMS


def sdf_writer(stream: IO[bytes], table: Table, added: Sequence[Column]) -> Write:
    names = [_one_line(name) for name in output_names(table, added)]
    kept = [i for i in range(len(names)) if i != table.title_column]
    headings = {i: f">  <{name}>\n" for i, name in zip(kept, unique_names([names[i] for i in kept]), strict=True)}
    name_column = next((i for i, name in enumerate(table.columns) if fold(name) == "name"), None)

    def entry(record: Record, cells: list[str]) -> str:
        molblock = record.molblock or draw(record.structure)
        title, _, body = molblock.replace("\r\n", "\n").partition("\n")
        table_lines, end, _ = body.partition("\nM  END")
        if not title and name_column is not None:
            title = _one_line(cells[name_column])
        # Other programs would read past the end of a record that was cut short.
        body = table_lines + end + "\n" if end else _NO_ATOMS[1:]
        fields = "".join(heading + _value(cells[i]) + "\n" for i, heading in headings.items())
        return f"{_value(title) or chr(10)}{body}{fields}$$$$\n"

    def write(records: Sequence[Record], values: Sequence[Sequence[str]]) -> None:
        for record, cells in by_record(records, values):
            stream.write(entry(record, record.cells + cells).encode())

    return write


def _value(cell: str) -> str:
    """The cell's lines, with a space before any that would end the field or the record."""
    if "\n" in cell or "\r" in cell or cell.startswith(("$", ">")):
        cell = _NOT_A_VALUE.sub(" ", re.sub("\r\n?", "\n", cell))
    return cell and cell + "\n"
