"""The centre of one laboratory's assay, as a function of a model's outputs.

It is a regularised linear correction, under a soft ceiling: most assays cannot read above the concentration that
was dosed, which is fixed in mol/L or in g/L.
"""

from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from molnf.chem.graph import Ints
from molnf.chem.units import Floats
from molnf.models.ensemble import Outputs
from molnf.models.finetune import censored_miss
from molnf.models.training import Schedule, train
from molnf.uq.draws import Draws

# Prior standard deviations, in units of the target's spread.
_SLOPE_PRIOR, _OTHER_PRIOR = 0.25, 0.1
_EMBEDDING_PRIORS = (0.05, 0.2, 0.6)
_NOISE = 0.5
_NO_CEILING = 30.0
_SOFTNESS = 0.5
_FAR_BELOW = 2.0
_DEVIATION_SHARE = 0.3  # the networks' dropout spread says little about another assay
_ROWS_FOR_A_RICH_CONTEXT = 400  # with fewer, more features only make the intervals noisy
_FOLDS_SCHEDULE = Schedule(epochs=150, batch_size=10**9, learning_rate=0.04, betas=(0.8, 0.99), anneal=True)


class Assay(nn.Module):
    """Holds `members` fits side by side, in standardised units; a fitted assay is the mean of a few."""

    middle: Tensor
    scale: Tensor
    target: Tensor

    def __init__(self, features: int, members: int, endpoint: int, rich: bool) -> None:
        super().__init__()
        self.config: dict[str, Any] = {"features": features, "members": members, "endpoint": endpoint, "rich": rich}
        self.register_buffer("middle", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.register_buffer("target", torch.tensor([0.0, 1.0]))  # its middle and spread
        self.weights = nn.Parameter(torch.zeros(features, members))
        self.offset, self.ceiling, self.by_mass = (nn.Parameter(torch.zeros(members)) for _ in range(3))

    def forward(self, outputs: Outputs, molar_masses: Floats) -> Tensor:
        centres, _ = self.each(features_of(outputs, molar_masses, self.config["endpoint"]))
        return self.target[0] + self.target[1] * centres.mean(1)

    def each(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Each member's standardised centre, and its distance below the ceiling."""
        standard = (features - self.middle) / self.scale
        ceiling = self.ceiling - self.by_mass * (features[:, 1:2] - self.middle[1]) / self.target[1]
        headroom = F.softplus(ceiling - standard @ self.weights - self.offset, beta=1 / _SOFTNESS)
        return ceiling - headroom, headroom.clamp_max(_FAR_BELOW)

    def draws(self, outputs: Outputs, molar_masses: Floats, novelty: Floats, members: Tensor | None = None) -> Draws:
        """`members` is a mask of shape (rows, members) that says which fits speak for each row. The default is all."""
        endpoint = self.config["endpoint"]
        each = torch.stack(self.each(features_of(outputs, molar_masses, endpoint)))
        share = torch.ones_like(each[0]) if members is None else members.float()
        centre, headroom = (each * share).sum(2, keepdim=True) / share.sum(1, keepdim=True)
        values = self.target[0] + self.target[1] * centre + _DEVIATION_SHARE * outputs.deviations[:, endpoint]
        nearness = (0.3 + headroom).log()  # errors shrink and skew toward the ceiling
        if not self.config["rich"]:
            return Draws(values, outputs.embedding[:, :0], nearness)
        base = outputs.draws(endpoint, novelty)
        assert base.extras is not None
        return Draws(values, base.embedding, torch.cat([base.extras, nearness], dim=1))

    def keeping(self, members: Tensor) -> "Assay":
        kept = Assay(len(self.middle), int(members.sum()), self.config["endpoint"], self.config["rich"])
        fitted = {name: value.detach()[..., members] for name, value in self.named_parameters()}
        kept.load_state_dict(self.state_dict() | fitted)
        return kept.requires_grad_(False)


def features_of(outputs: Outputs, molar_masses: Floats, endpoint: int) -> Tensor:
    """The endpoint's own centre, log molar mass, the other endpoints' differences from it, and the embedding."""
    own = outputs.centres[:, endpoint, None]
    others = [index for index in range(outputs.centres.shape[1]) if index != endpoint]
    log_mass = torch.tensor(np.log10(molar_masses.clip(min=1)), dtype=own.dtype)[:, None]
    return torch.cat([own, log_mass, outputs.centres[:, others] - own, outputs.embedding], dim=1)


def fit_assay(
    outputs: Outputs, molar_masses: Floats, endpoint: int, y: Floats, bounds: Ints, weights: Floats, fold: Ints
) -> tuple[Assay, Tensor, Tensor]:
    """Fit every candidate on all rows and without each fold, in one loop, and pick by cross-validation.

    Returns all the fits, a mask of those to keep, and for each row a mask of the like fits that did not see it.
    """
    features = features_of(outputs, molar_masses, endpoint)
    fits = torch.tensor(list(product(_EMBEDDING_PRIORS, (False, True), range(-1, fold.max() + 1))))
    embedding_prior, has_ceiling, held_fold = fits[:, 0].float(), fits[:, 1].bool(), fits[:, 2]
    unseen = torch.from_numpy(fold)[:, None] == held_fold
    row_weights, bound = torch.tensor(weights, dtype=torch.float32)[:, None], torch.from_numpy(bounds)[:, None]

    assay = Assay(features.shape[1], len(fits), endpoint, rich=len(y) >= _ROWS_FOR_A_RICH_CONTEXT)
    size = outputs.embedding.shape[1]
    assay.middle, assay.scale = features.mean(0), features.std(0).clamp_min(1e-3)
    assay.scale[-size:] = assay.scale[-size:].square().sum().sqrt()
    assay.target = torch.tensor([np.median(y), np.std(y)], dtype=torch.float32)
    standard_y = ((torch.from_numpy(y).float() - assay.target[0]) / assay.target[1])[:, None]
    prior_mean = torch.zeros(features.shape[1], 1)
    prior_mean[0] = (assay.scale[0] / assay.target[1]).clamp_max(1)  # the model as it stands
    prior_spread = torch.full_like(assay.weights, _OTHER_PRIOR)
    prior_spread[0], prior_spread[-size:] = _SLOPE_PRIOR, embedding_prior
    assay.weights.data += prior_mean
    assay.ceiling.data = torch.where(has_ceiling, standard_y.quantile(0.85), _NO_CEILING)

    def misses() -> Tensor:
        miss = censored_miss(assay.each(features)[0], standard_y, bound)
        return row_weights * F.smooth_l1_loss(miss, torch.zeros_like(miss), reduction="none", beta=0.1)

    def loss(_: Tensor) -> Tensor:
        prior = ((assay.weights - prior_mean) / prior_spread).square().sum() + (assay.by_mass - 0.5).square().sum()
        return ((misses() * ~unseen).sum() / _NOISE + prior / 2) / len(y)

    train(assay, loss, torch.arange(1), _FOLDS_SCHEDULE)
    assay.requires_grad_(False)
    # The best few are averaged, since the very best of a noisy contest is partly lucky.
    errors = (misses() * unseen).sum(0).reshape(-1, fold.max() + 2).sum(1)
    chosen = (errors <= errors.sort().values[1]).repeat_interleave(int(fold.max()) + 2)
    return assay, chosen & (held_fold < 0), chosen & unseen
