"""The MCNF head: draws in, a predictive distribution out."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from molnf.uq.conformal import KNOT_COUNT, fit_correction, pooling_factor
from molnf.uq.context import GROSS_ERROR, Context, Scaling
from molnf.uq.distribution import PredictiveDistribution
from molnf.uq.draws import Draws
from molnf.uq.fit_flow import fit_flow
from molnf.uq.fit_folds import Folds, assign_folds
from molnf.uq.fit_paper import fit_paper, prior_log_density
from molnf.uq.fit_shift import fit_shift
from molnf.uq.flow import Conditioner, parameter_count
from molnf.uq.kernel_shift import MOST_ROWS, KernelShift
from molnf.uq.recipe import Recipe, as_recipe
from molnf.uq.sample import Sample
from molnf.uq.targets import checked_targets

_MIXING_GAIN = 0.05  # nats a row


class Head(nn.Module):
    """A conditional flow over the errors of a frozen network.

    Make one with `Head.fit`. `Head(**head.config)` and `load_state_dict` rebuild it.
    """

    correction: Tensor | None

    def __init__(
        self,
        *,
        rows: int,
        embedding: int,
        reduced: int,
        extras: int,
        members: int,
        hidden: int,
        splines: int,
        bins: int,
        components: int | None,
        corrected: bool,
        shifted: bool,
        mixed: bool = False,
        anchors: int = 0,
    ) -> None:
        self.config: dict[str, Any] = {k: v for k, v in locals().items() if k not in ("self", "__class__")}
        super().__init__()
        self.context = Context(embedding, reduced, extras)
        self._add_networks()
        self.register_buffer("correction", torch.zeros(KNOT_COUNT, dtype=torch.float64) if corrected else None)

    def _add_networks(self) -> None:
        members, hidden, anchors = (self.config[name] for name in ("members", "hidden", "anchors"))
        size, strong = self.context.size, self.context.strong
        self.shifter: Conditioner | KernelShift | None = None
        if anchors:
            self.shifter, size, strong = KernelShift(anchors, size), size + 1, strong + 1
        elif self.config["shifted"]:
            self.shifter = Conditioner(members, size, strong, hidden, outputs=1)
        outputs = parameter_count(self.config["splines"], self.config["bins"])
        self.conditioner = Conditioner(members, size, strong, hidden, outputs)
        self.requires_grad_(False)

    @property
    def max_level(self) -> float:
        """The highest level of interval that the fitting rows can support."""
        return self.config["rows"] / (self.config["rows"] + 1)

    @torch.no_grad()
    def forward(self, draws: Draws) -> PredictiveDistribution:
        centre, context = draws.values.double().mean(1), self.context(draws)
        if self.shifter is not None:
            moves = self.shifter(context).mean(0)
            centre, context = centre + self.context.unit * moves[:, 0], self.context.shifted(context, moves)
        parameters = self.conditioner(context).transpose(0, 1)
        mixed = self.config["mixed"]
        return PredictiveDistribution(
            centre.to(draws.values.dtype),
            self.context.offsets(draws, self.config["members" if mixed else "components"]),
            parameters if mixed else parameters.mean(1, keepdim=True),
            unit=float(self.context.unit),
            splines=self.config["splines"],
            correction=self.correction,
            max_level=self.max_level,
        )

    @classmethod
    def fit(
        cls,
        draws: Draws,
        y: Any,
        recipe: Recipe | str = "default",
        *,
        bound: Any = None,
        groups: Any = None,
        rivals: Sequence[Draws] = (),
        seed: int = 0,
    ) -> "Head":
        """Fit a head to the targets `y` of some rows: held-out rows for "default", training rows for "paper".

        Args:
            bound: For each row, -1 if the true value is below `y`, +1 if above, 0 if `y` is exact.
            groups: An id for each row. Rows with one id are held out together, so replicates cannot leak.
            rivals: If `draws` are out-of-fold and predictions will pool the fold networks, each network's draws
                for all these rows. The head then allows for what pooling gains.
        """
        recipe = as_recipe(recipe)
        if not recipe.cross_fit:
            return cls.fit_stack([draws], [y], [recipe], bounds=[bound], seed=seed)[0]
        ids = np.arange(len(draws)) if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
        with torch.inference_mode(False), torch.enable_grad():
            y, bound = checked_targets(draws, y, bound)
            if ids.shape != (len(draws),) or ids.max() == 0:
                raise ValueError(f"groups needs one id for each of the {len(draws)} rows, and at least two ids.")
            head = cls._blank(draws, y, bound, recipe, members=min(recipe.folds, int(ids.max()) + 1))
            sample = head._sample(draws, y, bound)
            generator = torch.Generator().manual_seed(seed)
            folds = Folds(assign_folds(torch.from_numpy(ids), head.config["members"], generator), generator)
            views = [head._sample(rival, y, bound) for rival in rivals] or [sample]
            head._cross_fit(sample, views, folds, torch.from_numpy(ids), recipe.for_rows(len(y)))
        return head

    def _cross_fit(self, sample: Sample, views: list[Sample], folds: Folds, groups: Tensor, recipe: Recipe) -> None:
        middle = sample.error.median()
        sample = replace(sample, error=sample.error.clamp(middle - GROSS_ERROR, middle + GROSS_ERROR))
        if self.shifter is not None:
            if isinstance(self.shifter, KernelShift):
                moves = self.shifter.fit(sample, groups, folds.generator)
            else:
                moves = fit_shift(self.shifter, sample, folds, recipe)
            if moves is not None:
                sample, views = self._moved(sample, moves), self._moved_by_members(views, moves)
            else:
                self.config |= {"shifted": False, "anchors": 0}
                self._add_networks()
        fit_flow(self.conditioner, sample, folds, recipe)

        # Averaging the members' parameters is fast and usually gains, but it blurs sharp modes. Then mix them instead.
        parameters = self.conditioner(sample.context)[:, :, None]
        averaged = sample.likelihood(parameters.mean(0), recipe.splines)[1]
        mixed = sample.likelihood(parameters, recipe.splines)[1].logsumexp(0) - math.log(len(parameters))
        self.config["mixed"] = bool((mixed - averaged).mean() > _MIXING_GAIN)

        held_out = sample.probit(folds.held_out(self.conditioner, sample.context), recipe.splines)
        if not self.config["mixed"]:  # around sharp modes, the members' probits differ by far more than pooling gains
            members = zip(range(len(parameters)), cycle(views))
            each = torch.stack([view.probit(self.conditioner(view.context)[k], recipe.splines) for k, view in members])
            exact = sample.bound == 0
            held_out = held_out * pooling_factor(held_out[exact], each[:, exact])
        self.correction = fit_correction(held_out, sample.bound)

    def _moved_by_members(self, views: list[Sample], held_out_moves: Tensor) -> list[Sample]:
        """For each member, its view of the rows under its own shift. Doubts stay as they are for a new row."""
        assert self.shifter is not None
        members, doubts = self.config["members"], held_out_moves[:, 1:]
        return [
            self._moved(view, torch.cat([self.shifter(view.context).expand(members, -1, -1)[k, :, :1], doubts], 1))
            for k, view in zip(range(members), cycle(views))
        ]

    def _moved(self, sample: Sample, moves: Tensor) -> Sample:
        return replace(sample, context=self.context.shifted(sample.context, moves), error=sample.error - moves[:, 0])

    @torch.no_grad()
    def _sample(self, draws: Draws, y: Tensor, bound: Tensor) -> Sample:
        error = (y - draws.values.double().mean(1)) / self.context.unit
        offsets = self.context.offsets(draws, self.config["components"])
        return Sample(self.context(draws), error.float(), offsets.float(), bound)

    @classmethod
    def fit_stack(
        cls,
        draws: Sequence[Draws],
        targets: Sequence[Any],
        recipes: Sequence[Recipe],
        *,
        bounds: Sequence[Any] | None = None,
        seed: int = 0,
    ) -> list["Head"]:
        """Fit several independent heads by the published procedure in one loop, which is far faster than one by one.

        They need the same number of rows, and recipes that differ only in `tau`, `passes` and `components`.
        """
        shared = {replace(recipe, tau=1.0, passes=2, components=None) for recipe in recipes}
        if len(shared) > 1 or recipes[0].cross_fit or len({rows.embedding.shape for rows in draws}) > 1:
            raise ValueError("Only published recipes that differ in tau, passes or components, on equal shapes, stack.")
        heads, samples, log_weights = [], [], []
        with torch.inference_mode(False), torch.enable_grad():
            for rows, y, bound, recipe in zip(draws, targets, bounds or [None] * len(draws), recipes, strict=True):
                y, bound = checked_targets(rows, y, bound)
                head = cls._blank(rows, y, bound, recipe, members=1)
                sample = head._sample(rows, y, bound)
                spread = rows.values.detach().std(1).float() / float(head.context.unit)
                heads.append(head)
                samples.append(sample)
                log_weights.append(prior_log_density(sample.error, spread) / recipe.tau)
            generator = torch.Generator().manual_seed(seed)
            fit_paper([head.conditioner for head in heads], samples, torch.stack(log_weights), recipes[0], generator)
        return heads

    @classmethod
    @torch.no_grad()
    def _blank(cls, draws: Draws, y: Tensor, bound: Tensor, recipe: Recipe, members: int) -> "Head":
        embedding, shifted = draws.embedding.shape[1], recipe.cross_fit and recipe.shift
        reduced = embedding if recipe.embedding_size is None else min(embedding, recipe.embedding_size, len(y) // 10)
        is_small_table = shifted and reduced == embedding and len(y) <= MOST_ROWS and not bound.any()
        head = cls(
            rows=len(draws),
            embedding=embedding,
            reduced=reduced,
            extras=0 if draws.extras is None else draws.extras.shape[1],
            members=members,
            hidden=recipe.hidden,
            splines=recipe.splines,
            bins=recipe.bins,
            components=recipe.components,
            corrected=recipe.cross_fit,
            shifted=shifted,
            anchors=len(y) if is_small_table else 0,
        )
        scaling: Scaling = "centred" if recipe.embedding_size is None else "principal"
        # A kernel learns which columns matter, and a rotation would mix them with those that do not.
        head.context.fit(draws, y, "standard" if is_small_table else scaling)
        return head
