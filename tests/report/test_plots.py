import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import torch
from matplotlib.figure import Figure

import molnf
from molnf.report import plots

SMILES = ["CCO", "not a structure", "c1ccc2ccccc2c1", "CC(=O)Nc1ccc(O)cc1"]
DOLLARS = r"$\nonsense{$ at 5%"  # mathtext cannot parse this


@pytest.fixture(scope="module")
def dist():
    return molnf.load().predict_distribution(SMILES)


@pytest.fixture
def ax():
    ax = Figure().add_subplot()
    yield ax
    ax.figure.savefig(io.BytesIO(), dpi=30)  # labels are parsed only when drawn


def vertices(collection):
    return collection.get_paths()[0].vertices


def area(collection):
    x, y = vertices(collection).T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def test_density_shades_its_level(dist, ax):
    threshold = float(dist[2].icdf(0.3))
    assert plots.density(dist[2], level=0.8, threshold=threshold, title=DOLLARS, quantity=DOLLARS, ax=ax) is ax
    whole, shaded = ax.collections[:2]
    assert [area(whole), area(shaded)] == pytest.approx([1, 0.8], abs=0.01)
    assert vertices(shaded)[:, 0].min() == pytest.approx(float(dist[2].icdf(0.1)), abs=1e-4)
    assert ax.get_legend().get_texts()[1].get_text().endswith(": 70%")


def test_density_of_no_prediction(dist, ax):
    assert [text.get_text() for text in plots.density(dist[1:2], threshold=0, ax=ax).texts] == ["no prediction"]


@pytest.mark.parametrize("plot", [plots.intervals, plots.ridge])
def test_series_keep_every_row_with_its_label(dist, ax, plot):
    labels = pd.Series(["a", DOLLARS, "c", 4], index=[9, 8, 7, 6])
    assert plot(dist, labels, threshold=float(dist[3].icdf(0.75)), quantity=DOLLARS, ax=ax) is ax
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", DOLLARS, "c", "4"]
    assert ax.yaxis_inverted()
    assert [(text.get_position()[1], text.get_text()) for text in ax.texts[1:4:2]] == [(1, "no prediction"), (3, "25%")]


def test_intervals_run_between_the_ends(dist, ax):
    segments = plots.intervals(dist, level=0.5, ax=ax).collections[0].get_segments()
    lower, upper = dist.interval(0.5)
    assert segments[2] == pytest.approx(np.array([[lower[2], 2], [upper[2], 2]]))


def test_ridges_have_equal_areas(dist, ax):
    areas = [area(hill) for hill in plots.ridge(dist, ax=ax).collections[::4]]
    assert areas == pytest.approx([areas[0]] * 3, rel=0.01)


def test_a_long_series_is_labelled_in_part(dist, ax):
    plots.intervals(dist[np.arange(400) % 4], threshold=-3, ax=ax)
    assert len(ax.get_yticks()) < 25
    assert len(ax.collections[0].get_segments()) == 400


@pytest.mark.parametrize("given", [(["<-20", "1", ">-30", "9"],), (torch.tensor([-20, 1, -30, 9]), [-1, 0, 1, 0])])
def test_parity_draws_bounds_as_arrows(dist, ax, given):
    plots.parity(dist, *given, quantity=DOLLARS, ax=ax)
    points = [line for line in ax.lines if line.get_linestyle() == "None"]
    drawn = {x: (line.get_marker(), line.get_color()) for line in points for x in line.get_xdata()}
    assert drawn == {
        -20: (r"$\leftarrow$", plots.ORANGE),  # the bound excludes the whole interval
        -30: (r"$\rightarrow$", plots.BLUE),
        9: ("o", plots.ORANGE),
    }
    assert ax.get_xlim() == ax.get_ylim()


@pytest.mark.parametrize("spread", [1, 2])
def test_calibration_curve_with_bounds(dist, ax, spread):
    many = dist[np.full(400, 2)]
    truth = many.icdf((np.arange(400) + 0.5) / 400)
    truth = many.median + spread * (truth - many.median)
    top = float(many[0].icdf(0.8))
    plots.calibration(many, truth.clamp(max=top), truth > top, ax=ax)
    levels, covered = ax.lines[0].get_data()
    assert (np.abs(covered - levels).max() < 0.01) if spread == 1 else ((levels - covered).max() > 0.15)


def test_a_new_figure_for_any_network():
    torch.manual_seed(0)
    net = torch.nn.Sequential(torch.nn.Linear(2, 8), torch.nn.Dropout(0.2), torch.nn.Linear(8, 1))
    x, y = torch.randn(60, 2), torch.randn(60)
    dist = molnf.MCNF(net, layer="0").fit(x, y).predict(x)
    plt.switch_backend("agg")
    axes = [plots.density(dist[0]), plots.ridge(dist[:3]), plots.parity(dist, y[:, None]), plots.calibration(dist, y)]
    assert len({ax.figure.number for ax in axes}) == 4
    plt.close("all")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda dist: plots.density(dist), "one row, not 4"),
        (lambda dist: plots.ridge(dist, ["a"]), "4 rows but 1 labels"),
        (lambda dist: plots.intervals(dist[:0]), "no rows"),
        (lambda dist: plots.parity(dist, [1, 2]), "4 rows, 2 values"),
        (lambda dist: plots.calibration(dist, [None, 1, np.nan, ""]), "No row has both"),
    ],
)
def test_refusals(dist, call, message):
    with pytest.raises(ValueError, match=message):
        call(dist)
