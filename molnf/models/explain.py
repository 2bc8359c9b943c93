"""Each atom's share of a prediction, by integrated gradients as the atoms are faded in together."""

from dataclasses import dataclass

import numpy as np
import torch
from rdkit import Chem

from molnf.chem.depict import contributions_svg
from molnf.chem.prepare import prepare
from molnf.chem.units import Floats
from molnf.errors import InputError
from molnf.models.model import Model
from molnf.models.runtime import one_thread

_STEPS = 32


@dataclass(frozen=True)
class Explanation:
    """`baseline + contributions.sum()` is the prediction. Hydrogens count with their atoms."""

    mol: Chem.Mol  # as scored, in the order of `contributions`
    contributions: Floats
    prediction: float
    label: str  # what is predicted
    note: str  # what was changed before scoring

    @property
    def baseline(self) -> float:
        return self.prediction - float(self.contributions.sum())

    @property
    def caption(self) -> str:
        total = (
            f"{self.label} {self.prediction:.2f} = baseline {self.baseline:.2f}, atoms {self.contributions.sum():+.2f}"
        )
        return f"{total} ({self.note})" if self.note else total

    def svg(self) -> str:
        return contributions_svg(self.mol, self.contributions, self.caption)

    def _repr_svg_(self) -> str:
        return self.svg()


def explain(model: Model, structure: str, endpoint: str | None = None) -> Explanation:
    card = model.card
    prepared = prepare([structure], card.structures, card.allowed_elements, keep=True)
    if not len(prepared.rows):
        raise InputError(f"{structure[:80]!r} cannot be scored: {prepared.notes[0]}.")
    graphs, members = prepared.graphs, model.ensemble.members
    with one_thread(), torch.inference_mode(False), torch.enable_grad():
        presence = ((torch.arange(_STEPS) + 0.5) / _STEPS)[:, None].repeat(1, len(graphs.atoms)).requires_grad_()
        copies = graphs[np.zeros(_STEPS, np.int64)]
        outputs = model.ensemble.from_embeddings([member.embed(copies, presence.reshape(-1, 1)) for member in members])
        centres = model.centres(outputs, copies.molar_masses(), endpoint)
        contributions = torch.autograd.grad(centres.sum(), presence)[0].mean(0).double().numpy()
    endpoint = card.endpoint(endpoint)
    label = card.unit or card.target
    if endpoint != card.default_endpoint:
        label = f"{endpoint} {label}"
    median = float(model.assess(graphs, endpoint)[0].median)
    return Explanation(prepared.parents[0].mol, contributions, median, label, prepared.notes[0])
