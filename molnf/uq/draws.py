"""Monte Carlo dropout on any network, without changing it."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

_ELEMENT_DROPOUT = (F.dropout, torch.dropout)
_CHANNEL_DROPOUT = (F.dropout1d, F.dropout2d, F.dropout3d)


@dataclass(frozen=True)
class Draws:
    """What a head knows about each row.

    Attributes:
        values: (n, passes), one prediction for each dropout mask.
        embedding: (n, d), h(x) averaged over the passes. The head reduces and regularises it.
        extras: (n, k), a few strong features, such as a novelty score, that always enter the context.
    """

    values: Tensor
    embedding: Tensor
    extras: Tensor | None = None

    def __post_init__(self) -> None:
        shapes = [tuple(part.shape) for part in self._parts()]
        if any(len(shape) != 2 or shape[0] != shapes[0][0] for shape in shapes):
            raise ValueError(f"Draws need two-dimensional tensors with the same number of rows, not shapes {shapes}.")

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Draws":
        return Draws(*(torch.atleast_2d(part[rows]) for part in self._parts()))

    @staticmethod
    def concatenate(chunks: Sequence["Draws"]) -> "Draws":
        return Draws(*(torch.cat(parts) for parts in zip(*(chunk._parts() for chunk in chunks), strict=True)))

    def _parts(self) -> list[Tensor]:
        return [part for part in (self.values, self.embedding, self.extras) if part is not None]


def dropout_masks(shape: Sequence[int], rate: float, passes: int, seed: int) -> Tensor:
    """Scaled masks of shape (passes, *shape), fixed by the seed.

    Each unit is dropped in `rate` of the passes, to the nearest one. With independent masks, the noise in the mean
    of the draws would be a bias shared by all rows.
    """
    noise = torch.rand(*shape, passes + 1, generator=torch.Generator().manual_seed(seed))
    stratified = (noise[..., 1:].argsort(-1) + noise[..., :1]) / passes
    return ((stratified >= rate) / max(1 - rate, 1e-12)).movedim(-1, 0).contiguous()


def dropout_passes(
    net: nn.Module,
    inputs: Sequence[Any],
    passes: int = 50,
    layer: str | None = None,
    seed: int = 0,
    shared_masks: bool = True,
) -> tuple[Tensor, Tensor]:
    """Run `net(*inputs)` with dropout on, and return its outputs (n, passes, outputs) and mean h(x) (n, d).

    h(x) is the output of the module named `layer`, or else the input of the last linear layer. Shared masks are
    the same for all rows, so a row's draws do not depend on its batch. They are also the same for all the nodes of a
    graph, which spreads the draws more than ordinary dropout inside message passing does.
    """
    mode = _ForcedDropout(passes, seed, shared_masks)
    outputs, total = [], torch.zeros(())
    with _evaluating(net), _recording(net, layer) as recorded:
        torch.default_generator.manual_seed(seed)
        for index in range(passes):
            mode.start_pass(index)
            with mode:
                output = net(*inputs)
            if not mode.calls:
                raise ValueError(
                    "The network applied no dropout, so it has no draws. Give it nn.Dropout layers or F.dropout "
                    "calls with a rate above 0; dropout inside LSTM or attention kernels cannot be reached."
                )
            outputs.append(_as_rows(output, "The network's output"))
            total = total + _embedding(mode.linear_input if layer is None else recorded.pop("output", None), layer)
    if len(total) != len(outputs[0]):
        raise ValueError(
            f"h(x) has {len(total)} rows for {len(outputs[0])} predictions. "
            "Name a layer whose output has one row for each prediction, such as a graph network's readout."
        )
    return torch.stack(outputs, 1).cpu(), (total / passes).cpu()


def plain_pass(net: nn.Module, inputs: Sequence[Any]) -> Tensor:
    """`net(*inputs)` without dropout, as (n, outputs)."""
    with _evaluating(net):
        return _as_rows(net(*inputs), "The network's output").cpu()


def dropout_draws(
    net: nn.Module,
    *inputs: Any,
    passes: int = 50,
    layer: str | None = None,
    output: int | None = None,
    extras: Callable[[Tensor], Tensor] | None = None,
    seed: int = 0,
    shared_masks: bool = True,
) -> Draws:
    """The draws of `net(*inputs)`.

    For a network with several outputs, `output` picks the one to model, and `extras` may turn the means of all of
    them (n, outputs) into strong context features (n, k).
    """
    outputs, embedding = dropout_passes(net, inputs, passes, layer, seed, shared_masks)
    count = outputs.shape[-1]
    if (output is None and count > 1) or not -count <= (output or 0) < count:
        raise ValueError(f"The network has {count} outputs for each row. Pick one with output=0 to {count - 1}.")
    return Draws(outputs[..., output or 0], embedding, extras(outputs.mean(1)) if extras else None)


class _ForcedDropout(TorchFunctionMode):
    """Applies dropout wherever it is called. Switching nn.Dropout modules on would miss `F.dropout` calls."""

    def __init__(self, passes: int, seed: int, shared: bool) -> None:
        super().__init__()
        self.passes, self.seed, self.shared = passes, seed, shared
        self.masks: dict[tuple[int, tuple[int, ...]], Tensor] = {}
        self.start_pass(0)

    def start_pass(self, index: int) -> None:
        self.index, self.calls = index, 0
        self.linear_input: Tensor | None = None

    def __torch_function__(self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        kwargs = kwargs or {}
        if func is F.linear:
            self.linear_input = args[0]
        elif func in _ELEMENT_DROPOUT or func in _CHANNEL_DROPOUT:
            rate = args[1] if len(args) > 1 else kwargs["p"]
            if rate > 0:
                self.calls += 1
                if not self.shared:
                    return func(args[0], rate, True)
                return args[0] * self._mask(args[0], rate, by_channel=func in _CHANNEL_DROPOUT)
        return func(*args, **kwargs)

    def _mask(self, x: Tensor, rate: float, by_channel: bool) -> Tensor:
        shape = (x.shape[1],) + (1,) * (x.ndim - 2) if by_channel else tuple(x.shape[1:])
        key = (self.calls, shape)
        if key not in self.masks:
            self.masks[key] = dropout_masks(shape, rate, self.passes, self.seed * 1009 + self.calls).to(x)
        return self.masks[key][self.index]


@contextmanager
def _evaluating(net: nn.Module) -> Iterator[None]:
    """Evaluation mode, so that BatchNorm keeps its statistics; flags and random state are put back afterwards."""
    flags = [(module, module.training) for module in net.modules()]
    try:
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            net.eval()
            yield
    finally:
        for module, training in flags:
            module.training = training


@contextmanager
def _recording(net: nn.Module, layer: str | None) -> Iterator[dict[str, Tensor]]:
    recorded: dict[str, Tensor] = {}

    def record(module: nn.Module, inputs: Any, output: Any) -> None:
        # Cloned, because an in-place ReLU may come next.
        recorded["output"] = _as_rows(output, f"The output of layer {layer!r}").clone()

    with ExitStack() as stack:
        if layer is not None:
            modules = dict(net.named_modules())
            if layer not in modules:
                raise ValueError(f"The network has no layer {layer!r}. It has: {', '.join(filter(None, modules))}.")
            stack.enter_context(modules[layer].register_forward_hook(record))
        yield recorded


def _embedding(activation: Tensor | None, layer: str | None) -> Tensor:
    if activation is None:
        missing = "no linear layer" if layer is None else f"no layer {layer!r}"
        raise ValueError(f"The network ran {missing} to take h(x) from. Name one that it runs with layer=.")
    return _as_rows(activation, "h(x)")


def _as_rows(value: Any, what: str) -> Tensor:
    if not isinstance(value, Tensor):
        raise ValueError(f"{what} is a {type(value).__name__}, but a tensor is needed.")
    value = torch.atleast_1d(value)  # a final squeeze() leaves a batch of one without dimensions
    return value.reshape(len(value), math.prod(value.shape[1:])).to(torch.promote_types(value.dtype, torch.float32))
