"""Where the time goes, stage by stage, on one core."""

import torch

from benchmarks.harness import best_time
from molnf.chem.prepare import prepare
from molnf.models.model import loaded
from molnf.models.runtime import one_thread
from molnf.models.storage import ModelFile
from molnf.scoring.chunk import as_cells, score_chunk
from molnf.scoring.request import Request
from molnf.studies.sources import fetch


def stages() -> dict[str, float]:
    smiles, file = fetch("druglike.smi").read_text().split()[7::86][:1000], ModelFile.read()
    model, request, prepared = loaded(file, "cpu"), Request.of(file.card), prepare(smiles)
    ordinary = [text for text, note in zip(smiles, prepared.notes, strict=True) if not note]
    scores, graphs = score_chunk(file, request, smiles), prepared.graphs
    with one_thread(), torch.inference_mode():
        draws = model.ensemble(graphs).draws(0, model.novelty[0](graphs))
        work = {
            "parse and featurise": lambda: prepare(smiles, "as-drawn"),
            "parse, standardise and featurise": lambda: prepare(smiles),
            "network, with 50 draws": lambda: model.ensemble(graphs),
            "novelty": lambda: model.novelty[0](graphs),
            "flow and quantiles": lambda: model.heads[0](draws).icdf(request.probabilities),
            "format numbers": lambda: as_cells(scores),
            "whole chunk": lambda: score_chunk(file, request, smiles),
        }
        found = {name: round(1e6 * best_time(each) / len(smiles), 1) for name, each in work.items()}
    added = best_time(lambda: prepare(ordinary)) / best_time(lambda: prepare(ordinary, "as-drawn")) - 1
    return found | {"share that standardising adds for ordinary molecules": round(added, 2)}


if __name__ == "__main__":
    for name, figure in stages().items():
        print(f"{figure:8}  {name}")
