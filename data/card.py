"""The words on the shipped model's card."""

from collections import Counter

import numpy as np

from data.heads import HeldOut
from data.measurements import TrainingTable
from molnf.chem.graph import Graphs
from molnf.models.card import Card, Endpoint
from molnf.uq.head import Head

_MEANINGS = {
    "water": "In pure, unbuffered water near 25 °C, as handbooks report it",
    "intrinsic": "Of the un-ionised species alone",
    "buffer": "In a drug-discovery assay near pH 7",
}
_DATA = [
    "water: Ulrich et al. 2025 (MIT); AqSolDB, Sorkun, Khetan and Er 2019 (CC0); AqSolDBc and OCHEM, as curated by "
    "Llompart et al. 2024 (Etalab 2.0).",
    "intrinsic: Lovrić et al. 2021 (MIT), with the water values of compounds that do not ionise.",
    "buffer: ChEMBL (CC BY-SA 3.0), as curated by Meng et al. 2022; AstraZeneca, Wenlock and Tomkinson.",
    "Structures only: ZINC, through Jin, Barzilay and Jaakkola 2020; the NCI HIV screen; Meng et al.'s kinetic set.",
]
_LIMITS = [
    "The number is for the neutral parent. A salt can be a thousand times more soluble, and none was trained on.",
    "Stereoisomers, cis and trans included, get the same number. Crystal form, pH and temperature are not inputs.",
    "Very insoluble compounds, below about logS -7, are predicted too soluble.",
    "Above logS 0 a value means little more than 'freely soluble'.",
    "Assays differ by laboratory, and most have a ceiling. Adapt to yours with `molnf calibrate`.",
]
_FEWEST_COMPOUNDS_OF_AN_ELEMENT = 5


def make_card(table: TrainingTable, graphs: Graphs, heads: dict[str, Head], errors: dict[str, HeldOut]) -> Card:
    compounds_with = Counter(
        np.unique(np.column_stack([graphs.owners, graphs.field("element")]), axis=0)[:, 1].tolist()
    )
    endpoints = {
        name: Endpoint(_MEANINGS[name], len(table.measured(name)), head.config["rows"], errors[name].scores(head))
        for name, head in heads.items()
    }
    return Card(
        target="aqueous solubility",
        unit="logS",
        structures="parent",
        elements=sorted(
            element for element, count in compounds_with.items() if count >= _FEWEST_COMPOUNDS_OF_AN_ELEMENT
        ),
        recipe="default",
        endpoints=endpoints,
        data=_DATA,
        limits=_LIMITS,
    )
