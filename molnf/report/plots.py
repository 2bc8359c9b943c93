"""Plots of a `PredictiveDistribution`, reached as `molnf.plots`.

Each draws on `ax`, or on a new figure, and returns the axes. Thresholds and measured values are on the scale of the
distribution, which for solubility is logS. Labels are plain text.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation
from scipy.special import ndtr
from scipy.stats import binom
from torch import Tensor

from molnf.chem.graph import Ints
from molnf.chem.units import Floats
from molnf.models.card import percent
from molnf.models.scores import coverage
from molnf.tables.measured import parse_values
from molnf.uq.distribution import PredictiveDistribution

BLUE, PALE_BLUE, ORANGE, GREY = "#1f63a8", "#b9d3ec", "#b85400", "#667085"
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
_ARROWS = {-1: r"$\leftarrow$", 1: r"$\rightarrow$"}
_CROWDED = 60  # above this many rows, only some are labelled
_MANY_POINTS = 1_000  # above this, points are pixels even in a vector file


def density(
    distribution: PredictiveDistribution,
    *,
    level: float = 0.9,
    threshold: float | None = None,
    title: str = "",
    quantity: str = "predicted value",
    ax: Axes | None = None,
) -> Axes:
    """One molecule's density with its interval shaded, and its probability of exceeding `threshold`."""
    distribution = _rows(distribution)
    if len(distribution) != 1:
        raise ValueError(f"density draws one row, not {len(distribution)}. Pick one with dist[i], or use ridge.")
    (lower,), (median,), (upper,) = _interval(distribution, level)
    ax = _axes(ax, 5.6, 3.2)
    ax.set_xlabel(quantity, **_PLAIN)
    ax.set_ylabel("density")
    if title:
        ax.set_title(title, **_PLAIN)
    if np.isnan(median):
        ax.text(0.5, 0.5, "no prediction", transform=ax.transAxes, ha="center", color=GREY)
        return ax
    x, height = (part[:, 0] for part in _curves(distribution))
    _hill(ax, x, height, 0, (lower, median, upper), f"{percent(level)}% interval: {lower:.3g} to {upper:.3g}")
    if threshold is not None:
        chance = _chance(float(1 - distribution.cdf(threshold)))
        ax.axvline(threshold, ymax=0.78, color=ORANGE, ls="--", lw=1.2, label=f"above {threshold:g}: {chance}")
    ax.set_ylim(0, 1.3 * height.max())
    ax.legend(loc="upper left", frameon=False, fontsize="small")
    return ax


def intervals(
    distribution: PredictiveDistribution,
    labels: Iterable[object] | None = None,
    *,
    level: float = 0.9,
    threshold: float | None = None,
    quantity: str = "predicted value",
    ax: Axes | None = None,
) -> Axes:
    """The median and interval of each row, from the top down, and its probability of exceeding `threshold`."""
    distribution = _rows(distribution)
    lower, median, upper = _interval(distribution, level)
    ax = _series(ax, distribution, labels, threshold, f"{quantity}, with {percent(level)}% interval", 0.28)
    rows, crowded = np.arange(len(median)), len(median) > _CROWDED
    ax.hlines(rows, lower, upper, color=PALE_BLUE, lw=1 if crowded else 5, rasterized=len(rows) > _MANY_POINTS)
    ax.plot(median, rows, "o", color=BLUE, ms=2 if crowded else 5, rasterized=len(rows) > _MANY_POINTS)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    return ax


def ridge(
    distribution: PredictiveDistribution,
    labels: Iterable[object] | None = None,
    *,
    level: float = 0.9,
    threshold: float | None = None,
    quantity: str = "predicted value",
    ax: Axes | None = None,
) -> Axes:
    """The density of each row, from the top down. All have the same area, so a surer prediction stands taller."""
    distribution = _rows(distribution)
    ends = np.transpose(_interval(distribution, level))
    ax = _series(ax, distribution, labels, threshold, f"{quantity}, with {percent(level)}% interval", 0.42)
    x, height = _curves(distribution)
    for row in np.flatnonzero(~np.isnan(ends[:, 1])).tolist():
        _hill(ax, x[:, row], -1.3 * height[:, row] / np.nanmax(height), row, ends[row])  # the y axis points down
    ax.set_ylim(len(ends) - 0.7, -1.4)
    return ax


def parity(
    distribution: PredictiveDistribution,
    measured: Any,
    bounds: Any = None,
    *,
    level: float = 0.9,
    quantity: str = "value",
    ax: Axes | None = None,
) -> Axes:
    """Medians and intervals against measured values. A bound is an arrow that points to where the truth lies.

    A bound is text such as "<-6" in `measured`, or -1 (below) or 1 (above) in `bounds`.
    """
    distribution, values, sides = _paired(distribution, measured, bounds)
    lower, median, upper = _interval(distribution, level)
    ax = _axes(ax, 4.8, 4.8)
    many, size = len(values) > _MANY_POINTS, float(np.clip(45 / len(values) ** 0.5, 1.5, 5))
    bars = f"{percent(level)}% interval"
    ax.vlines(values, lower, upper, color=PALE_BLUE, lw=size / 4, label=bars, rasterized=many, zorder=1)
    missed = (sides <= 0) & (values < lower) | (sides >= 0) & (values > upper)
    dots: dict[str, Any] = {"ls": "", "mew": 0.2, "rasterized": many}
    for colour, rows, name in ((BLUE, ~missed, "inside it"), (ORANGE, missed, "outside it")):
        exact = rows & (sides == 0)
        ax.plot(values[exact], median[exact], marker="o", ms=size, color=colour, label=name, **dots)
        for side, arrow in _ARROWS.items():
            bound = rows & (sides == side)
            # Shifted by half its length, an arrow starts at its bound.
            shift = ax.transData + ScaledTranslation(side * 1.4 * size / 72, 0, ax.figure.dpi_scale_trans)
            ax.plot(values[bound], median[bound], marker=arrow, ms=2.8 * size, color=colour, transform=shift, **dots)
    for side in np.unique(sides[sides != 0]):
        ax.plot([], [], marker=_ARROWS[side], ms=10, color=GREY, label=f"measured as {'><'[int(side < 0)]}", **dots)
    # Every point is in view, but the few widest intervals may run off the edge.
    seen = np.concatenate([values, median, [np.quantile(lower, 0.05), np.quantile(upper, 0.95)]])
    _square(ax, seen.min() - 0.06 * np.ptp(seen), seen.max() + 0.06 * np.ptp(seen))
    ax.set_xlabel(f"measured {quantity}", **_PLAIN)
    ax.set_ylabel(f"predicted {quantity}", **_PLAIN)
    return ax


def calibration(
    distribution: PredictiveDistribution, measured: Any, bounds: Any = None, *, ax: Axes | None = None
) -> Axes:
    """The share of values inside the central interval, at every level. Bounds are given as for `parity`."""
    distribution, values, sides = _paired(distribution, measured, bounds)
    ax = _axes(ax, 4.8, 4.8)
    pit, levels = _numbers(distribution.cdf(values)), np.linspace(0.01, min(0.99, distribution.max_level), 99)
    fewest, most = np.divide(binom.interval(0.95, len(values), levels), len(values))
    ax.fill_between(levels, fewest, most, color=GREY, alpha=0.18, lw=0, label=f"95% range by chance, n = {len(pit):,}")
    ax.plot(levels, [coverage(pit, sides, level).mean() for level in levels], color=BLUE, lw=2, label="observed")
    ax.text(0.97, 0.04, "below the line: too narrow", transform=ax.transAxes, ha="right", color=GREY, size="small")
    _square(ax, 0, 1)
    ax.set(xlabel="level of the interval", ylabel="share of measured values inside it")
    return ax


def _axes(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt  # picks a backend, which a caller with axes of its own may not want

        ax = plt.figure(figsize=(width, height), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _series(
    ax: Axes | None,
    distribution: PredictiveDistribution,
    labels: Iterable[object] | None,
    threshold: float | None,
    xlabel: str,
    row_height: float,
) -> Axes:
    """Axes with a line for each row: its label on the left, and its probability on the right."""
    count = len(distribution)
    names = [str(label) for label in (range(count) if labels is None else labels)]
    if len(names) != count:
        raise ValueError(f"There are {count} rows but {len(names)} labels.")
    ax = _axes(ax, 6.4, 1.2 + row_height * (count if count <= _CROWDED else 20))
    ax.set_xlabel(xlabel, **_PLAIN)
    shown = list(range(0, count, 1 if count <= _CROWDED else count // 15))
    ax.set_yticks(shown, [names[row] for row in shown], **_PLAIN)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    if threshold is not None:
        ax.axvline(threshold, color=ORANGE, ls="--", lw=1.2, zorder=3)
    if count > _CROWDED:
        return ax
    beside = ax.get_yaxis_transform()
    above = 1 - _numbers(distribution.cdf(0 if threshold is None else threshold))
    for row in shown:
        if np.isnan(above[row]):
            ax.text(0.02, row, "no prediction", transform=beside, va="center", color=GREY, style="italic")
        elif threshold is not None:
            ax.text(1.02, row, _chance(above[row]), transform=beside, va="center", color=ORANGE)
    if threshold is not None:
        ax.text(1.02, 1, f"P(> {threshold:g})", transform=ax.transAxes, va="bottom", color=ORANGE)
    return ax


def _hill(ax: Axes, x: Floats, height: Floats, base: float, ends: Iterable[float], label: str = "") -> None:
    lower, median, upper = ends
    inner = np.concatenate([[lower], x[(x > lower) & (x < upper)], [upper]])
    # One z-order for all the parts, so that each hill covers those drawn before it.
    ax.fill_between(x, base, base + height, color="#eef3f9", lw=0, zorder=2)
    ax.fill_between(inner, base, base + np.interp(inner, x, height), color=PALE_BLUE, lw=0, zorder=2, label=label)
    ax.vlines(median, base, base + np.interp(median, x, height), color=BLUE, lw=1, zorder=2)
    ax.fill_between(x, base + height, base + height, color=BLUE, lw=1.3, zorder=2)


def _square(ax: Axes, low: float, high: float) -> None:
    ax.plot([low, high], [low, high], color=GREY, lw=0.8, zorder=1.5)
    ax.set(xlim=(low, high), ylim=(low, high), aspect="equal")
    ax.legend(loc="upper left", frameon=False, fontsize="small")


def _paired(
    distribution: PredictiveDistribution, measured: Any, bounds: Any
) -> tuple[PredictiveDistribution, Floats, Ints]:
    """The rows that have both a prediction and a value."""
    distribution = _rows(distribution)
    parsed = parse_values(np.ravel(measured.tolist() if isinstance(measured, Tensor) else measured).tolist())
    sides = np.ravel(parsed.bounds if bounds is None else bounds).astype(np.int64)
    if not len(distribution) == len(parsed.values) == len(sides):
        raise ValueError(f"There are {len(distribution)} rows, {len(parsed.values)} values and {len(sides)} bounds.")
    rows = np.flatnonzero(~np.isnan(_numbers(distribution.cdf(parsed.values))))
    if not len(rows):
        raise ValueError("No row has both a prediction and a measured value.")
    return distribution[rows], parsed.values[rows], sides[rows]


def _rows(distribution: PredictiveDistribution) -> PredictiveDistribution:
    """`dist[3]` has no axis of rows."""
    if 0 in distribution.batch_shape:
        raise ValueError("The distribution has no rows to draw.")
    return distribution if distribution.batch_shape else distribution[None]


def _interval(distribution: PredictiveDistribution, level: float) -> tuple[Floats, Floats, Floats]:
    lower, upper = distribution.interval(level)
    return _numbers(lower), _numbers(distribution.median), _numbers(upper)


def _curves(distribution: PredictiveDistribution) -> tuple[Floats, Floats]:
    """Points and densities, shape (points, rows). The points are quantiles, so that no narrow peak is missed."""
    x = _numbers(distribution.icdf(ndtr(np.linspace(-3.1, 3.1, 201))[:, None]))
    return x, np.exp(_numbers(distribution.log_prob(x)))


def _chance(probability: float) -> str:
    return "<1%" if probability < 0.005 else ">99%" if probability >= 0.995 else f"{probability:.0%}"


def _numbers(values: Tensor) -> Floats:
    return values.double().numpy()
