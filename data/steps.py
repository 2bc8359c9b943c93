"""Long steps keep their results under `build/`, so that an interrupted rebuild goes on where it stopped."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import joblib

from molnf.files import atomic_path
from molnf.workers import core_count

T = TypeVar("T")
BUILD = Path(__file__).parents[1] / "build"
WORKERS = core_count(int(os.environ.get("MOLNF_WORKERS", "0")))


def step(name: str, compute: Callable[..., T], *arguments: object) -> T:
    path = BUILD / f"{name}.joblib"
    if not path.exists():
        print(f"building {name}", file=sys.stderr, flush=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        result = compute(*arguments)
        with atomic_path(path) as temporary:
            joblib.dump(result, temporary)
    return joblib.load(path)


def on_all_cores(function: Callable[..., T], items: Sequence) -> list[T]:
    return joblib.Parallel(WORKERS)(map(joblib.delayed(function), items))
