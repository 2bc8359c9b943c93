import csv
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem

import molnf
from molnf.cli import run
from molnf.models.model import Model
from molnf.models.storage import ModelFile
from molnf.report import rows as limits

MARKUP = "</script><b id=made>{{ 7 * 7 }} &amp; <!--"
COMPOUNDS = [
    ["C10", "aspirin", "CC(=O)Oc1ccccc1C(=O)O", "12"],
    ["C9", "diclofenac sodium", "[Na+].[O-]C(=O)Cc1ccccc1Nc1c(Cl)cccc1Cl", "-3"],
    ["C8", "broken", "C1CC", "1"],
    ["C7", MARKUP, "Oc1ccccc1", ""],
    ["C6", "tamoxifen", r"CC/C(=C(\c1ccccc1)c1ccc(OCCN(C)C)cc1)c1ccccc1", ">2.5"],
    ["C5", MARKUP, MARKUP, "4"],
    ["C4", "naphthalene", "c1ccc2ccccc2c1", "n/a"],
]
SCORED = [1, 2, 4, 5, 7]


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return str(path)


@pytest.fixture
def report(tmp_path, visit):
    """Runs `predict`, and gives the open page and the scored rows of the table."""

    def report(*options, rows=COMPOUNDS, header=("id", "name", "smiles", f"dose {MARKUP}"), status=0):
        source, table, page = write_csv(tmp_path / "in.csv", header, rows), tmp_path / "out.csv", tmp_path / "r.html"
        assert run(["predict", source, "-o", str(table), "--report", str(page), "--workers", "1", *options]) == status
        return visit(page), pd.read_csv(table).query("molnf_status == 'ok'")

    return report


@pytest.fixture
def plain_model(tmp_path):
    """The shipped network, relabelled as predicting a plain number."""
    model = Model.from_file(ModelFile.read())
    model.card = replace(model.card, unit=None, target="score <i>")
    model.to_file().write(tmp_path / "plain.molnf")
    return str(tmp_path / "plain.molnf")


def each(page, selector, expression):
    return page.eval_on_selector_all(selector, f"found => found.map(it => {expression})")


def order(page):
    return each(page, "#predictions tbody", "+it.dataset.row")


def chances(page):
    return each(page, "td.chance", "+it.title")


def numbers(texts):
    return [float(text.replace("−", "-")) for text in texts]


def distinct_structures(count):
    heads, tails = ["O", "N", "Cl", "F", "c1ccccc1", "OC(=O)"], ["O", "N", "Br", "C#N", "c1ccncc1"]
    return [f"{heads[i % 6]}{'C' * (1 + i // 30)}C(C)S{'C' + tails[i // 6 % 5]}" for i in range(count)]


def test_shows_the_numbers_of_the_table(report):
    page, table = report("--level", "0.5", "--level", "0.9", "--above", "100uM", "--above", "0.1mg/mL")
    assert order(page) == SCORED
    assert numbers(each(page, ".median", "it.textContent")) == pytest.approx(table.pred_logS_M.tolist(), abs=0.0051)
    words = np.array([text.split() for text in each(page, ".interval", "it.textContent")])
    assert list(words[:2, 0]) == ["50%", "90%"]
    ends = table[["lo50_logS_M", "hi50_logS_M", "lo90_logS_M", "hi90_logS_M"]].to_numpy()
    assert numbers(words[:, [1, 3]].ravel()) == pytest.approx(ends.ravel(), abs=0.0051)
    assert each(page, "td.known", "it.textContent") == table.molnf_domain.tolist()
    assert each(page, ".note", "it.textContent") == table.molnf_note.dropna().tolist()
    assert chances(page) == pytest.approx(table.p_above_100uM.tolist(), abs=6e-4)
    page.click("#presets >> text=0.1mg/mL")
    assert chances(page) == pytest.approx(table["p_above_0.1mg/mL"].tolist(), abs=6e-4)
    # The salt is drawn as the acid that was scored.
    assert sorted(each(page, "[data-row='2'] .structure text", "it.textContent")) == sorted("ClClNHOOH")


@pytest.mark.parametrize("unit", ["logS", "ug/mL", "log-mM"])
def test_threshold_agrees_with_above_and_is_drawn_in_place(report, unit):
    endpoint = list(molnf.load().card.endpoints)[-1]
    page, table = report("--unit", unit, "--endpoint", endpoint)
    for value, typed_unit in [("-4.5", "logS"), ("3", "mM"), ("20", "ug/mL"), ("0.5", "log-mg/mL"), ("1e-9", "nM")]:
        expected = molnf.predict(table.smiles, above=value + typed_unit, endpoint=endpoint).filter(like="p_above")
        page.select_option("#unit", typed_unit)
        page.fill("#threshold", value)
        assert chances(page) == pytest.approx(expected.iloc[:, 0].tolist(), abs=0.004)

    # A threshold at a row's median, typed in a unit of mass, runs through that row's dot.
    median = molnf.predict(table.smiles, unit="mg/mL", endpoint=endpoint).filter(like="pred_").iloc[1, 0]
    page.select_option("#unit", "mg/mL")
    page.fill("#threshold", f"{median:.5g}")
    middle = "it.getBBox().x + it.getBBox().width / 2"
    assert each(page, ".plot .cut", middle)[1] == pytest.approx(each(page, ".plot circle", middle)[1], abs=0.2)
    shown = numbers(each(page, ".median", "it.textContent"))
    assert shown == pytest.approx(table.filter(like="pred_").iloc[:, 0].tolist(), rel=0.006, abs=0.006)


def test_slider_and_impossible_thresholds(report):
    page, _ = report()
    before, slider = sum(chances(page)), page.locator("#slider").bounding_box()
    page.mouse.click(slider["x"] + slider["width"] - 10, slider["y"] + slider["height"] / 2)
    assert float(page.input_value("#threshold")) > 100
    assert sum(chances(page)) < before
    for value in ("0", "-1", ""):
        page.fill("#threshold", value)
        assert each(page, "td.chance", "it.textContent") == ["–"] * len(SCORED)


def test_a_plain_number_has_no_unit(report, plain_model):
    page, table = report("--model", plain_model)
    assert page.inner_text("h1") == "Predicted score <i>"
    assert page.is_hidden("#unit")
    page.fill("#threshold", "-3")
    expected = molnf.predict(table.smiles, above=-3, model=plain_model)["p_above_-3"]
    assert chances(page) == pytest.approx(expected.tolist(), abs=0.004)


def test_sorts_and_filters(report):
    page, table = report("--above", "1mM")
    by_median = (table.sort_values("pred_logS_M").index + 1).tolist()
    page.click("[data-sort=median]")
    assert order(page) == by_median
    page.click("[data-sort=median]")
    assert order(page) == by_median[::-1]
    page.select_option("#sort", "cell2")
    assert order(page) == [1, 5, 2, 7, 4]  # 12, >2.5, -3, then text, then the empty cell
    page.click("#reverse")
    page.select_option("#sort", label="id")
    assert order(page) == SCORED[::-1]  # C9 before C10

    page.select_option("#sort", "number")
    page.fill("#search", "SODIUM diclo")
    assert order(page) == [2]
    page.fill("#search", "")
    for domain in ("inside", "edge", "outside"):
        page.select_option("#domain", domain)
        assert order(page) == (table.index[table.molnf_domain == domain] + 1).tolist()
    page.select_option("#domain", "")
    page.select_option("#chance", label="50% or more")
    assert order(page) == (table.index[table.p_above_1mM >= 0.5] + 1).tolist()
    assert f"{len(order(page))} of 5 compounds" in page.inner_text("#tally")


def test_neighbours_reasons_and_text_that_stays_text(report, tmp_path):
    measured = [[MARKUP, "Oc1ccccc1C", ">200"], ["salt", "[Na+].[O-]C(=O)c1ccccc1", "<31"], ["third", "CCCCCC", "<2"]]
    reference = write_csv(tmp_path / "measured.csv", ["name", "smiles", "<u>uM"], measured)
    page, table = report("--reference", reference, "--neighbours", "2")
    for rank in (1, 2):
        cells = table[[f"ref{rank}_name", f"ref{rank}_<u>uM", f"ref{rank}_similarity"]].to_numpy()
        captions = each(page, f".near figure:nth-child({rank}) figcaption", "[...it.children].map(c => c.textContent)")
        assert [caption[:2] for caption in captions] == [[name, f"<u>uM {value}"] for name, value, _ in cells]
        assert [float(caption[2].split()[1]) for caption in captions] == pytest.approx(cells[:, 2], abs=0.006)
    assert page.locator(".near svg").count() == 2 * len(SCORED)

    assert page.text_content("[data-row='4'] .name") == MARKUP
    listed = each(page, "#unscored tbody tr", "[...it.cells].map(cell => cell.textContent)")
    reasons = molnf.predict(["C1CC", MARKUP]).molnf_note
    assert listed == [
        ["3", "C8", "broken", "C1CC", "invalid", reasons[0]],
        ["6", "C5", MARKUP, MARKUP, "invalid", reasons[1]],
    ]
    assert page.locator("#made, u").count() == 0


def test_drawings_in_and_out(tmp_path, visit):
    source, page = tmp_path / "in.sdf", tmp_path / "r.html"
    source.write_text(f"ethanol{Chem.MolToMolBlock(Chem.MolFromSmiles('OCC'))}$$$$\n")
    assert run(["predict", str(source), "-o", str(tmp_path / "out.sdf"), "--report", str(page)]) == 0
    assert visit(page).inner_text("td.compound").split() == ["ethanol", "CCO"]


def test_a_file_with_no_scored_row(report):
    page, _ = report(rows=[["C1CC"], ["[Pt]"]], header=["smiles"], status=1)
    assert "Scored 0 of 2" in page.inner_text("#summary")
    assert page.locator("#unscored tbody tr").count() == 2


def test_limits_pages_and_printing(report, monkeypatch, tmp_path):
    for name, limit in {"MOST_SCORED": 110, "MOST_UNSCORED": 3, "MOST_COLUMNS": 1}.items():
        monkeypatch.setattr(limits, name, limit)
    monkeypatch.setattr("molnf.scoring.stream.CHUNK_ROWS", 40)
    rows = [[smiles if i % 20 else "C1CC", "x" * 5000, "y"] for i, smiles in enumerate(distinct_structures(180))]
    page, table = report(rows=rows, header=["smiles", "name", "other"])
    notices = " ".join(page.locator(".notice").all_inner_texts())
    assert "first 110 scored rows and leaves out the other 61" in notices
    assert "first 3 of 9" in notices
    assert "own columns and leaves out the other 1" in notices
    assert (tmp_path / "r.html").stat().st_size < 110 * 2000

    expected = (table.index + 1).tolist()
    assert order(page) == expected[:50]
    page.click("#next")
    page.click("#next")
    assert order(page) == expected[100:110]
    assert page.is_disabled("#next")
    page.select_option("#unit", "logS")
    page.fill("#threshold", f"{table.pred_logS_M.iloc[109]}")
    assert chances(page)[-1] == pytest.approx(0.5, abs=0.002)  # rows and distributions stay paired across chunks

    page.evaluate("addEventListener('beforeprint', () => window.printed = document.querySelectorAll('.median').length)")
    page.pdf()
    assert page.evaluate("printed") == 110
    assert order(page) == expected[100:110]


def test_workers_make_the_same_page(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MOST_SCORED", 30)
    monkeypatch.setattr(sys.modules["molnf.cli.predict"], "_SHORTEST_STRETCH", 2)
    monkeypatch.setattr("molnf.scoring.stream.CHUNK_ROWS", 8)
    monkeypatch.setattr("molnf.scoring.stream._CHUNKS_WORTH_A_POOL", {"cold": 2, "warm": 2})
    rows = [[smiles if i % 3 else "C1CC"] for i, smiles in enumerate(distinct_structures(60))]
    source = write_csv(tmp_path / "in.csv", ["smiles"], rows)
    for workers in "12":
        files = "-o", str(tmp_path / f"{workers}.sdf"), "--report", str(tmp_path / f"{workers}.html")
        assert run(["predict", source, *files, "--workers", workers]) == 0
    assert "first 30 scored rows and leaves out the other 10" in " ".join((tmp_path / "2.html").read_text().split())
    assert (tmp_path / "2.html").read_text() == (tmp_path / "1.html").read_text()
    assert (tmp_path / "2.sdf").read_text().count("$$$$") == 60


@pytest.mark.parametrize(("shift", "count", "verdict"), [(0, 60, "holds"), (-3, 60, "fails"), (0, 1, "unknown")])
def test_evaluation(tmp_path, visit, capsys, shift, count, verdict):
    smiles = distinct_structures(count)
    values = molnf.load().predict_distribution(smiles).icdf((np.arange(count) + 0.5) / count).numpy() + shift
    cells = [f"{'<' * (i % 25 == 7)}{value:.3f}" for i, value in enumerate(values)]
    source = write_csv(tmp_path / "a <b>&amp;.csv", ["smiles", "logS"], [*zip(smiles, cells, strict=True), ["C1", "0"]])
    assert run(["evaluate", source, "--target", "logS", "--unit", "logS", "--report", str(tmp_path / "r.html")]) == 0
    page, printed = visit(tmp_path / "r.html"), capsys.readouterr().out

    assert page.get_attribute("#verdict", "class") == verdict
    assert all(line in printed for line in page.locator("#verdict p").all_inner_texts())
    assert ("molnf calibrate" in page.inner_text("#verdict")) == (verdict == "fails")
    mae = next(line for line in printed.splitlines() if line.startswith("MAE"))
    assert page.inner_text("#scores tr:has-text('MAE')").split() == mae.split()
    assert each(page, ".figures img", "it.naturalWidth > 0") == [True, True]
    assert page.locator("#worst svg").count() == min(count, 8)
    assert "Left out 1" in page.inner_text("#data-used")
    assert page.inner_text(".source").endswith("· a <b>&amp;.csv")
