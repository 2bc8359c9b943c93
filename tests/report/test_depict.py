import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from rdkit import Chem

from molnf.chem.depict import contributions_svg, structure_svg
from molnf.chem.parse import parse


def elements(svg, tag):
    return list(ElementTree.fromstring(svg).iterfind(f".//{{*}}{tag}"))


def letters(svg):
    return "".join(text.text for text in elements(svg, "text"))


def test_each_atom_gets_its_number_and_colour():
    mol = parse("CCO")
    svg = contributions_svg(mol, [-0.5, -0.0001, 0.25], "a <caption> & more\x00")
    discs = elements(svg, "circle")
    assert [disc[0].text for disc in discs] == ["atom 1, C: -0.50", "atom 2, C: +0.00", "atom 3, O: +0.25"]
    blueness = [blue - red for red, _, blue in (bytes.fromhex(disc.get("fill")[1:]) for disc in discs)]
    assert blueness[0] < -100 and blueness[1] == 0 and blueness[2] > 50
    assert sum(path.get("class") == "note" for path in elements(svg, "path")) == 3 * len("-0.50")
    assert letters(svg).endswith("a <caption> & more")
    assert not mol.GetNumConformers() and not mol.GetAtomWithIdx(0).HasProp("atomNote")


@pytest.mark.parametrize(("value", "shown"), [(0, "+0.00"), (0.00123, "+0.0012"), (-4321.4, "-4321")])
def test_decimals_follow_the_scale(value, shown):
    assert elements(contributions_svg(parse("C"), [value], ""), "title")[0].text.endswith(shown)


def test_one_contribution_for_each_atom():
    with pytest.raises(ValueError, match="3 atoms"):
        contributions_svg(parse("CCO"), np.zeros(2), "")


def test_a_structure_is_small_and_keeps_its_labels_and_wedges():
    svg = structure_svg(parse("C[C@H]([NH3+])C(=O)[O-].C[C@@H]([NH3+])C(=O)Cl"))
    assert sorted(letters(svg)) == sorted("NH3+OO-NH3+OCl")
    assert all(path.get("d") for path in elements(svg, "path"))
    assert len(svg) < 2000 and "\n" not in svg


def test_cis_and_trans_differ():
    assert structure_svg(parse("C/C=C/C")) != structure_svg(parse(r"C/C=C\C"))


def test_a_wavy_bond_stays_on_the_canvas():
    mol = parse("CC(N)C(=O)O")
    mol.GetBondWithIdx(1).SetBondDir(Chem.BondDir.UNKNOWN)
    path = elements(structure_svg(mol), "path")[0].get("d")
    assert "C" in path and max(map(int, re.findall(r"\d+", path))) <= 440


@pytest.mark.parametrize("extension", ["$;;<b>$", "atomProp:0.atomNote.<b>", "SgD:0:name:<b>::::"])
def test_a_file_cannot_write_on_the_drawing(extension):
    assert structure_svg(parse(f"CCO |{extension}|")) == structure_svg(parse("CCO"))


def test_import_is_light():
    heavy = "{'torch', 'matplotlib', 'rdkit.Chem.Draw'}"
    subprocess.run(
        [sys.executable, "-c", f"import sys, molnf.chem.depict; assert not {heavy} & {{*sys.modules}}"], check=True
    )
