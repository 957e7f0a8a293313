"""Soft-DTW as a PyTorch loss.

The operator returns its gradients beside its values, and the backward pass only scales them. So no
table outlives the call, and autograd keeps nothing larger than the inputs.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpudtw._inputs.docstrings import documented

try:
    import torch
    from torch import Tensor
except ImportError as error:
    raise ImportError('gpudtw.torch needs PyTorch. In a clone of gpudtw, run: pip install ".[torch]"') from error

from gpudtw import _backends
from gpudtw._backends import MAX_GPU_STEPS
from gpudtw._core.arrays import view
from gpudtw._core.batch import Batch
from gpudtw._core.location import ArrayLocation
from gpudtw._core.public import numbered, unnumbered
from gpudtw._engine.soft_engine import Matched
from gpudtw._inputs.options import LayoutOption, parse_layout
from gpudtw._inputs.parameters import parse_flag
from gpudtw._inputs.reading import LAYOUT_ADVICE, refuse_single_steps
from gpudtw.measures.softness import Derivatives, parse_gamma
from gpudtw.measures.window import Window, WindowOption

__all__ = ["SoftDTWLoss", "soft_dtw"]

REDUCTIONS = ("mean", "sum", "none")
MAX_FLOAT32_STEPS = 1 << 13  # Longer sums can stall in float32 where gamma is small, so they are taken in float64.


@documented
def soft_dtw(
    x: Tensor,
    y: Tensor,
    *,
    gamma: float = 1.0,
    window: WindowOption = None,
    divergence: bool = False,
    x_lengths: Sequence[int] | Tensor | None = None,
    y_lengths: Sequence[int] | Tensor | None = None,
    layout: LayoutOption = None,
) -> Tensor:
    """The soft-DTW of x[i] with y[i], with gradients for both.

    Parameters
    ----------
    x : Tensor
        (batch, time) or (batch, time, channels). NaN in an item gives NaN in its loss.
    y : Tensor
        As many items of as many channels, on the same device.
    x_lengths : sequence of int or None
        The steps of each item of x that count. The rest may hold anything, and gets a gradient of 0. They are read
        on the host, so a list or a CPU tensor spares a wait for the GPU.
    y_lengths : sequence of int or None
        The same for y.
    layout : {"time_first", "channels_first"} or None
        The order of an item's axes. None means time first, but refuses items of one step with several channels.

    Returns
    -------
    Tensor of shape (batch,)
        The values. Half precision is computed, and returned, in float32.

    Examples
    --------
    >>> import torch
    >>> x, y = torch.tensor([[0.0, 5.0]], requires_grad=True), torch.tensor([[1.0, 5.0]])
    >>> gpudtw.torch.soft_dtw(x, y, gamma=0.01).sum().backward()
    >>> x.grad.round().int().tolist()
    [[-2, 0]]
    """
    x, y = _time_first(x, y, layout)
    if not torch.compiler.is_compiling():  # Otherwise the operator checks them, when it runs.
        gamma, window, divergence = _parsed(gamma, window, divergence)
    narrow = all(side.is_floating_point() and side.dtype != torch.float64 for side in (x, y))
    short = x.shape[1] <= MAX_FLOAT32_STEPS and y.shape[1] <= MAX_FLOAT32_STEPS
    dtype, tracked = torch.float32 if narrow and short else torch.float64, torch.is_grad_enabled()
    lengths = [None if given is None else torch.as_tensor(given, device="cpu") for given in (x_lengths, y_lengths)]
    needs = tracked and x.requires_grad, tracked and y.requires_grad
    values = _operator(x.to(dtype), y.to(dtype), *lengths, gamma, window, divergence, *needs)[0]
    return values.float() if narrow else values


@documented
class SoftDTWLoss(torch.nn.Module):
    """Soft-DTW as a loss.

    Parameters
    ----------
    reduction : {"mean", "sum", "none"}
        How the values of a batch are combined.
    layout : {"time_first", "channels_first"} or None
        The order of an item's axes. None means time first, but refuses items of one step with several channels.

    Attributes
    ----------
    gamma, window, divergence, reduction, layout : object
        The parameters, which may be changed between calls.

    Examples
    --------
    >>> import torch
    >>> forecast = torch.zeros(8, 50, 3, requires_grad=True)
    >>> loss = gpudtw.torch.SoftDTWLoss(gamma=0.1, divergence=True)(forecast, torch.ones(8, 40, 3))
    >>> loss.backward()
    >>> forecast.grad.shape
    torch.Size([8, 50, 3])
    """

    def __init__(
        self,
        gamma: float = 1.0,
        *,
        reduction: str = "mean",
        window: WindowOption = None,
        divergence: bool = False,
        layout: LayoutOption = None,
    ) -> None:
        super().__init__()
        if reduction not in REDUCTIONS:
            raise ValueError(f'reduction must be "mean", "sum" or "none", got {reduction!r}.')
        self.gamma, self.window, self.divergence = _parsed(gamma, window, divergence)
        self.reduction, self.layout = reduction, parse_layout(layout)

    def __getstate__(self) -> dict[str, Any]:
        return numbered(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"layout": None} | unnumbered(state))  # 0.1.0 had no layout.

    @documented
    def forward(
        self,
        x: Tensor,
        y: Tensor,
        x_lengths: Sequence[int] | Tensor | None = None,
        y_lengths: Sequence[int] | Tensor | None = None,
    ) -> Tensor:
        """Compute the loss of a batch.

        Parameters
        ----------
        x : Tensor
            (batch, time) or (batch, time, channels). NaN in an item gives NaN in its loss.
        y : Tensor
            As many items of as many channels, on the same device.
        x_lengths : sequence of int or None
            The steps of each item of x that count. The rest may hold anything, and gets a gradient of 0. They are read
            on the host, so a list or a CPU tensor spares a wait for the GPU.
        y_lengths : sequence of int or None
            The same for y.

        Returns
        -------
        Tensor
            A scalar, or with reduction="none" a value for each item.
        """
        losses = soft_dtw(
            x,
            y,
            gamma=self.gamma,
            window=self.window,
            divergence=self.divergence,
            x_lengths=x_lengths,
            y_lengths=y_lengths,
            layout=self.layout,
        )
        return losses if self.reduction == "none" else losses.sum() if self.reduction == "sum" else losses.mean()

    def extra_repr(self) -> str:
        names = "gamma", "reduction", "window", "divergence", "layout"
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in names)


def _parsed(gamma: Any, window: Any, divergence: Any) -> tuple[float, WindowOption, bool]:
    """The checked options as plain Python values, which the operator's schema takes."""
    parsed = Window.parse(window)
    if window is not None:
        window = min(parsed.steps, 1 << 62) if parsed.share is None else float(parsed.share)
    return parse_gamma(gamma), window, parse_flag("divergence", divergence)


def _time_first(x: Any, y: Any, layout: Any) -> tuple[Tensor, Tensor]:
    """Both batches, checked. Many channels over few steps are usual in training, so they need no layout."""
    for name, side in (("x", x), ("y", y)):
        if not isinstance(side, Tensor):
            raise TypeError(f"{name} must be a tensor, got {type(side).__name__}. gpudtw.soft_dtw takes arrays.")
        if side.is_complex():
            raise ValueError(f"{name} must hold real numbers, but holds {side.dtype} values.")
        if side.ndim not in (2, 3) or 0 in side.shape[1:]:
            raise ValueError(
                f"{name} must be (batch, time) or (batch, time, channels), with at least one step and channel; "
                f"its shape is {tuple(side.shape)}."
            )
    if x.device != y.device:
        raise ValueError(f"x is on {x.device} but y is on {y.device}. Move them to one device.")
    if x.device.type not in ("cpu", "cuda", "meta"):
        raise ValueError(f"The tensors are on {x.device}. Move them to the CPU or a CUDA device.")
    shapes = tuple(x.shape), tuple(y.shape)
    if layout == "channels_first":
        x, y = (side.transpose(1, 2) if side.ndim == 3 else side for side in (x, y))
    elif layout not in (None, "time_first"):
        parse_layout(layout)
    if x.shape[0] != y.shape[0] or _channels(x) != _channels(y):
        raise ValueError(
            f"x and y must have the same batch size and channels, but their shapes are {shapes[0]} and {shapes[1]}. "
            f"{LAYOUT_ADVICE}"
        )
    refuse_single_steps("The items of x and y", shapes[0][1:], shapes[1][1:], layout)
    return x, y


def _channels(side: Tensor) -> int:
    return side.shape[2] if side.ndim == 3 else 1


def _batch(side: Tensor, given: Tensor | None, window: Window, name: str) -> Batch:
    count, steps = side.shape[:2]
    if side.is_cuda and steps > MAX_GPU_STEPS:
        raise ValueError(f"On a GPU a series may have up to {MAX_GPU_STEPS:,} steps, but {name} has {steps:,}.")
    if given is None:
        lengths, radii = np.full(count, steps), np.full(count, window.radius(steps))
    else:
        if given.is_floating_point() or given.is_complex() or given.dtype == torch.bool or given.shape != (count,):
            raise ValueError(
                f"{name}_lengths must hold one integer for each of the {count} items, but is {given.dtype} "
                f"of shape {tuple(given.shape)}."
            )
        lengths = given.cpu().numpy().astype(np.int64)
        for index in np.flatnonzero((lengths < 1) | (lengths > steps)):
            raise ValueError(
                f"{name}_lengths[{index}] is {lengths[index]}, but {name} has room for 1 to {steps} steps."
            )
        radii = window.radii(lengths)
    values = view(side.contiguous()).reshape(count * steps, -1)
    return Batch(values, np.arange(0, count * steps, steps), lengths, radii)


def _outputs(x: Tensor, y: Tensor, *options: Any) -> tuple[Tensor, Tensor, Tensor]:
    """Room for the values, and a zero gradient for each side. A gradient that is not needed is empty."""
    by_x, by_y = (
        side.new_zeros(side.shape) if needed else side.new_empty(0)
        for side, needed in zip((x, y), options[-2:], strict=True)
    )
    return x.new_empty(x.shape[0]), by_x, by_y


def _compute(
    x: Tensor,
    y: Tensor,
    x_lengths: Tensor | None,
    y_lengths: Tensor | None,
    gamma: float,
    window: WindowOption,
    divergence: bool,
    *needs: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    if x.dtype != y.dtype or x.dtype not in (torch.float32, torch.float64):
        raise ValueError(f"The operator takes two float32 or two float64 tensors, got {x.dtype} and {y.dtype}.")
    gamma, band, outputs = parse_gamma(gamma), Window.parse(window), _outputs(x, y, *needs)
    if len(x) == 0:
        return outputs
    location = ArrayLocation.of(x)
    with location.entered():
        left, right = _batch(x, x_lengths, band, "x"), _batch(y, y_lengths, band, "y")
        by_x, by_y = (
            view(gradient).reshape(len(x), -1, left.channels) if needed else None
            for gradient, needed in zip(outputs[1:], needs, strict=True)
        )
        matched = Matched(_backends.holding(left.values), location, gamma, torch.get_num_threads())
        fill = matched.fill_divergence if divergence else matched.fill
        fill(left, right, view(outputs[0]), Derivatives(by_x, by_y) if any(needs) else None)
    return outputs


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.mark_non_differentiable(*output[1:])
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*output[1:])


def _backward(ctx: Any, upstream: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
    if torch.is_grad_enabled():
        raise RuntimeError("Soft-DTW has no second derivative here, so it cannot take create_graph=True.")
    by_x, by_y = (
        gradient * upstream.reshape(-1, *[1] * (gradient.ndim - 1)) if needed and upstream is not None else None
        for gradient, needed in zip(ctx.saved_tensors, ctx.needs_input_grad[:2], strict=True)
    )
    return by_x, by_y, *[None] * 7


torch.library.define(
    "gpudtw::soft_dtw",
    "(Tensor x, Tensor y, Tensor? x_lengths, Tensor? y_lengths, float gamma, Scalar? window, bool divergence, "
    "bool by_x, bool by_y) -> (Tensor, Tensor, Tensor)",
    tags=torch.Tag.pt2_compliant_tag,
)
torch.library.impl("gpudtw::soft_dtw", ("cpu", "cuda"), _compute)
torch.library.register_fake("gpudtw::soft_dtw", _outputs)
torch.library.register_autograd("gpudtw::soft_dtw", _backward, setup_context=_remember)
_operator = torch.ops.gpudtw.soft_dtw.default
