import gzip

import pytest
from rdkit import Chem

from molnf.chem.parse import is_structure, parse
from molnf.errors import InputError


def smiles(structures):
    return [Chem.MolToSmiles(parse(text)) if is_structure(text) else None for text in structures]


@pytest.fixture
def sdf(molblock):
    first = molblock("CCN", "amine") + ">  <ID>  (1)\n007\n\n$$$$\n"
    return first + molblock("CCCl", forceV3000=True) + "> <ID>\nNA\n\n> <Late>\n>100\ntwo lines\n\n$$$$\n"


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.removesuffix("\n").encode(),
        lambda text: text.removesuffix("$$$$\n").encode(),
        lambda text: text.replace("$$$$\n", "$$$$\n\n").encode(),
        lambda text: text.replace("$$$$\n\n", "$$$$\n").encode(),
        lambda text: text.replace("$$$$\n", "").encode(),
        lambda text: text.replace("NA\n\n", "NA\n").encode(),
    ],
)
@pytest.mark.parametrize("name", ["in.SDF", "-"])
def test_titles_and_late_fields(read, file, pipe, sdf, save, name):
    found = read(pipe(save(sdf)) if name == "-" else file(save(sdf), name))
    assert found.columns == ["name", "ID", "Late"]
    assert found.rows == [["amine", "007", ""], ["", "NA", ">100\ntwo lines"]]
    assert smiles(found.structures) == ["CCN", "CCCl"]


def test_damaged_records_keep_their_place(read, file, score, molblock, tmp_path):
    cut = molblock("CCCCCC", "cut")[:150] + "\n> <ID>\nkept\n\n"
    path = file("$$$$\n".join([cut, molblock("CCN"), molblock("", "void"), "junk\n", molblock("CCS")]), "in.sdf")
    found = read(path)
    assert smiles(found.structures) == [None, "CCN", None, None, "CCS"]
    assert found.rows[0] == ["cut", "kept"]
    assert found.records[1].line == cut.count("\n") + 2
    out = score(path, tmp_path / "out.sdf")
    assert [mol.GetNumAtoms() for mol in Chem.SDMolSupplier(str(out))] == [0, 3, 0, 0, 3]


def test_repeated_fields_and_one_called_name(read, file, molblock):
    found = read(file(molblock("CCN", "title") + "> <name>\nfield\n\n> <x>\n1\n\n> <x>\n2\n\n", "in.mol"))
    assert (found.columns, found.rows) == (["name", "name", "x", "x"], [["title", "field", "1", "2"]])


def test_a_field_can_be_the_structure(read, file, molblock):
    path = file(molblock("") + "> <SMILES>\nCCN\n\n$$$$\n", "in.sdf")
    assert read(path, smiles_column="smiles").structures == ["CCN"]


def test_empty(read, file):
    with pytest.raises(InputError, match="no records"):
        read(file("\n$$$$\n", "in.sdf"))


def test_drawings_and_fields_are_kept(read, file, score, sdf, tmp_path):
    path = file(sdf, "in.sdf")
    before, after = read(path), read(score(path, tmp_path / "out.sdf"))
    assert after.structures == before.structures
    assert after.columns == [*before.columns, "pred", "molnf_note"]
    assert [row[:3] for row in after.rows] == before.rows


def test_smiles_are_drawn_with_their_stereochemistry(file, score, tmp_path):
    given = ["C/C=C\\C[C@H](N)O", "C/C=C/C[C@@H](N)O", "CC=CCC(N)O"]
    text = "smiles,name,note\n" + "".join(f'{each},x,"a\n\n$$$$\n> <b>"\n' for each in [*given, "oops"])
    *mols, bad = Chem.SDMolSupplier(str(score(file(text), tmp_path / "out.sdf")))
    assert [Chem.MolToSmiles(mol) for mol in mols] == list(map(Chem.CanonSmiles, given))
    assert mols[0].GetConformer().GetPositions().any()
    assert (mols[0].GetProp("_Name"), mols[0].GetProp("pred")) == ("x", "-1.25")
    assert mols[0].GetProp("note").split() == ["a", "$$$$", ">", "<b>"]
    assert (bad.GetNumAtoms(), bad.GetProp("smiles")) == (0, "oops")
