"""How large a study is: the published setting, the cuts that keep it affordable, and a toy size."""

import math
from dataclasses import dataclass, replace

from molnf.models.learners import DQR, PAPER_GNN, TUTORIAL_MLP, Examples, Learner
from molnf.studies.datasets import Split, load, split
from molnf.uq.recipe import RECIPES, Recipe

LEVEL = 0.9
_LARGE = 1000  # training rows above which ensembles are cut
_MAIN_STEPS, _ENSEMBLE_STEPS, _SIDE_STEPS = 256, 24, 128  # the most batches an epoch; larger sets get larger batches


@dataclass(frozen=True)
class Settings:
    """`full` removes every cut. `quick` runs the same code at a toy size, where the figures mean nothing."""

    full: bool = False
    quick: bool = False
    seed: int = 0

    def run_seed(self, run: int) -> int:
        return 1000 * self.seed + run

    def split(self, dataset: str, run: int) -> Split:
        return split(load(dataset, self.run_seed(run)), self.run_seed(run), 150 if self.quick else None)

    def count(self, published: int) -> int:
        """A number of epochs, passes, members or the like."""
        return max(2, published // 50) if self.quick else published

    def repeats(self, asked: int | None) -> int:
        """The runs of a side study."""
        return asked or (20 if self.full else 1)

    def base_learner(self, train: Examples) -> Learner:
        learner = PAPER_GNN if train.are_graphs else DQR
        return self._shortened(learner.rescheduled(batch_size=self._batch(32, len(train), _MAIN_STEPS)))

    def folds(self, train: Examples) -> int:
        return 3 if train.are_graphs and not self.full else 5

    def baseline_passes(self, train: Examples) -> int:
        """For MCD, MCQR and MCCP."""
        return self.count(200 if train.are_graphs and not self.full else 1000)

    def candidate_learner(self, rows: int, epochs: int = 100) -> Learner:
        """For the side studies, which pick their base model from 15."""
        return self._shortened(DQR.rescheduled(epochs=epochs, batch_size=self._batch(32, rows, _SIDE_STEPS)))

    def ensemble(self, rows: int) -> tuple[Learner, int]:
        """The tutorial's network, and how many members to train."""
        if rows <= _LARGE or self.full:
            return self._shortened(TUTORIAL_MLP), self.count(30)
        return self._shortened(TUTORIAL_MLP.rescheduled(batch_size=self._batch(16, rows, _ENSEMBLE_STEPS))), 5

    def paper_recipe(self, rows: int) -> Recipe:
        paper = RECIPES["paper"]
        return replace(paper, epochs=self.count(paper.epochs), batch_size=self._batch(32, rows, _MAIN_STEPS))

    def default_recipe(self) -> Recipe:
        return replace(RECIPES["default"], max_steps=self.count(RECIPES["default"].max_steps))

    def _shortened(self, learner: Learner) -> Learner:
        return learner.rescheduled(epochs=self.count(learner.schedule.epochs))

    def _batch(self, published: int, rows: int, steps: int) -> int:
        return published if self.full else max(published, math.ceil(rows / steps))
