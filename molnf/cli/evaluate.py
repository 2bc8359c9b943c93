"""`molnf evaluate`."""

import json
import shlex
from typing import Any

from typer import Context

from molnf.cli import options as o

_NOT_FOR_CALIBRATE = ("file", "level", "report", "as_json")


@o.also(o.reading, o.measuring)
def evaluate(
    context: Context,
    file: o.MeasuredFile,
    target: o.Target,
    unit: o.TargetUnit = None,
    level: o.Levels = None,
    model: o.ModelPath = None,
    endpoint: o.Endpoint = None,
    report: o.Report = None,
    as_json: o.Json = False,
) -> None:
    """Measure accuracy, and whether the intervals hold, on measured values."""
    from molnf.models.storage import ModelFile

    o.check_output(report, file, model)
    saved = ModelFile.read(model)
    endpoint = saved.card.endpoint(endpoint)
    data = o.read_dataset(context.params, card=saved.card)

    from molnf.models.model import loaded
    from molnf.scoring.evaluation import evaluate as measure

    evaluation = measure(loaded(saved), data, endpoint, level or ())
    remedy = _calibrate_command(context.params) if evaluation.holds is False else None
    if report is not None:
        from molnf.report.evaluation import write_evaluation_report

        write_evaluation_report(report, evaluation, source=file, remedy=remedy)
    if as_json:
        print(json.dumps(evaluation.to_dict() | {"calibrate_command": remedy}, indent=2))
    else:
        print(evaluation, *([f"To correct them, run: {remedy}"] if remedy else []), sep="\n")


def _calibrate_command(options: dict[str, Any]) -> str:
    given = {name: value for name, value in options.items() if value is not None and name not in _NOT_FOR_CALIBRATE}
    words = [word for name, value in given.items() for word in (f"--{name.replace('_', '-')}", str(value))]
    output = "recalibrated.molnf" if str(options["model"]).endswith("calibrated.molnf") else "calibrated.molnf"
    return shlex.join(["molnf", "calibrate", options["file"], *words, "-o", output])
