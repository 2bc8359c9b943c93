"""`molnf calibrate`."""

from typer import Context

from molnf.cli import options as o


@o.also(o.reading, o.measuring)
def calibrate(
    context: Context,
    file: o.MeasuredFile,
    target: o.Target,
    output: o.ModelOut,
    unit: o.TargetUnit = None,
    model: o.ModelPath = None,
    endpoint: o.Endpoint = None,
    seed: o.Seed = 0,
) -> None:
    """Adapt a model to 30 or more of your own measurements."""
    from molnf.models.storage import ModelFile

    o.check_output(output, file, model)
    saved = ModelFile.read(model)
    endpoint = saved.card.endpoint(endpoint)
    data = o.read_dataset(context.params, card=saved.card)

    from molnf.models.calibrate import calibrate as adapt
    from molnf.models.describe import score_table
    from molnf.models.model import loaded

    adapted = adapt(loaded(saved), data, endpoint, seed=seed)
    adapted.to_file().write(output)
    card = adapted.card
    print(*score_table(card, card.default_endpoint), *card.limits, sep="\n")
    o.say(f"Saved {output}, adapted from {endpoint}. Use it with: molnf predict FILE --model {output}")
