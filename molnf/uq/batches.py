"""Tensors, arrays and loaders -> the arguments of a network's forward pass, and any targets that come with them."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, TensorDataset

_BATCH_ROWS = 2048


def batches(net: nn.Module, x: Any) -> Iterator[tuple[list[Any], Any]]:
    """Yield (arguments, targets or None) for each batch of `x`, on the network's device."""
    if isinstance(x, list | tuple) and len(x) and np.isscalar(x[0][0] if isinstance(x[0], list) else x[0]):
        x = np.asarray(x)
    if isinstance(x, Tensor) or hasattr(x, "__array__"):
        x = _tensor(x).split(_BATCH_ROWS)
    elif _is_graph(x) or isinstance(x, Mapping) or not isinstance(x, Iterable | Dataset):
        x = [x]
    elif isinstance(x, TensorDataset):
        x = zip(*(tensor.split(_BATCH_ROWS) for tensor in x.tensors), strict=True)
    parameters = [
        parameter
        for parameter in inspect.signature(net.forward).parameters.values()
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
    ]
    weight = next((tensor for tensor in net.parameters() if tensor.is_floating_point()), torch.zeros(()))
    for batch in x:
        arguments, y = _split(batch, parameters)
        yield [_moved(argument, weight) for argument in arguments], y


def shuffles(x: Any) -> bool:
    """Whether `x` is a loader that does not keep its rows in order."""
    return isinstance(x, DataLoader) and "Random" in type(getattr(x.batch_sampler, "sampler", x.sampler)).__name__


def _split(batch: Any, parameters: list[inspect.Parameter]) -> tuple[list[Any], Any]:
    required = max(1, sum(parameter.default is parameter.empty for parameter in parameters))
    if type(batch) in (list, tuple):
        return list(batch[:required]), batch[required] if len(batch) > required else None

    def field(name: str, default: Any = None) -> Any:
        if isinstance(batch, Mapping):
            return batch.get(name, default)
        return getattr(batch, name, default)

    # forward(x, edge_index, batch) takes a graph's fields by name; forward(data) takes the batch whole.
    by_name = required > 1 or (isinstance(batch, Mapping) and bool(parameters) and parameters[0].name in batch)
    if not by_name:
        return [batch], field("y")
    absent = inspect.Parameter.empty
    arguments = [field(parameter.name, parameter.default) for parameter in parameters]
    if missing := [p.name for p, argument in zip(parameters, arguments, strict=True) if argument is absent]:
        raise ValueError(f"The network takes {', '.join(missing)}, which the batch lacks. Use a loader of tuples.")
    return arguments, field("y")


def _is_graph(x: Any) -> bool:
    return hasattr(x, "edge_index") and not isinstance(x, Dataset)


def _tensor(values: Any) -> Tensor:
    return values if isinstance(values, Tensor) else torch.from_numpy(np.array(values))


def _moved(argument: Any, weight: Tensor) -> Any:
    if isinstance(argument, Tensor | np.ndarray):
        tensor = _tensor(argument)
        # A copy, in case the network works in place on its input.
        return tensor.to(weight.device, weight.dtype if tensor.is_floating_point() else None, copy=True)
    return argument.clone().to(weight.device) if _is_graph(argument) and weight.device.type != "cpu" else argument
