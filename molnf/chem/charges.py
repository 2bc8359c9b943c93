"""One way to draw charges: none that a proton can remove, and one resonance form of the rest."""

from rdkit import Chem
from rdkit.Chem.MolStandardize import rdMolStandardize

_UNUSUAL_ION = Chem.MolFromSmarts("[!+0;!N&!O,!+&!-,N&!X4,O&!X1]")  # a quick test, which ammonium and oxide ions fail
_SEPARATED = Chem.MolFromSmarts("[$([#15,#16,#33,#34,#6;+,+2]),$([N+]#N),$([N+]=[#6]),$([n+][!O])]")
_RESONANCE_FORMS = rdMolStandardize.NormalizerFromData(
    "\n".join(
        f"rule\t{rule}"
        for rule in (
            "[#15,#16,#33,#34;+2:1]-[O-:2]>>[*+1:1]=[O+0:2]",
            "[#15,#16,#33,#34,C;+1:1]-[O,S,N,C;-1:2]>>[*+0:1]=[*+0:2]",
            "[N,C;-1:1]-[N+:2]#[N:3]>>[*+0:1]=[N+:2]=[N-:3]",
            "[O-:1]-[C:2]=[N+;!$(N[O-]):3]>>[O+0:1]=[C:2]-[N+0:3]",
            # Put a shared positive charge on the nitrogen that can lose a proton.
            "[N+0;!H0:1]-[C:2]=[N+;H0;!$(N[O-]):3]>>[N+:1]=[C:2]-[N+0:3]",
            "[n+0;H1:1]:[c:2]:[n+;H0;!$(n[O-]):3]>>[nH+:1]:[c:2]:[n+0:3]",
            "[n+0;H1:1]:[n+;H0;!$(n[O-]):2]>>[nH+:1]:[n+0:2]",
            "[N+0;!H0:1]-[C+:2]>>[N+:1]=[C+0:2]",
        )
    ),
    rdMolStandardize.CleanupParameters(),
)
# Nitro groups, N-oxides and azides hold their charges in pairs.
_UNPAIRED = Chem.MolFromSmarts("[$([+,+2,+3;!H0]),$([-,-2,-3;!$(*~[+])]),$([+;!$(*~[-])]),$([-]~[+]~[-])]")
_CHARGED = Chem.MolFromSmarts("[!+0]")
_RING_ION = Chem.MolFromSmarts("[R;-,-2,+&!#7]")
_UNCHARGER = rdMolStandardize.Uncharger(canonicalOrder=False, force=True)
_STRONGEST_ACID_FIRST = [Chem.MolFromSmarts(f"[OH;+0]{core}=O") for core in "SPC"]
_SHARED_CATION = Chem.MolFromSmarts("[n+;X3;R1;r5;!$(n[O-])]:[c;!$(c=*)]:[n+0;X3;R1;r5;H0]")


def neutralise(mol: Chem.Mol) -> tuple[Chem.Mol, bool]:
    """The molecule with its charges in standard form, and whether protons were added or removed."""
    unusual = mol.HasSubstructMatch(_UNUSUAL_ION)
    if unusual and mol.HasSubstructMatch(_SEPARATED):
        mol = _RESONANCE_FORMS.normalize(mol)
        Chem.SanitizeMol(mol)
    if not mol.HasSubstructMatch(_UNPAIRED):
        return mol, False
    if ring_ion := unusual and mol.HasSubstructMatch(_RING_ION):  # a proton may change the ring's aromaticity
        mol = Chem.Mol(mol)
        Chem.Kekulize(mol, clearAromaticFlags=True)
    neutral = _UNCHARGER.uncharge(mol)
    if ring_ion:
        Chem.SanitizeMol(neutral)
    neutral.UpdatePropertyCache()
    if Chem.GetFormalCharge(neutral) > 0:
        _balance_permanent_cations(neutral)
    return neutral, len(neutral.GetSubstructMatches(_CHARGED)) != len(mol.GetSubstructMatches(_CHARGED))


def _balance_permanent_cations(mol: Chem.Mol) -> None:
    """Make an inner salt where there is an acid, so that betaine and its hydrochloride have one parent."""
    ranks = list(Chem.CanonicalRankAtoms(_without_charges(mol), includeChirality=False, includeAtomMaps=False))
    for charged, _, other in mol.GetSubstructMatches(_SHARED_CATION):
        if ranks[other] < ranks[charged] and _charges(mol, charged, other) == [1, 0]:
            for number, charge in ((charged, 0), (other, 1)):
                mol.GetAtomWithIdx(number).SetFormalCharge(charge)
                mol.GetAtomWithIdx(number).SetNoImplicit(True)
    for acid in _STRONGEST_ACID_FIRST:
        oxygens = sorted({match[0] for match in mol.GetSubstructMatches(acid)}, key=ranks.__getitem__)
        for oxygen in map(mol.GetAtomWithIdx, oxygens[: Chem.GetFormalCharge(mol)]):
            oxygen.SetFormalCharge(-1)
            oxygen.SetNumExplicitHs(0)
    Chem.SanitizeMol(mol)


def _charges(mol: Chem.Mol, *numbers: int) -> list[int]:
    return [mol.GetAtomWithIdx(number).GetFormalCharge() for number in numbers]


def _without_charges(mol: Chem.Mol) -> Chem.Mol:
    bare = Chem.Mol(mol)
    for atom in bare.GetAtoms():
        atom.SetFormalCharge(0)
    return bare
