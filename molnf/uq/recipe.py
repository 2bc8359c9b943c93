"""The settings of an MCNF head."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Recipe:
    """How a head is built and fitted. Vary one with `dataclasses.replace(RECIPES["default"], ...)`.

    Attributes:
        cross_fit: Maximise the mixture's likelihood in folds, stop early and add the conformal correction.
            If false, follow the paper: `epochs` passes over resampled errors, with the loss weighted by `tau`.
        passes: Forward passes with dropout on, for each row (the paper's n_MCD).
        components: Centres of the mixture, as means of equal strata of the sorted draws. None keeps every draw;
            1 keeps only their mean, which is the paper's NF baseline.
        embedding_size: Principal components of h(x) kept in the context. None keeps h(x) whole.
        shift: Whether the context may move the location and shape. If false, it sets the width alone.
        folds, max_steps: Used with `cross_fit`. `max_steps` limits the flow's longest stage; others scale with it.
        epochs, tau: Used without `cross_fit`. A small `tau` discounts rows far from their draws.
    """

    cross_fit: bool = True
    passes: int = 50
    components: int | None = 4
    embedding_size: int | None = 32
    shift: bool = True
    splines: int = 1
    bins: int = 8
    hidden: int = 64
    batch_size: int = 128
    learning_rate: float = 3e-3
    folds: int = 5
    max_steps: int = 1500
    epochs: int = 100
    tau: float = 1e10

    def __post_init__(self) -> None:
        for name in ("passes", "bins", "folds"):
            if getattr(self, name) < 2:
                raise ValueError(f"A recipe needs {name} of at least 2, not {getattr(self, name)}.")
        if not self.tau > 0:
            raise ValueError(f"tau must be positive, not {self.tau}.")

    def for_rows(self, rows: int) -> "Recipe":
        """Large fits run into `max_steps` before they overfit, so they take steps up to twice as large."""
        growth = min(2.0, max(1.0, rows / 10_000))
        return replace(self, batch_size=round(self.batch_size * growth), learning_rate=self.learning_rate * growth)


RECIPES = {
    "default": Recipe(),
    "paper": Recipe(
        cross_fit=False, components=None, embedding_size=None, splines=2, bins=16, batch_size=32, learning_rate=1e-3
    ),
}


def as_recipe(recipe: Recipe | str) -> Recipe:
    """The recipe itself, or the one of that name."""
    if isinstance(recipe, Recipe):
        return recipe
    if recipe not in RECIPES:
        raise ValueError(f"There is no recipe {recipe!r}. Choose from: {', '.join(RECIPES)}.")
    return RECIPES[recipe]
