"""`molnf explain`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from molnf.cli import options as o
from molnf.errors import InputError


def explain(
    smiles: Annotated[str, Option(metavar="S", help="The structure.")],
    output: Annotated[Path | None, Option("--output", "-o", metavar="OUT.svg", help="Also draw it.")] = None,
    model: o.ModelPath = None,
    endpoint: o.Endpoint = None,
) -> None:
    """Show which atoms raise and lower a prediction."""
    o.check_output(output, model)
    if output is not None and output.suffix.lower() != ".svg":
        raise InputError(f"The drawing is an SVG. End the name {output.name!r} in .svg.")

    from molnf.files import atomic_path
    from molnf.models.explain import explain as attribute
    from molnf.models.model import loaded
    from molnf.models.storage import ModelFile

    explanation = attribute(loaded(ModelFile.read(model)), smiles, endpoint)
    if output is not None:
        with atomic_path(output) as draft:
            draft.write_text(explanation.svg(), encoding="utf-8")
    print("atom,element,contribution")
    for atom, contribution in zip(explanation.mol.GetAtoms(), explanation.contributions, strict=True):
        print(f"{atom.GetIdx() + 1},{atom.GetSymbol()},{contribution:.3f}")
    o.say(explanation.caption)
