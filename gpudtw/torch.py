"""Soft-DTW as a PyTorch loss.

The operator returns its gradients beside its values, and the backward pass only scales them. So no
table outlives the call, and autograd keeps nothing larger than the inputs.
"""

from typing import Any

import numpy as np

try:
    import torch
    from torch import Tensor
except ImportError as error:
    raise ImportError('gpudtw.torch needs PyTorch. In a clone of gpudtw, run: pip install ".[torch]"') from error

from gpudtw import backends
from gpudtw.arrays import Home, view
from gpudtw.backends.cuda.plans import LONGEST_SERIES
from gpudtw.batch import Batch
from gpudtw.options import LayoutOption, parse_layout
from gpudtw.parameters import parse_flag
from gpudtw.public import numbered, unnumbered
from gpudtw.reading import LAYOUT_ADVICE, refuse_single_steps
from gpudtw.soft_engine import Matched
from gpudtw.softness import Derivatives, parse_gamma
from gpudtw.window import Window, WindowOption

__all__ = ["SoftDTWLoss", "soft_dtw"]

REDUCTIONS = ("mean", "sum", "none")
MAX_FLOAT32_STEPS = 1 << 13  # Longer sums can stall in float32 where gamma is small, so they are taken in float64.


def soft_dtw(
    x: Tensor,
    y: Tensor,
    *,
    gamma: float = 1.0,
    window: WindowOption = None,
    divergence: bool = False,
    x_lengths: Any = None,
    y_lengths: Any = None,
    layout: LayoutOption = None,
) -> Tensor:
    """The soft-DTW of x[i] with y[i], as a (batch,) tensor with gradients for both.

    Parameters
    ----------
    x, y
        (batch, time) or (batch, time, channels), on one device. Half precision is computed, and
        returned, in float32. NaN in an item gives NaN in its loss.
    gamma, window, divergence
        As in `gpudtw.soft_dtw`.
    x_lengths, y_lengths
        The steps of each item that count. The rest may hold anything, and gets a gradient of 0.
        They are read on the host, so a list or a CPU tensor spares a wait for the GPU.
    """
    x, y = _time_first(x, y, layout)
    if not torch.compiler.is_compiling():  # otherwise the operator checks them, when it runs
        gamma, window, divergence = _parsed(gamma, window, divergence)
    narrow = all(side.is_floating_point() and side.dtype != torch.float64 for side in (x, y))
    short = x.shape[1] <= MAX_FLOAT32_STEPS and y.shape[1] <= MAX_FLOAT32_STEPS
    dtype, tracked = torch.float32 if narrow and short else torch.float64, torch.is_grad_enabled()
    lengths = [None if given is None else torch.as_tensor(given, device="cpu") for given in (x_lengths, y_lengths)]
    needs = tracked and x.requires_grad, tracked and y.requires_grad
    values = _operator(x.to(dtype), y.to(dtype), *lengths, gamma, window, divergence, *needs)[0]
    return values.float() if narrow else values


class SoftDTWLoss(torch.nn.Module):
    """`soft_dtw`, reduced over the batch by "mean", "sum" or "none"."""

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

    def forward(self, x: Tensor, y: Tensor, x_lengths: Any = None, y_lengths: Any = None) -> Tensor:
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
    """As plain Python values, which the operator's schema takes."""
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
    if side.is_cuda and steps > LONGEST_SERIES:
        raise ValueError(f"On a GPU a series may have up to {LONGEST_SERIES:,} steps, but {name} has {steps:,}.")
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
    """The values to be, and a zero gradient for each side. One that is not needed is empty."""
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
    home = Home.of(x)
    with home.entered():
        left, right = _batch(x, x_lengths, band, "x"), _batch(y, y_lengths, band, "y")
        by_x, by_y = (
            view(gradient).reshape(len(x), -1, left.channels) if needed else None
            for gradient, needed in zip(outputs[1:], needs, strict=True)
        )
        matched = Matched(backends.holding(left.values), home, gamma, torch.get_num_threads())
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
