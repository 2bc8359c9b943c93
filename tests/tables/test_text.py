"""Delimited text and SMILES lists: separators, headers, and the column to score."""

import gzip

import pytest

from molnf.errors import InputError
from molnf.tables.layout import HEAD_ROWS

A, B, C = "COc1ccccc1", "CC(=O)N1CCCC1", "OCc1ccncc1"
A_INCHI = "InChI=1S/C7H8O/c1-8-7-5-3-2-4-6-7/h2-6H,1H3"
B_INCHI = "InChI=1S/C6H11NO/c1-6(8)7-4-2-3-5-7/h2-5H2,1H3"
TABLE = f"id,smiles,lot\n007,{A},NA\n1E3,{B},1.50\n"


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.rstrip(),
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace("\n", "\n\n  \n,,\n"),
        TABLE.replace(",", ";"),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", "|"),
        TABLE.replace(",", ", "),
        TABLE.replace(",", "   "),
        '"' + TABLE.rstrip().replace(",", '","').replace("\n", '"\n"') + '"',
        "\ufeff" + TABLE,
        "sep=:\n" + TABLE.replace(",", ":"),
        "Plate 12, as SMILES\n\n" + TABLE,
        "# made by a script\n# on Monday\n" + TABLE,
        "Project,CNS\nQuery,c1ccccc1\nFormat,text\n" + TABLE,
        "Identity,,Stock\n" + TABLE,
        gzip.compress(TABLE.encode()),
    ],
)
@pytest.mark.parametrize("name", ["in.csv", "IN.TXT", "-"])
def test_one_table_however_it_is_saved(read, file, pipe, content, name):
    content = content if isinstance(content, bytes) else content.encode()
    found = read(pipe(content) if name == "-" else file(content, name))
    assert found.columns == ["id", "smiles", "lot"]
    assert found.rows == [["007", A, "NA"], ["1E3", B, "1.50"]]
    assert found.structures == [A, B]


@pytest.mark.parametrize(
    ("content", "columns", "structures"),
    [
        (f"{A},anisole\n{B},amide\n", ["smiles", "name"], [A, B]),
        (f"K-1,{A},2.5\nK-2,{B},3\n", ["column_1", "smiles", "column_3"], [A, B]),
        (f"# stock\n{A},1\n{B},2\n", ["smiles", "column_2"], [A, B]),
        # A first row with a bad structure is still a row.
        (f"c1ccc(,first\n{A},second\n", ["smiles", "name"], ["c1ccc(", A]),
        (f"unknown,4.5\n{A},2\n", ["smiles", "column_2"], ["unknown", A]),
        (f"K-1,pending\nK-2,{A}\nK-3,{B}\n", ["column_1", "smiles"], ["pending", A, B]),
        (f"n/a,n/a\n{A},2\n", ["smiles", "column_2"], ["n/a", A]),
        (f"not_a_smiles\n{A}\n", ["smiles"], ["not_a_smiles", A]),
        (f"smiles,id\nwrong smiles,a\n{A},b\n", ["smiles", "id"], ["wrong smiles", A]),
        (f"CO,methanol\n{A},anisole\n", ["smiles", "name"], ["CO", A]),
        ("C\nCO\n", ["smiles"], ["C", "CO"]),
        # Headers that say little, or are SMILES themselves.
        (f"a,b,c\nK-1,{A},2\nK-2,{B},3\n", ["a", "b", "c"], [A, B]),
        (f"Stock list\nfoo,bar\nK-1,{A}\nK-2,{B}\n", ["foo", "bar"], [A, B]),
        (f"NO,ISO,Name\n1,{A},x\n2,{B},y\n", ["NO", "ISO", "Name"], [A, B]),
        (f"Compounds\n{A}\n", ["Compounds"], [A]),
        (f"#,SMILES\n#1,{A}\n", ["#", "SMILES"], [A]),
        (f",smiles,x,x\n0,{A},1,2\n", ["", "smiles", "x", "x"], [A]),
        (f'"smiles","mp"\n"1","{A}",3\n"2","{B}",4\n', ["", "smiles", "mp"], [A, B]),
        (f"id,smiles,mp\n,,°C\nK-1,{A},3\n", ["id", "smiles", "mp"], ["", A]),
        # A broken structure is never cut down to one that parses.
        ("id;smiles\n1;x,B\n", ["id", "smiles"], ["x,B"]),
        ("smiles\nCCC N\nCC O\n", ["smiles"], ["CCC N", "CC O"]),
        (f"InChI\n{A_INCHI}\n{B_INCHI}\n", ["InChI"], [A_INCHI, B_INCHI]),
        (f"id,inchi,mp\n1,{A_INCHI},3\n2,{B_INCHI},4\n", ["id", "inchi", "mp"], [A_INCHI, B_INCHI]),
        ("smiles,id\nCCN |(0,0,;1,1,;2,0,)|,a\n", ["smiles", "id"], ["CCN |(0,0,;1,1,;2,0,)|"]),
    ],
)
def test_header_is_told_from_data(read, file, content, columns, structures):
    found = read(file(content))
    assert (found.columns, found.structures) == (columns, structures)


@pytest.mark.parametrize(
    ("header", "rows", "chosen"),
    [
        ("element,class,x", [f"C,CNS,{A}", f"N,CNS,{B}", f"Cl,CNS,{C}"], "x"),
        ("id,structure", [f"CCC,{A}", f"CCN,{B}"], None),
        ("id,smiles", [f"CCC,{A}", f"CCN,{B}"], "smiles"),
        ("InChI,SMILES", [f'"{A_INCHI}",{A}', f'"{B_INCHI}",{B}'], "SMILES"),
        ("a,b", [f'"{A_INCHI}",{A}', f'"{B_INCHI}",{B}'], "b"),
        ("smiles,inchi", [f',"{A_INCHI}"'], "inchi"),
        ("smiles,canonical_smiles", [f"c1ccccc1OC,{A}"], "smiles"),
        ("smiles,canonical_smiles", [f"{A},{A}", f"{B},{C}"], None),
        ("solvent_smiles,SMILES", [f"CCO,{A}"], "SMILES"),
        ("solvent_smiles,drug", [f"CCO,{A}"], None),
        ("start,end", [f"{A},{B}"], None),
        ("smiles,solvent", ["?,CC(C)=O", "?,CCOCC"], None),
        ("structure,x", [f"picture,{A}"], "x"),
        ("x,molnf_smiles,molnf_smiles_2", [f"{A}.Cl,{A},{A}", f"{B},,"], "x"),
        ("name,molnf_smiles", [f"scored from an SDF,{A}"], "molnf_smiles"),
        ("id,smiles", ["1,", "2,rubbish"], "smiles"),
        ("name,element", ["soot,C", "azote,N"], None),
    ],
)
def test_structure_column_is_found_or_asked_for(read, file, header, rows, chosen):
    path = file("\n".join([header, *rows]))
    if chosen is None:
        with pytest.raises(InputError, match="--smiles-column"):
            read(path)
    else:
        table = read(path).table
        assert table.columns[table.structure_column] == chosen


def test_column_is_chosen_by_name_or_number(read, file):
    path = file(f"Reactions\nstart;End \n{A};{B}\n")
    assert read(path, smiles_column="end").structures == [B]
    assert read(file(f"{A},{B}\n", "bare.csv"), smiles_column="2").structures == [B]
    with pytest.raises(InputError, match=r"no column 'middle'.*'start'"):
        read(path, smiles_column="middle")
    with pytest.raises(InputError, match="1 or 2"):
        read(file(f"smiles,smiles\n{A},{B}\n"), smiles_column="smiles")


def test_two_plausible_separators_are_refused(read, file):
    path = file(f"{A},x;{B}\n")
    with pytest.raises(InputError, match="--separator"):
        read(path)
    assert read(path, separator=";").structures == [B]
    with pytest.raises(InputError, match="one character"):
        read(path, separator="both")


@pytest.mark.parametrize(
    ("content", "columns", "rows"),
    [
        (f"{A}\n{B}", ["smiles"], [[A], [B]]),
        (f"{A} N,N-bis; lot 4 \n{B}\n", ["smiles", "name"], [[A, "N,N-bis; lot 4"], [B, ""]]),
        (f"{A}\ta b\n{B}  c d\n", ["smiles", "name"], [[A, "a b"], [B, "c d"]]),
        (f"{A}\t001\t2.5\n", ["smiles", "name", "column_3"], [[A, "001", "2.5"]]),
        (f"SMILES Name\n{A} methyl ether\n", ["SMILES", "Name"], [[A, "methyl ether"]]),
        (f"smiles id mw\n{A} Z1 108\n", ["smiles", "id", "mw"], [[A, "Z1", "108"]]),
        (f"Z1 {A}\nZ2 {B}\n", ["column_1", "smiles"], [["Z1", A], ["Z2", B]]),
        ("# list\nC#CC yne\n  # more\n#N/A gone\n", ["smiles", "name"], [["C#CC", "yne"], ["#N/A", "gone"]]),
        (f"oops first\n{A} Z1\n{B} Z2\n", ["smiles", "name"], [["oops", "first"], [A, "Z1"], [B, "Z2"]]),
        ("C[C@H](N)O |&1:1| a b\nCCN |c:0|\n", ["smiles", "name"], [["C[C@H](N)O |&1:1|", "a b"], ["CCN |c:0|", ""]]),
        (f"{A}\nCCC N\n{B}\n", ["smiles"], [[A], ["CCC N"], [B]]),
        (f"{A} a b\t2\n{B} c\t3\n", ["smiles", "name", "column_3"], [[A, "a b", "2"], [B, "c", "3"]]),
        ("C1CC open ring\n", ["smiles", "name"], [["C1CC", "open ring"]]),
        (f"{A_INCHI} ether\n", ["smiles", "name"], [[A_INCHI, "ether"]]),
        (f"{A},x\n{B},y\n", ["smiles", "name"], [[A, "x"], [B, "y"]]),
    ],
)
@pytest.mark.parametrize("name", ["in.smi", "in.txt"])
def test_lists(read, file, content, columns, rows, name):
    found = read(file(content, name))
    assert (found.columns, found.rows) == (columns, rows)


def test_a_smi_file_of_rubbish_has_rows_and_a_list_of_names_has_none(read, file):
    assert read(file("urea\nxylene\n", "in.smi")).structures == ["urea", "xylene"]
    with pytest.raises(InputError, match="names and CAS numbers"):
        read(file("urea\nxylene\n", "in.txt"))


def test_a_doubtful_first_row_is_kept_and_mentioned(read, file):
    found = read(file(f"foo,bar\nanisole,{A}\n"))
    assert found.structures == ["bar", A] and "no header" in found.table.remarks[0]


def test_ragged_rows_keep_every_cell(read, file):
    found = read(file(f"smiles,id\n{A}\n{B},b,extra\n{C},c\n{C},d\n"))
    assert found.rows[:2] == [[A, "", ""], [B, "b", "extra"]]
    assert [record.ragged for record in found.records] == [False, True, False, False]

    late = read(file("smiles,id\n" + f"{A},a\n" * HEAD_ROWS + f"{B},1,4-dioxane\n"))
    assert (late.rows[-1], late.structures[-1]) == ([B, "1,4-dioxane"], B)


def test_shifted_row_does_not_score_a_piece_of_a_name(read, file):
    found = read(file(f"name,smiles\nx,{A}\ny,{A}\nN,O,N-tris,{B}\n"))
    assert found.structures[2] == f"O N-tris {B}"


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ('"a, ""b""\r\nc"', 'a, "b"\r\nc'),
        ('5" vial', '5" vial'),
        ('"dry" solid', '"dry" solid'),
        ('"never closed', '"never closed'),
    ],
)
@pytest.mark.parametrize("later", ["plain", '"quoted, later"'])
def test_quotes_swallow_no_rows(read, file, cell, text, later):
    found = read(file(f"smiles,note\n{A},{cell}\n{B},x\n{C},{later}\n"))
    assert found.rows == [[A, text], [B, "x"], [C, later.strip('"')]]
    assert found.records[1].line == 3 + text.count("\n")


@pytest.mark.parametrize("between", ["", f"{B},x\n"])
def test_two_stray_quotes_are_refused(read, file, between):
    with pytest.raises(InputError, match="line 2: a quote"):
        read(file(f'smiles,note\n{A},"open\n{between}{C},5"\n'))


def test_a_tab_table_is_not_taken_for_a_list(read, file):
    found = read(file(f'id\tsmiles\tnote\n#1\tunknown\tx\n2\t{A}\t"see\n{B}\n"\n', "in.txt"))
    assert found.structures == ["unknown", A]


def test_molfile_in_a_cell(read, file, molblock):
    block = molblock(A)
    assert read(file(f'id,ctab\n1,"{block}"\n')).structures == [block]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_named_not_guessed(read, file, encoding):
    path = file(f"smiles\tname\n{A}\tÄther 5 µM\n".encode(encoding), "in.txt")
    with pytest.raises(InputError, match="--encoding"):
        read(path)
    assert read(path, encoding=encoding).rows == [[A, "Äther 5 µM"]]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no records"),
        ("\n \n", {}, "no records"),
        ("id,smiles\n,\n", {}, "no records"),
        ("name;cas\nurea;57-13-6\n", {}, "no column of SMILES"),
        (TABLE, {"encoding": "klingon"}, "Unknown --encoding"),
        (gzip.compress(TABLE.encode())[:-9], {}, "damaged"),
        (b"\xd0\xcf\x11\xe0 old", {}, "Save it as xlsx"),
    ],
)
def test_unusable_files(read, file, content, options, message):
    with pytest.raises(InputError, match=message):
        read(file(content), **options)


def test_missing_file_or_folder(read, tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            read(path)
