import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem

from molnf.chem.parse import Refusal, flat_smiles
from molnf.chem.prepare import prepare, smiles_of, standardise

ATENOLOL = "CC(C)NCC(O)COc1ccc(CC(N)=O)cc1"
INDOLE_ACID = "OC(=O)Cc1c[nH]c2ccccc12"
AMINE = "CN(C)CCc1ccco1"

CHANGED = [
    (f"{ATENOLOL}.Br", ATENOLOL, "bromide"),
    ("[I-].C[NH+](C)CCc1ccco1", AMINE, "neutralised"),
    ("[K+].[O-]C(=O)Cc1c[nH]c2ccccc12", INDOLE_ACID, "potassium"),
    ("[Li]OC(=O)Cc1c[nH]c2ccccc12", INDOLE_ACID, "lithium"),
    ("O=C(Cc1c[nH]c2ccccc12)O[Mg]OC(=O)Cc1c[nH]c2ccccc12", INDOLE_ACID, "magnesium"),
    (f"O.O.{AMINE}.{AMINE}.OS(=O)(=O)O", AMINE, "sulfate, water"),
    (f"{AMINE}.OS(=O)(=O)c1ccc2ccccc2c1", AMINE, "napsylate"),
    (f"{AMINE}.OC(=O)/C=C\\C(=O)O", AMINE, "maleate"),
    (f"{AMINE}.OC(=O)[C@H](O)[C@@H](O)C(=O)O.CCO", AMINE, "ethanol, tartrate"),
    ("C[NH+](C)CCc1ccco1.[O-]Cl(=O)(=O)=O", AMINE, "perchlorate"),
    ("[K+].[O-]C(=O)c1ccccc1O", "OC(=O)c1ccccc1O", "potassium"),
    ("NCCCCC(N)C(=O)O.CC(=O)O", "NCCCCC(N)C(=O)O", "acetate"),
    ("CC([NH3+])C(=O)[O-]", "CC(N)C(=O)O", "neutralised"),
    ("C[N+](C)(C)CC(=O)O.[Cl-]", "C[N+](C)(C)CC(=O)[O-]", "chloride"),
    ("CCCC[n+]1ccccc1.F[P-](F)(F)(F)(F)F", "CCCC[n+]1ccccc1", "as an ion"),
    ("[2H]C([2H])([2H])[14C](=O)c1ccccc1", "CC(=O)c1ccccc1", "isotope"),
    ("Oc1ccncc1", "O=c1cc[nH]cc1", "tautomer"),
    ("Oc1ccnc(O)n1", "O=c1cc[nH]c(=O)[nH]1", "tautomer"),
    ("CCC(O)=NC", "CCC(=O)NC", "tautomer"),
    ("CC(O)=CC(C)=O", "CC(=O)CC(C)=O", "tautomer"),
    ("N=c1cccc[nH]1", "Nc1ccccn1", "tautomer"),
    ("Sc1nc2ccccc2s1", "S=c1[nH]c2ccccc2s1", "tautomer"),
    ("c1ccc2n[nH]cc2c1", "c1ccc2[nH]ncc2c1", "tautomer"),
]
ALIKE = [
    ["CCc1c[nH]cn1", "CCc1cnc[nH]1"],
    ["Clc1ccc2[nH]cnc2c1", "Clc1ccc2nc[nH]c2c1"],
    ["CCc1nn[nH]n1", "CCc1nnn[nH]1"],
    ["Cc1nc[nH]n1", "Cc1ncn[nH]1", "Cc1nnc[nH]1"],
    ["Nc1nc(O)c2nc[nH]c2n1", "Nc1nc(=O)c2[nH]cnc2[nH]1", "N=c1[nH]c(=O)c2nc[nH]c2[nH]1"],
    ["CCNC(N)=N", "CCN=C(N)N"],
    ["Cc1cc(O)n(C)n1", "Cc1cc(=O)n(C)[nH]1", "CC1=NN(C)C(=O)C1"],
    ["CC[S+]([O-])c1ccccc1", "CCS(=O)c1ccccc1"],
    ["CCN(=O)=O", "CC[N+](=O)[O-]"],
    ["CCN=[N+]=[N-]", "CC[N-][N+]#N"],
    ["CC[n+]1ccn(C)c1", "CCn1cc[n+](C)c1"],
    ["[CH3:1][CH2:2][OH:3]", "[H]OC([H])([H])C", "InChI=1S/C2H6O/c1-2-3/h3H,2H2,1H3", "\u00a0CCO\u200b ", "CCO |$;;$|"],
]
REFUSED = [
    ("", "invalid", "no structure"),
    ("CCC N", "invalid", "space"),
    ("CCC\u041d", "invalid", "U+041D"),
    ("64-17-5", "invalid", "CAS"),
    ("LFQSCWFLJHTTHZ-UHFFFAOYSA-N", "invalid", "InChIKey"),
    ("CC(C", "invalid", "bracket"),
    ("CCO>>CC=O", "invalid", "reaction"),
    ("FC(F)(F)(F)F", "invalid", "too many bonds to C"),
    ("c1cncn1", "invalid", "aromatic"),
    ("InChI=1S/C2H6O/c1-2", "invalid", "InChI"),
    (f"{ATENOLOL}.{AMINE}", "unsupported", "mixture"),
    ("*OCC*", "unsupported", "dummy"),
    ("CCOCCO |Sg:n:1,2,3::ht|", "unsupported", "polymer"),
    ("CC~CO", "unsupported", "query"),
    ("[K+].[Br-]", "unsupported", "inorganic"),
    ("[Ca+2].[O-]C([O-])=O", "unsupported", "inorganic"),
    ("[Ar]", "unsupported", "inorganic"),
    ("OS(=O)(=O)O", "unsupported", "inorganic"),
    ("CCCC[Sn](CCCC)(CCCC)Cl", "unsupported", "Sn"),
    ("[Cu+2].CC(=O)[O-].CC(=O)[O-]", "unsupported", "Cu"),
    ("[Li+].[CH2-]CCC", "unsupported", "organometallic"),
    ("CCCC[CH]C", "unsupported", "radical"),
    ("C" * 201, "unsupported", "too large"),
    ("C" * 30_000, "unsupported", "too large"),
    ("C" * 200_000, "unsupported", "too large"),
]
SCORABLE = [row[0] for row in CHANGED] + [form for forms in ALIKE[:-1] for form in forms]


def parent(text):
    return flat_smiles(standardise(text).mol)


@pytest.mark.parametrize(("drawn", "expected", "word"), CHANGED)
def test_the_parent_is_found_and_the_change_noted(drawn, expected, word):
    prepared = prepare([drawn])
    assert prepared.changed_smiles == [Chem.CanonSmiles(expected)]
    assert word in prepared.notes[0]


@pytest.mark.parametrize("forms", ALIKE)
def test_forms_of_one_compound_have_one_parent(forms):
    assert len({parent(form) for form in forms}) == 1


@pytest.mark.parametrize(("text", "status", "word"), REFUSED, ids=lambda value: value[:20])
def test_a_refusal_gives_its_reason_and_keeps_its_row(text, status, word):
    prepared = prepare(["CCO", text, "CCN"])
    assert prepared.status == ["ok", status, "ok"]
    assert word in prepared.notes[1]
    assert prepared.rows.tolist() == [0, 2]


@pytest.mark.parametrize(
    "smiles",
    ["C", "CO", "OC(=O)C(O)C(O)C(=O)O", "Oc1cccnc1", "Oc1cccc2cccnc12", "c1ccc2[nH]cnc2c1", "OCC(O)C1OC(=O)C(O)=C1O"],
)
def test_an_ordinary_molecule_is_left_alone(smiles):
    prepared = prepare([smiles])
    assert (prepared.status, prepared.notes, prepared.changed_smiles) == (["ok"], [""], [""])


def test_stereocentres_survive():
    assert prepare(["Cl.C[C@H](N)c1cccc(O)n1"]).changed_smiles == [Chem.CanonSmiles("C[C@H](N)c1cccc(=O)[nH]1")]


def test_a_hydrate_is_no_salt():
    assert [standardise(f"{AMINE}.{other}").is_salt for other in ("O", "CO", "Cl")] == [False, False, True]


def test_an_unseen_element_is_unsupported():
    prepared = prepare(["CC[Se]CC", "CCO"], elements=[6, 8])
    assert prepared.status == ["unsupported", "ok"]
    assert "Se" in prepared.notes[0]
    assert prepared.graphs.sizes.tolist() == [3]


def test_as_drawn_scores_whatever_parses():
    assert prepare(["[Na+].[Cl-]", "[He]", "N->[Pt](Cl)Cl", "CC("], "as-drawn").status == ["ok", "ok", "ok", "invalid"]


@settings(max_examples=300)
@given(st.sampled_from(SCORABLE), st.integers(1, 10**6), st.booleans(), st.booleans())
def test_any_respelling_gives_the_same_parent(smiles, seed, kekule, brackets):
    mol = Chem.MolFromSmiles(smiles)
    (respelt,) = Chem.MolToRandomSmilesVect(mol, 1, seed, kekuleSmiles=kekule, allHsExplicit=brackets)
    assert parent(respelt) == parent(smiles)


@settings(max_examples=300)
@given(
    st.sampled_from(
        ["c1c({})nc({})[nH]1", "c1nc({})cc({})n1", "c1c({})c2nc({})[nH]c2nc1", "N=C({})N{}", "c1c({})n[nH]c1{}"]
    ),
    st.lists(st.sampled_from(["O", "N", "S", "C", "NC", "C(=O)[O-]", "C[NH3+]", "c3ccncc3"]), min_size=2, max_size=2),
)
def test_standardising_twice_changes_nothing(core, groups):
    once = standardise(core.format(*groups)).mol
    twice = standardise(smiles_of(once))
    assert (smiles_of(twice.mol), twice.notes) == (smiles_of(once), ())


@settings(max_examples=500)
@given(
    st.text(max_size=30) | st.lists(st.sampled_from([*"CNOScno()=#12.*", "[N+]", "[O-]", "[nH]", "[Na]"])).map("".join)
)
def test_any_text_gives_a_molecule_or_a_reason(text):
    try:
        assert standardise(text).mol.GetNumAtoms() > 0
    except Refusal as refusal:
        assert str(refusal)
        assert prepare([text]).status == [refusal.status]
