"""What may be stripped from a salt or solvate, drawn neutral where a proton can make it so.

Each entry has a rank. Where everything in a structure is listed, the fragment of highest rank is the parent, so that
sodium benzoate is benzoic acid, and lysine acetate is lysine.
"""

from typing import NamedTuple

from rdkit import Chem

from molnf.chem.parse import flat_smiles

INORGANIC, SOLVENT, SALT_FORMER, ALSO_A_COMPOUND = range(4)

_LISTS = {
    INORGANIC: """
        water O; hydrogen peroxide OO; ammonium N; fluoride F; chloride Cl; bromide Br; iodide I; triiodide I[I-]I
        lithium [Li+]; sodium [Na+]; potassium [K+]; rubidium [Rb+]; caesium [Cs+]; magnesium [Mg+2]; calcium [Ca+2]
        strontium [Sr+2]; barium [Ba+2]; zinc [Zn+2]; aluminium [Al+3]
        lithium [Li]; sodium [Na]; potassium [K]; magnesium [Mg]; calcium [Ca]
        lithium [LiH]; sodium [NaH]; potassium [KH]; magnesium [MgH2]; calcium [CaH2]
        sulfate OS(=O)(=O)O; sulfite OS(=O)O; sulfamate NS(=O)(=O)O; thiosulfate OS(=O)(=S)O; fluorosulfate OS(=O)(=O)F
        nitrate O[N+](=O)[O-]; nitrite ON=O; phosphate OP(=O)(O)O; phosphite O[PH](=O)O; phosphite OP(O)O
        pyrophosphate OP(=O)(O)OP(=O)(O)O; perchlorate OCl(=O)(=O)=O; chlorate OCl(=O)=O; borate OB(O)O
        perchlorate [O-]Cl(=O)(=O)=O; chlorate [O-]Cl(=O)=O; hexafluoroantimonate F[Sb-](F)(F)(F)(F)F
        tetrafluoroborate F[B-](F)(F)F; hexafluorophosphate F[P-](F)(F)(F)(F)F
        carbonate OC(=O)O; cyanide C#N; thiocyanate SC#N; thiocyanate S=C=N; cyanate OC#N; cyanate O=C=N
        carbon dioxide O=C=O; carbon monoxide [C-]#[O+]
    """,
    SOLVENT: """
        methanol CO; ethanol CCO; propanol CCCO; isopropanol CC(C)O; butanol CCCCO; tert-butanol CC(C)(C)O
        ethylene glycol OCCO; propylene glycol CC(O)CO; glycerol OCC(O)CO; acetone CC(C)=O; butanone CCC(C)=O
        acetonitrile CC#N; DMSO CS(C)=O; DMF CN(C)C=O; dimethylacetamide CC(=O)N(C)C; NMP CN1CCCC1=O
        ethyl acetate CCOC(C)=O; isopropyl acetate CC(C)OC(C)=O; diethyl ether CCOCC; MTBE COC(C)(C)C
        THF C1CCOC1; dioxane C1COCCO1; dichloromethane ClCCl; chloroform ClC(Cl)Cl; benzene c1ccccc1
        toluene Cc1ccccc1; hexane CCCCCC; heptane CCCCCCC; cyclohexane C1CCCCC1
    """,
    SALT_FORMER: """
        formate OC=O; acetate CC(=O)O; trifluoroacetate OC(=O)C(F)(F)F; propionate CCC(=O)O; oxalate OC(=O)C(=O)O
        malonate OC(=O)CC(=O)O; succinate OC(=O)CCC(=O)O; maleate or fumarate OC(=O)C=CC(=O)O
        glutarate OC(=O)CCCC(=O)O; adipate OC(=O)CCCCC(=O)O; malate OC(=O)CC(O)C(=O)O
        tartrate OC(=O)C(O)C(O)C(=O)O; citrate OC(=O)CC(O)(CC(=O)O)C(=O)O; lactate CC(O)C(=O)O; glycolate OCC(=O)O
        gluconate OCC(O)C(O)C(O)C(O)C(=O)O; gluceptate OCC(O)C(O)C(O)C(O)C(O)C(=O)O
        mucate OC(=O)C(O)C(O)C(O)C(O)C(=O)O; glucuronate OC1OC(C(=O)O)C(O)C(O)C1O
        lactobionate OCC(O)C(OC1OC(CO)C(O)C(O)C1O)C(O)C(O)C(=O)O
        mesylate CS(=O)(=O)O; esylate CCS(=O)(=O)O; edisylate OS(=O)(=O)CCS(=O)(=O)O; isethionate OCCS(=O)(=O)O
        triflate OS(=O)(=O)C(F)(F)F; triflimide FC(F)(F)S(=O)(=O)NS(=O)(=O)C(F)(F)F
        besylate OS(=O)(=O)c1ccccc1; tosylate Cc1ccc(cc1)S(=O)(=O)O; closylate Clc1ccc(cc1)S(=O)(=O)O
        napsylate OS(=O)(=O)c1ccc2ccccc2c1; napadisylate OS(=O)(=O)c1cccc2c1cccc2S(=O)(=O)O
        camsylate CC1(C)C2CCC1(CS(=O)(=O)O)C(=O)C2; methyl sulfate COS(=O)(=O)O; ethyl sulfate CCOS(=O)(=O)O
        pamoate OC(=O)c1cc2ccccc2c(Cc2c(O)c(cc3ccccc23)C(=O)O)c1O; xinafoate OC(=O)c1ccc2ccccc2c1O
        picrate Oc1c(cc(cc1[N+](=O)[O-])[N+](=O)[O-])[N+](=O)[O-]
        tetraphenylborate c1ccccc1[B-](c1ccccc1)(c1ccccc1)c1ccccc1
        meglumine CNCC(O)C(O)C(O)C(O)CO; tromethamine NC(CO)(CO)CO; choline C[N+](C)(C)CCO; ethanolamine NCCO
        diethanolamine OCCNCCO; triethanolamine OCCN(CCO)CCO; epolamine OCCN1CCCC1; ethylenediamine NCCN
        methylamine CN; dimethylamine CNC; trimethylamine CN(C)C; diethylamine CCNCC; triethylamine CCN(CC)CC
        isopropylamine CC(C)N; tert-butylamine CC(C)(C)N; diisopropylethylamine CCN(C(C)C)C(C)C
        cyclohexylamine NC1CCCCC1; dicyclohexylamine C1CCCCC1NC1CCCCC1; benzathine c1ccccc1CNCCNCc1ccccc1
        ethylamine CCN; propylamine CCCN; butylamine CCCCN; diisopropylamine CC(C)NC(C)C; deanol CN(C)CCO
        aminomethylpropanol CC(C)(N)CO; mesitylenesulfonate Cc1cc(C)c(c(C)c1)S(=O)(=O)O
        glucuronate O=CC(O)C(O)C(O)C(O)C(=O)O; docusate CCCCC(CC)COC(=O)CC(C(=O)OCC(CC)CCCC)S(=O)(=O)O
        pyridine c1ccncc1; tetramethylammonium C[N+](C)(C)C; tetraethylammonium CC[N+](CC)(CC)CC
        tetrabutylammonium CCCC[N+](CCCC)(CCCC)CCCC
    """,
    ALSO_A_COMPOUND: """
        benzoate OC(=O)c1ccccc1; salicylate OC(=O)c1ccccc1O; gentisate OC(=O)c1cc(O)ccc1O
        mandelate OC(=O)C(O)c1ccccc1; hippurate OC(=O)CNC(=O)c1ccccc1; orotate OC(=O)c1cc(=O)[nH]c(=O)[nH]1
        ascorbate OCC(O)C1OC(=O)C(O)=C1O; saccharinate O=C1NS(=O)(=O)c2ccccc12; cyclamate OS(=O)(=O)NC1CCCCC1
        teoclate Cn1c(=O)n(C)c2nc(Cl)[nH]c2c1=O; teoclate Cn1c(=O)n(C)c2[nH]c(Cl)nc2c1=O
        palmitate CCCCCCCCCCCCCCCC(=O)O; stearate CCCCCCCCCCCCCCCCCC(=O)O; oleate CCCCCCCCC=CCCCCCCCC(=O)O
        lauryl sulfate CCCCCCCCCCCCOS(=O)(=O)O; aspartate NC(CC(=O)O)C(=O)O; glutamate NC(CCC(=O)O)C(=O)O
        pidolate OC(=O)C1CCC(=O)N1; lysine NCCCCC(N)C(=O)O; arginine NC(CCCNC(N)=N)C(=O)O
        arginine NC(CCCN=C(N)N)C(=O)O; piperazine C1CNCCN1; morpholine C1COCCN1; piperidine C1CCNCC1
    """,
}


class Listed(NamedTuple):
    name: str
    rank: int


LISTED = {
    flat_smiles(Chem.MolFromSmiles(smiles)): Listed(name, rank)
    for rank, text in _LISTS.items()
    for line in text.strip().splitlines()
    for name, smiles in (entry.strip().rsplit(" ", 1) for entry in line.split(";"))
}


def size_of(mol: Chem.Mol) -> tuple[int, int]:
    return mol.GetNumAtoms(), mol.GetNumBonds()


LISTED_SIZES = {size_of(Chem.MolFromSmiles(smiles, sanitize=False)) for smiles in LISTED}
