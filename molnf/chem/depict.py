"""Structures as SVG: small drawings for a page of many, and one molecule with each atom's contribution."""

import math
import re
import textwrap
from collections import defaultdict
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from rdkit import Chem, rdBase

_SVG = '<svg xmlns="http://www.w3.org/2000/svg" font-family="Arial, Helvetica, sans-serif"'
# Orange against blue survives every common colour blindness, and black labels stay legible on both.
_LOWERS, _NEUTRAL, _RAISES = (240, 150, 50), (247, 247, 247), (90, 160, 220)
_INKS = {"N": "#1a40bf", "O": "#c11", "F": "#088", "S": "#970", "Cl": "#081", "Br": "#841"}
_THUMBNAIL = (440, 240)  # twice the size shown, so that whole-number coordinates are fine enough

_PATH = re.compile(r"<path [^>]*?d='([^']*)'([^>]*)>")
_LETTER = re.compile(r"<text x='([^']*)' y='([^']*)' class='atom-(\d+)' style='font-size:([\d.]+)px[^>]*>([^<]*)<")
_FRACTION = re.compile(r"\.\d+")


def structure_svg(mol: Chem.Mol) -> str:
    """A drawing that scales to its container: RDKit's own, rewritten in far less text."""
    canvas = _canvas(*_THUMBNAIL, outlines=False)
    options = canvas.drawOptions()
    options.fixedBondLength, options.baseFontSize, options.minFontSize, options.padding = 48, 0.85, 8, 0.05
    canvas.DrawMolecule(_laid_out(mol))
    canvas.FinishDrawing()
    verbose = canvas.GetDrawingText()

    paths, letters = _PATH.findall(verbose), defaultdict(list)
    lines = [path for path, style in paths if "fill:none" in style]
    wedges = [path for path, style in paths if "fill:none" not in style]
    for x, y, atom, size, letter in _LETTER.findall(verbose):
        colour = _INKS.get(mol.GetAtomWithIdx(int(atom)).GetSymbol(), "#222")
        letters[size, colour].append(f'<text x="{float(x):.0f}" y="{float(y):.0f}">{letter}</text>')
    labels = (f'<g font-size="{size}" fill="{fill}">{"".join(texts)}</g>' for (size, fill), texts in letters.items())
    return (
        f'{_SVG} viewBox="0 0 {_THUMBNAIL[0]} {_THUMBNAIL[1]}">'
        f'<g stroke="#222" stroke-width="2.2" stroke-linecap="round" stroke-linejoin="round">'
        f'<path fill="none" d="{_merged(lines)}"/><path fill="#222" d="{_merged(wedges)}"/></g>{"".join(labels)}</svg>'
    )


def contributions_svg(mol: Chem.Mol, contributions: ArrayLike, caption: str) -> str:
    """The structure with a number and a coloured disc on each atom, above a colour scale and the caption."""
    values = np.asarray(contributions, dtype=float)
    if values.shape != (mol.GetNumAtoms(),):
        raise ValueError(f"{mol.GetNumAtoms()} atoms need as many contributions, not shape {values.shape}.")
    limit = float(np.abs(values).max()) or 1.0
    decimals = max(0, 2 - math.floor(math.log10(limit))) if limit >= 1 else 1 - math.floor(math.log10(limit))
    numbers = [f"{value:+z.{decimals}f}" for value in values]
    drawing, centres, width, height = _annotated(mol, numbers)
    discs = "".join(
        f'<circle cx="{x:.1f}" cy="{y:.1f}" r="17" fill="{_colour(value / limit)}">'
        f"<title>atom {atom.GetIdx() + 1}, {atom.GetSymbol()}: {number}</title></circle>"
        for atom, (x, y), value, number in zip(mol.GetAtoms(), centres, values, numbers, strict=True)
    )

    page = max(width + 24, 520)
    lines = textwrap.wrap("".join(letter if letter.isprintable() else " " for letter in caption), page // 8)
    words = "".join(f'<text y="{88 + 20 * row}" font-size="14">{escape(line)}</text>' for row, line in enumerate(lines))
    bottom = height + 96 + 20 * len(lines)
    return (
        f'{_SVG} width="{page}" height="{bottom}" viewBox="0 0 {page} {bottom}" role="img">'
        f'<rect width="100%" height="100%" fill="#fff"/>'
        f'<g transform="translate({(page - width) / 2} 8)">{discs}{drawing}</g>'
        f'<g transform="translate({page / 2} {height + 8})" text-anchor="middle" font-size="12" fill="#222">'
        f"{_legend(limit, decimals)}{words}</g></svg>"
    )


def _annotated(mol: Chem.Mol, notes: list[str]) -> tuple[str, list[tuple[float, float]], int, int]:
    """The elements of a drawing with a note beside each atom, the atoms' positions, and its width and height."""
    mol = _laid_out(mol)
    for atom, note in zip(mol.GetAtoms(), notes, strict=True):
        atom.SetProp("atomNote", note)
    canvas = _canvas(-1, -1, outlines=True)  # grows with the molecule, so that the numbers never shrink
    options = canvas.drawOptions()
    options.scalingFactor, options.fixedFontSize, options.annotationFontScale = 40, 18, 0.7
    options.additionalAtomLabelPadding, options.padding = 0.1, 0.08
    canvas.DrawMolecule(mol)
    canvas.FinishDrawing()
    elements = canvas.GetDrawingText().partition("<!-- END OF HEADER -->")[2].rpartition("</svg>")[0]
    points = map(canvas.GetDrawCoords, range(mol.GetNumAtoms()))
    return elements, [(point.x, point.y) for point in points], canvas.Width(), canvas.Height()


def _legend(limit: float, decimals: int) -> str:
    steps = "".join(
        f'<rect x="{12 * step - 6}" y="14" width="12.5" height="12" fill="{_colour(step / 10)}"/>'
        for step in range(-10, 11)
    )
    return (
        f'{steps}<text x="-134" y="24" text-anchor="end">lowers</text>'
        f'<text x="134" y="24" text-anchor="start">raises</text>'
        f'<text x="-120" y="41">{-limit:+.{decimals}f}</text><text y="41">0</text>'
        f'<text x="120" y="41">{limit:+.{decimals}f}</text>'
        f'<text y="59" fill="#555">Each atom with its hydrogens, in the units of the prediction</text>'
    )


def _colour(share: float) -> str:
    """From -1 to 1."""
    end = np.array(_RAISES if share > 0 else _LOWERS)
    return "#" + bytes(np.rint(_NEUTRAL + abs(share) * (end - _NEUTRAL)).astype(np.uint8)).hex()


def _merged(paths: list[str]) -> str:
    return _FRACTION.sub("", "".join(paths)).replace("\n", " ").replace("M ", "M").replace(" L ", "L")


def _canvas(width: int, height: int, *, outlines: bool) -> Any:
    """With `outlines`, letters are shapes, which look the same without the font but take more room."""
    from rdkit.Chem.Draw import rdMolDraw2D  # needs X11 libraries that scoring can do without

    canvas = rdMolDraw2D.MolDraw2DSVG(width, height, -1, -1, not outlines)
    options = canvas.drawOptions()
    options.prepareMolsBeforeDrawing = options.clearBackground = options.includeMetadata = False
    options.flagCloseContactsDist = -1  # or crowded atoms get boxes
    options.useBWAtomPalette()  # a bond in two colours is two paths
    return canvas


def _laid_out(mol: Chem.Mol) -> Chem.Mol:
    """A copy with fresh coordinates, and without the labels and notes that a file may have put on its atoms."""
    from rdkit.Chem.Draw import rdMolDraw2D

    mol = Chem.Mol(mol.ToBinary(Chem.PropertyPickleOptions.NoProps))
    Chem.ClearMolSubstanceGroups(mol)
    with rdBase.BlockLogs():
        Chem.AssignStereochemistry(mol, cleanIt=True, force=True)
        return rdMolDraw2D.PrepareMolForDrawing(mol, addChiralHs=False, forceCoords=True)
