"""How torch is run: its device, its threads and its start-up."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

import torch

from molnf.errors import InputError

_COMPILER = "torch._dynamo"


def check_device(device: str) -> None:
    if device not in ("cpu", "cuda"):
        raise InputError(f"The device is cpu or cuda, not {device!r}.")
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA GPU here. Use --device cpu, or install a CUDA build of torch.")


@contextmanager
def one_thread() -> Iterator[None]:
    """Our matrices are too small for threads to pay, and results then do not depend on the number of cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def compiler_deferred() -> Iterator[None]:
    """PyG imports torch's compiler without using it, which takes a third of our start-up.

    While this is open, that import gets a stand-in. The first use of the compiler, now or later, loads the real one.
    """
    stand_in = _DeferredCompiler(_COMPILER)
    sys.modules.setdefault(_COMPILER, stand_in)
    try:
        yield
    finally:
        stand_in.withdraw()


class _DeferredCompiler(ModuleType):
    def withdraw(self) -> None:
        if sys.modules.get(_COMPILER) is self:
            del sys.modules[_COMPILER]

    def __getattr__(self, name: str) -> Any:
        if name == "__file__":  # `inspect` asks every module for this
            raise AttributeError(name)
        self.withdraw()
        return getattr(import_module(_COMPILER), name)
