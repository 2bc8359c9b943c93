"""`molnf benchmark`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from molnf.cli import options as o

_STUDIES = "methods, base-model, ablations, outliers, ridge or tutorial."
_DATASETS = "boston, concrete, abalone, protein, wave, superconductivity, romano, romano-mod or solubility"
_METHODS = "dqr, mcd, mcqr, cqr, mccp, nf, mcnf-paper, mcnf, ensemble, cqr-paper, mccp-paper or all"


def benchmark(
    study: Annotated[str, Argument(metavar="STUDY", help=_STUDIES)],
    dataset: Annotated[list[str] | None, Option(metavar="NAME", help=f"{_DATASETS}; may be repeated.")] = None,
    method: Annotated[list[str] | None, Option(metavar="NAME", help=f"{_METHODS}; may be repeated.")] = None,
    runs: Annotated[int | None, Option(min=1, max=1000, metavar="N", help="Default: the study's own number.")] = None,
    json: Annotated[Path | None, Option(metavar="OUT", help="Write a record for each run and method.")] = None,
    figures: Annotated[Path | None, Option(metavar="FOLDER", help="Draw the study's figures there.")] = None,
    results: Annotated[Path | None, Option(metavar="FILE", help="Show saved --json records; run nothing.")] = None,
    full: Annotated[bool, Option("--full", help="The published setting with no cuts. It takes many hours.")] = False,
    quick: Annotated[bool, Option("--quick", help="A toy size, to check that the study runs.")] = False,
    seed: Annotated[int, Option(min=0, max=10**6, metavar="N", help="Seeds every random choice.")] = 0,
    workers: o.Workers = None,
) -> None:
    """Rerun a published study. An interrupted one resumes where it stopped."""
    from molnf.files import check_writable, refuse_overwrite
    from molnf.studies.catalogue import find_study, make_plan
    from molnf.studies.output import load_records, print_tables, save_figures
    from molnf.studies.settings import Settings
    from molnf.studies.study import run_jobs, save_records

    chosen = find_study(study)
    if figures:
        figures.mkdir(parents=True, exist_ok=True)
    if json:
        refuse_overwrite(json, results)
        check_writable(json)
    if results:
        records = load_records(chosen, results, dataset or [], method or [])
    else:
        plan = make_plan(chosen, dataset or [], method or [], runs, Settings(full, quick, seed), warn=o.say)
        records = run_jobs(chosen.jobs(plan), workers)
    if json:
        save_records(records, json)
    print_tables(chosen, records)
    if figures:
        o.say(*(f"Drew {path}" for path in save_figures(chosen, records, figures)))
