"""Checks what can be told from shapes and options, which is all that `torch.compile` can see."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import torch
from torch import Tensor

from gpudtw._inputs.options import parse_layout
from gpudtw._inputs.parameters import parse_flag
from gpudtw._inputs.reading import LAYOUT_ADVICE, refuse_single_steps
from gpudtw.measures.softness import parse_gamma
from gpudtw.measures.window import Window, WindowOption

Lengths: TypeAlias = Sequence[int] | Tensor | None
CostFunction: TypeAlias = Callable[[Tensor, Tensor], Tensor]
PointCost: TypeAlias = Literal["squared", "cosine"] | CostFunction

MAX_FLOAT32_STEPS = 1 << 13  # Longer sums can stall in float32 where gamma is small, so they are taken in float64.


def parse_options(gamma: Any, window: Any, divergence: Any = False) -> tuple[float, WindowOption, bool]:
    """The checked options as plain Python values, which the operators' schemas take."""
    if torch.compiler.is_compiling():  # The operators check them, when they run.
        return gamma, window, divergence
    parsed = Window.parse(window)
    if window is not None:
        window = min(parsed.steps, 1 << 62) if parsed.share is None else float(parsed.share)
    return parse_gamma(gamma), window, parse_flag("divergence", divergence)


def parse_cost(cost: Any) -> PointCost:
    if not callable(cost) and not (isinstance(cost, str) and cost in ("squared", "cosine")):
        raise ValueError(f'cost must be "squared", "cosine" or a function of two batches, got {cost!r}.')
    return cost


def precisions(first: Tensor, second: Tensor, n: int, m: int) -> tuple[torch.dtype, torch.dtype]:
    """The dtype of the sums, and that of the values."""
    narrow = first.is_floating_point() and second.is_floating_point()
    if not narrow or first.dtype == torch.float64 or second.dtype == torch.float64:
        return torch.float64, torch.float64
    return torch.float32 if n <= MAX_FLOAT32_STEPS and m <= MAX_FLOAT32_STEPS else torch.float64, torch.float32


def as_dtype(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    """`to` takes microseconds even when it has nothing to do."""
    return tensor if tensor.dtype == dtype else tensor.to(dtype)


def read_lengths(name: str, given: Lengths, count: int) -> Tensor | None:
    """They stay on their device."""
    if given is None:
        return None
    lengths = given if isinstance(given, Tensor) else torch.as_tensor(given, device="cpu")
    is_integer = not (lengths.is_floating_point() or lengths.is_complex() or lengths.dtype == torch.bool)
    if lengths.shape != (count,) or (count and not is_integer):
        raise ValueError(
            f"{name}_lengths must hold one integer for each of the {count} items, but is {lengths.dtype} "
            f"of shape {tuple(lengths.shape)}."
        )
    return as_dtype(lengths, torch.int64)


def require_real_tensor(name: str, value: Any) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a tensor, got {type(value).__name__}. gpudtw.soft_dtw takes arrays.")
    if value.is_complex():
        raise ValueError(f"{name} must hold real numbers, but holds {value.dtype} values.")
    if not (value.is_cuda or value.is_cpu or value.is_meta):
        raise ValueError(f"{name} is on {value.device}. Move it to the CPU or a CUDA device.")


def read_sides(x: Any, y: Any, layout: Any, cost: PointCost, matched: bool) -> tuple[Tensor, Tensor]:
    """Both batches, time first. Many channels over few steps are usual in training, so they need no layout."""
    for name, side in (("x", x), ("y", y)):
        require_real_tensor(name, side)
        if side.ndim not in (2, 3) or 0 in side.shape[1:]:
            raise ValueError(
                f"{name} must be (batch, time) or (batch, time, channels), with at least one step and channel; "
                f"its shape is {tuple(side.shape)}."
            )
    if x.device != y.device:
        raise ValueError(f"x is on {x.device} but y is on {y.device}. Move them to one device.")
    shapes = tuple(x.shape), tuple(y.shape)
    if layout == "channels_first":
        x, y = (side.transpose(1, 2) if side.ndim == 3 else side for side in (x, y))
    elif layout not in (None, "time_first"):
        parse_layout(layout)
    if matched and x.shape[0] != y.shape[0]:
        raise ValueError(f"x and y must have the same batch size, but their shapes are {shapes[0]} and {shapes[1]}.")
    if channels_of(x) != channels_of(y) and not callable(cost):
        raise ValueError(
            f"x and y must have the same channels, but their shapes are {shapes[0]} and {shapes[1]}. {LAYOUT_ADVICE}"
        )
    refuse_single_steps("The items of x and y", shapes[0][1:], shapes[1][1:], layout)
    return x, y


def channels_of(side: Tensor) -> int:
    return side.shape[2] if side.ndim == 3 else 1
