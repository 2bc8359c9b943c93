"""`MoleculeRegressor`, the scikit-learn face of a model."""

import copy
import html
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from molnf.chem.inputs import as_texts
from molnf.chem.prepare import Policy
from molnf.chem.units import Floats
from molnf.errors import InputError
from molnf.models.calibrate import calibrate
from molnf.models.card import Card
from molnf.models.dataset import Dataset, build_dataset
from molnf.models.describe import describe
from molnf.models.explain import Explanation, explain
from molnf.models.fit import Settings, fit_model
from molnf.models.model import Model, loaded
from molnf.models.storage import ModelFile
from molnf.scoring.evaluation import Evaluation, evaluate
from molnf.scoring.request import Request
from molnf.scoring.stream import score_all
from molnf.tables.measured import Values, parse_values
from molnf.uq.distribution import PredictiveDistribution


class MoleculeRegressor(RegressorMixin, BaseEstimator):
    """Graph networks with an MCNF head, from structures to a calibrated distribution of one property.

    `X` holds SMILES, InChIs or RDKit molecules. `y` holds numbers, or text such as "<1" for a bound.

    Args:
        structures: "parent" strips salts and standardises; "as-drawn" takes whatever RDKit parses.
        recipe: The MCNF recipe, "default" or "paper".
        ensemble: How many networks to average. The default is 2, and up to 5 on small data.
        epochs: Passes over the data. The default depends on its size.
        unit: The unit of `y`, if it is a solubility. Predictions are then in logS.
        target: The property's name. The default is the name of `y`, if that is a Series.
        endpoint: Which endpoint of a loaded model to predict.
        workers: Cores to use. The default is all.
    """

    def __init__(
        self,
        *,
        structures: Policy = "parent",
        recipe: str = "default",
        ensemble: int | None = None,
        epochs: int | None = None,
        unit: str | None = None,
        target: str | None = None,
        endpoint: str | None = None,
        seed: int = 0,
        workers: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.structures = structures
        self.recipe = recipe
        self.ensemble = ensemble
        self.epochs = epochs
        self.unit = unit
        self.target = target
        self.endpoint = endpoint
        self.seed = seed
        self.workers = workers
        self.device = device

    def fit(self, X: Any, y: Any) -> Self:
        """Train anew. Rows that cannot be used are left out, and `summary_` says which and why."""
        target = self.target or str(getattr(y, "name", None) or "y")
        settings = Settings(
            target, self.structures, self.recipe, self.ensemble, self.epochs, self.seed, self.workers, self.device
        )
        data = build_dataset(as_texts(X), _values(y), unit=self.unit, policy=self.structures)
        self.file_, self.summary_ = fit_model(data, settings, show_progress=True).to_file(), data.summary()
        self.endpoint = None
        return self

    def predict(self, X: Any) -> Floats:
        """The median for each structure, or NaN where there is no number."""
        return self._quantiles(X, ())[0]

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """The ends of the central interval, shape (n, 2)."""
        return np.column_stack(self._quantiles(X, [level])[1:3])

    def predict_distribution(self, X: Any) -> PredictiveDistribution:
        return self._model.predict(as_texts(X), self.endpoint).distribution

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² over the rows that have both a prediction and an exact value."""
        predicted, data = self.predict(X), self._dataset(X, y, None)
        rows, values = data.rows[data.bounds == 0], data.values[data.bounds == 0]
        weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
        return float(r2_score(values, predicted[rows], sample_weight=weights))

    def calibrate(self, X: Any, y: Any, *, unit: str | None = None) -> Self:
        """A new model, adapted to these measurements. Its card has cross-validated scores, before and after."""
        data = self._dataset(X, y, unit)
        adapted = copy.copy(self)
        adapted.file_ = calibrate(self._model, data, self.endpoint, seed=self.seed).to_file()
        adapted.summary_, adapted.endpoint = data.summary(), None
        return adapted

    def evaluate(self, X: Any, y: Any, *, unit: str | None = None, levels: Sequence[float] = ()) -> Evaluation:
        """Accuracy and calibration against measured values."""
        return evaluate(self._model, self._dataset(X, y, unit), self.endpoint, levels)

    def explain(self, structure: Any) -> Explanation:
        """Each atom's contribution to one molecule's prediction."""
        texts = as_texts(structure)
        if len(texts) != 1:
            raise InputError(f"explain takes one structure, not {len(texts)}.")
        return explain(self._model, texts[0], self.endpoint)

    def save(self, path: str | Path) -> None:
        self.model_file().write(path)

    @property
    def card(self) -> Card:
        return self.model_file().card

    def model_file(self) -> ModelFile:
        check_is_fitted(self)
        return self.file_

    @property
    def _model(self) -> Model:
        return loaded(self.model_file(), self.device)

    def _quantiles(self, X: Any, levels: Sequence[float]) -> list[Floats]:
        request = Request.of(self.card, level=levels, endpoint=self.endpoint, device=self.device)
        return score_all(self.file_, request, as_texts(X), self.workers)

    def _dataset(self, X: Any, y: Any, unit: str | None) -> Dataset:
        return build_dataset(as_texts(X), _values(y), unit=unit or self.unit, card=self.card)

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        if not hasattr(self, "file_"):
            return super()._repr_mimebundle_(**kwargs)
        text = f"{self!r}\n\n{describe(self.file_)}"
        return {"text/plain": text, "text/html": f"<pre style='white-space: pre-wrap'>{html.escape(text)}</pre>"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = tags.input_tags.string = True
        return tags


def load(path: str | Path | None = None, *, endpoint: str | None = None) -> MoleculeRegressor:
    """The model saved at `path`, or the shipped solubility model."""
    file = ModelFile.read(path)
    card = file.card
    card.endpoint(endpoint)
    model = MoleculeRegressor(structures=card.structures, recipe=card.recipe, endpoint=endpoint)
    model.file_ = file
    return model


def _values(y: Any) -> Values:
    cells = np.asarray(y, dtype=object)
    if cells.ndim == 0 or cells.size != len(cells):
        raise InputError(f"y needs one value for each structure, but has shape {cells.shape}.")
    return parse_values(cells.ravel().tolist())
