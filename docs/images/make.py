"""Redraw the pictures in this folder with the shipped model: `python docs/images/make.py`. Needs Chromium."""

import io
import shutil
import tempfile
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import sync_playwright

import molnf
from molnf.cli import run

HERE = Path(__file__).parent
DRUGS = {
    "Paracetamol": "CC(=O)Nc1ccc(O)cc1",
    "Ibuprofen": "CC(C)Cc1ccc(C(C)C(=O)O)cc1",
    "Testosterone": "C[C@]12CC[C@H]3[C@@H](CCC4=CC(=O)CC[C@]34C)[C@@H]1CC[C@@H]2O",
    "Imatinib": "Cc1ccc(NC(=O)c2ccc(CN3CCN(C)CC3)cc2)cc1Nc1nccc(-c2cccnc2)n1",
}
QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"


def save(png: io.BytesIO, name: str) -> None:
    small = Image.open(png).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)  # a third of the size
    small.save(HERE / name, optimize=True)


def overview(folder: Path) -> None:
    """The table of a real report."""
    table, report = folder / "drugs.csv", folder / "drugs.html"
    pd.DataFrame({"name": DRUGS.keys(), "smiles": DRUGS.values()}).to_csv(table, index=False)
    run(["predict", str(table), "--above", "100uM", "--report", str(report)])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET.split())
        page = browser.new_page(viewport={"width": 1100, "height": 900}, device_scale_factor=1.6)
        page.goto(report.as_uri())
        page.wait_for_selector(".median")
        save(io.BytesIO(page.locator("#predictions").screenshot()), "overview.png")


def plots(model: molnf.MoleculeRegressor) -> None:
    dist, png = model.predict_distribution(list(DRUGS.values())), io.BytesIO()
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    molnf.plots.density(dist[1], threshold=-4, title=list(DRUGS)[1], quantity="logS", ax=left)
    molnf.plots.ridge(dist, DRUGS, threshold=-4, quantity="logS", ax=right)
    figure.savefig(png, dpi=130)
    save(png, "plots.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        overview(Path(folder))
    plots(molnf.load())
    (HERE / "explain.svg").write_text(molnf.load().explain(DRUGS["Ibuprofen"]).svg(), encoding="utf-8")
