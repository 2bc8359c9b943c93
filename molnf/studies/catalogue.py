"""The studies by name, and turning a user's choices into a plan for one."""

from collections.abc import Callable, Sequence

from molnf.errors import InputError
from molnf.studies import ablations, base_model, methods, outliers, ridge, tutorial
from molnf.studies.datasets import DATASETS, load, superconductivity_is_partial
from molnf.studies.settings import Settings
from molnf.studies.sources import fetch
from molnf.studies.study import Plan, Study

STUDIES = {
    "methods": methods.STUDY,
    "base-model": base_model.STUDY,
    "ablations": ablations.STUDY,
    "outliers": outliers.STUDY,
    "ridge": ridge.STUDY,
    "tutorial": tutorial.STUDY,
}


def find_study(name: str) -> Study:
    _check("study", [name], list(STUDIES))
    return STUDIES[name]


def make_plan(
    study: Study,
    datasets: Sequence[str],
    chosen: Sequence[str],
    runs: int | None,
    settings: Settings,
    warn: Callable[[str], None],
) -> Plan:
    """Check the choices and fetch the data. A set that was not asked for by name is skipped if it cannot be had."""
    every_method = [*study.methods, *methods.ON_TEST_ROWS] if study.methods else []
    _check("data set", datasets, DATASETS if study.datasets else [])
    _check("method", chosen, [*every_method, "all"] if every_method else [])
    if "solubility" in datasets and "solubility" not in study.datasets:
        raise InputError("Only the study 'methods' runs on molecules. Choose a tabular data set.")
    usable = []
    for dataset in dict.fromkeys(datasets or study.datasets):
        try:
            if dataset == "superconductivity" and settings.full:
                fetch("superconductivity.csv")
            load(dataset)
            usable.append(dataset)
        except InputError as error:
            if datasets or (dataset == study.datasets[-1] and not usable):
                raise
            warn(f"Skipping {dataset}. {error}")
    if "superconductivity" in usable and superconductivity_is_partial():
        warn("Superconductivity runs on a fifth of its rows. --full downloads the whole table.")
    return Plan(tuple(usable), tuple(every_method if "all" in chosen else chosen or study.methods), runs, settings)


def _check(kind: str, names: Sequence[str], offered: Sequence[str]) -> None:
    for name in names:
        if not offered:
            raise InputError(f"This study has no choice of {kind}. Leave that option out.")
        if name not in offered:
            raise InputError(f"There is no {kind} {name!r}. Choose from: {', '.join(offered)}.")
