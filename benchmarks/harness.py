"""What the benchmarks share: the peers' environment, timed processes and saved results."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from data.steps import BUILD

MOLNF = [sys.executable, "-m", "molnf"]
RESULTS = Path(__file__).parent / "results"
WORK = BUILD / "benchmarks"
PEERS = ["chemprop==2.3.1", "admet-ai==2.0.1"]


class Usage(NamedTuple):
    seconds: float
    megabytes: float  # the peak of all processes together


def peer(program: str) -> str:
    """A peer's command. Peers pin their own RDKit, so they get an environment of their own."""
    folder = BUILD / "peers"
    if not (folder / "bin" / program).exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        constraints = BUILD.parent / "constraints.txt"
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", "-c", constraints, *PEERS], check=True)
    return str(folder / "bin" / program)


def run(*command: object, memory: bool = False) -> Usage:
    """Run a whole process in the working folder."""
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile() as log:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(list(map(str, command)), cwd=WORK, stdout=log, stderr=log)
        while memory and process.poll() is None:
            with suppress(psutil.Error):
                family = psutil.Process().children(recursive=True)
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.5)
        status = process.wait()
        seconds = time.perf_counter() - start
        if status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()[-3000:].decode(errors='replace')}")
    return Usage(seconds, peak / 1e6)


def best_time(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def save(name: str, results: dict[str, Any]) -> None:
    RESULTS.mkdir(exist_ok=True)
    machine = f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"
    text = json.dumps({"machine": machine} | results, indent=1)
    (RESULTS / f"{name}.json").write_text(text + "\n")
    print(text)
