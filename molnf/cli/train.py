"""`molnf train`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from molnf.cli import options as o
from molnf.errors import InputError


@o.also(o.reading, o.measuring)
def train(
    context: Context,
    file: o.MeasuredFile,
    target: o.Target,
    output: o.ModelOut = Path("model.molnf"),
    unit: o.TargetUnit = None,
    structures: Annotated[str, Option(metavar="parent|as-drawn", help="Whether to strip and standardise.")] = "parent",
    recipe: Annotated[str, Option(metavar="default|paper", help="How the MCNF head is fitted.")] = "default",
    ensemble: Annotated[int | None, Option(metavar="N", help="Networks to average. Default: 2 to 5, by size.")] = None,
    epochs: Annotated[int | None, Option(min=1, metavar="N", help="Passes over the data. Default: by size.")] = None,
    seed: o.Seed = 0,
    workers: o.Workers = None,
    device: o.Device = "cpu",
) -> None:
    """Fit a model to any numeric property."""
    o.check_output(output, file)
    if output.exists() and context.get_parameter_source("output").name == "DEFAULT":  # type: ignore[union-attr]
        raise InputError(f"{output} exists. Name the model with -o, which may replace a file.")

    from molnf.models.describe import score_table
    from molnf.models.fit import Settings, fit_model

    policy: Any = structures
    settings = Settings(target, policy, recipe, ensemble, epochs, seed, workers, device)
    model = fit_model(o.read_dataset(context.params, policy=policy), settings, show_progress=True)
    model.to_file().write(output)
    o.say(
        *score_table(model.card, model.card.default_endpoint),
        f"Saved {output}. Use it with: molnf predict FILE --model {output}",
    )
