"""The one exception that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A call, file or model that cannot be used. The message names the cause and the remedy."""


@contextmanager
def extra(name: str, feature: str) -> Iterator[None]:
    """Around the imports of an optional dependency, so that its absence names the extra to install."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{feature} needs the {name} extra. In molnf's folder, run: pip install '.[{name}]'"
        ) from error
