"""The command line. Each command's module imports what is slow only once it runs."""

import gc
import os
import signal
import sys

import typer

from molnf.cli.benchmark import benchmark
from molnf.cli.calibrate import calibrate
from molnf.cli.evaluate import evaluate
from molnf.cli.explain import explain
from molnf.cli.info import info
from molnf.cli.predict import predict
from molnf.cli.train import train
from molnf.errors import InputError

app = typer.Typer(
    help="Predict aqueous solubility, or any property, with a calibrated distribution for each molecule.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (predict, train, calibrate, evaluate, explain, info, benchmark):
    app.command()(command)


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status."""
    arguments = [
        part for word in arguments for part in (word.split("=", 1) if word.startswith("--smiles=") else [word])
    ]
    try:
        app(arguments, prog_name="molnf")
    except SystemExit as exit_:
        return int(exit_.code or 0)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        print(f"Error: {error.strerror or error}{place}. No existing file was changed.", file=sys.stderr)
    return 2


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # unwinds, so that no draft file is left
    gc.set_threshold(100_000)  # importing torch makes a million objects, and no garbage
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # a closed pipe or full disk, which Python would report again on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = status or 2
    gc.freeze()  # spares a second of collecting on the way out
    sys.exit(status)
