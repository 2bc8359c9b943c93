"""Where torch computes."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from molnf.errors import InputError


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
