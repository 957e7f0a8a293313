"""The operators for matched pairs, which `torch.compile` takes whole.

Each returns its gradients beside its values, and the backward pass only scales them. So no table of the recurrence
outlives the call, and autograd keeps nothing larger than the inputs.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from gpudtw import _backends
from gpudtw._core.arrays import view, view_of_plain
from gpudtw._core.location import ArrayLocation
from gpudtw._engine.soft_engine import Matched, self_terms, suits_tables
from gpudtw.measures.softness import Derivatives, parse_gamma
from gpudtw.measures.window import Window, WindowOption
from gpudtw.torch.batches import batches
from gpudtw.torch.inputs import channels_of

# Which table of a divergence some point costs are. A side against itself has the band that it has against the other.
X_WITH_Y, X_WITH_X, Y_WITH_Y = range(3)
TINY_VALUE = (
    2e-3  # times gamma and the root of a path's length. Below it, float32 could miss a value by 1e-4 of itself.
)


def register(name: str, schema: str, compute: Callable[..., Any], outputs: Callable[..., Any]) -> Any:
    """`outputs` makes the results without filling them."""
    torch.library.define(f"gpudtw::{name}", schema, tags=torch.Tag.pt2_compliant_tag)
    torch.library.impl(f"gpudtw::{name}", ("cpu", "cuda"), compute)
    torch.library.register_fake(f"gpudtw::{name}", outputs)
    return getattr(torch.ops.gpudtw, name).default


def refuse_second_derivative() -> None:
    if torch.is_grad_enabled():
        raise RuntimeError("Soft-DTW has no second derivative here, so it cannot take create_graph=True.")


def room_for_gradient(tensor: Tensor, needed: bool) -> Tensor:
    return tensor.new_empty(tensor.shape if needed else 0)


def _require_floats(first: Tensor, second: Tensor) -> None:
    if first.dtype != second.dtype or first.dtype not in (torch.float32, torch.float64):
        raise ValueError(f"The operator takes float32 or float64 alone, got {first.dtype} and {second.dtype}.")


def _series_outputs(x: Tensor, y: Tensor, *options: Any) -> tuple[Tensor, Tensor, Tensor]:
    return x.new_empty(x.shape[0]), room_for_gradient(x, options[-2]), room_for_gradient(y, options[-1])


def of_series(
    x: Tensor,
    y: Tensor,
    x_lengths: Tensor | None,
    y_lengths: Tensor | None,
    gamma: float,
    window: WindowOption,
    divergence: bool,
    *needs: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """The values, and the gradients by the sides that `needs` marks."""
    _require_floats(x, y)
    gamma, band, outputs = parse_gamma(gamma), Window.parse(window), _series_outputs(x, y, *needs)
    count, steps, channels = x.shape[0], (x.shape[1], y.shape[1]), channels_of(x)
    if count == 0:
        return outputs
    location = ArrayLocation.of_tensor(x)
    with location.entered():
        values, samples = view_of_plain(outputs[0]), [view(side.contiguous()).reshape(-1, channels) for side in (x, y)]
        left, right = batches(location, samples, steps, (x_lengths, y_lengths), band, values)
        gradients = [
            view_of_plain(gradient).reshape(count, -1, channels) if needed else None
            for gradient, needed in zip(outputs[1:], needs, strict=True)
        ]
        matched = Matched(_backends.holding(values), location, gamma, torch.get_num_threads())
        matched.through_tables = suits_tables(*steps, channels, band, x.is_cuda)
        fill = matched.fill_divergence if divergence else matched.fill
        fill(left, right, values, Derivatives(*gradients) if any(needs) else None)
    if matched.through_tables and x.is_cpu and x.dtype == torch.float32:
        # The CPU carries a cost as the weight exp(-cost / gamma), in which a tiny one has few digits.
        (tiny,) = (outputs[0].abs() < TINY_VALUE * gamma * sum(steps) ** 0.5).nonzero(as_tuple=True)
        if len(tiny):
            lengths = (None if own is None else own.cpu()[tiny] for own in (x_lengths, y_lengths))
            again: Any = x[tiny].double(), y[tiny].double(), *lengths, gamma, window, divergence, False, False
            outputs[0][tiny] = of_series(*again)[0].float()
    return outputs


def _costs_outputs(costs: Tensor, *options: Any) -> tuple[Tensor, Tensor]:
    return costs.new_empty(costs.shape[0]), room_for_gradient(costs, options[-1])


def _of_costs(
    costs: Tensor,
    x_lengths: Tensor | None,
    y_lengths: Tensor | None,
    gamma: float,
    window: WindowOption,
    term: int,
    x_steps: int,
    y_steps: int,
    needed: bool,
) -> tuple[Tensor, Tensor]:
    _require_floats(costs, costs)
    gamma, band, outputs = parse_gamma(gamma), Window.parse(window), _costs_outputs(costs, needed)
    if costs.shape[1:] != ((x_steps, y_steps), (x_steps, x_steps), (y_steps, y_steps))[term]:
        raise ValueError(f"Costs of shape {tuple(costs.shape)} do not fit series of {x_steps} and {y_steps} steps.")
    if costs.shape[0] == 0:
        return outputs
    location = ArrayLocation.of_tensor(costs)
    with location.entered():
        values = view_of_plain(outputs[0])
        no_samples = values[:0].reshape(0, 1)
        left, right = batches(location, [no_samples] * 2, (x_steps, y_steps), (x_lengths, y_lengths), band, values)
        if term != X_WITH_Y:
            left = right = self_terms(left, right)[term == Y_WITH_Y]
        wanted = Derivatives(alignment=view_of_plain(outputs[1])) if needed else None
        matched = Matched(_backends.holding(values), location, gamma, torch.get_num_threads())
        matched.fill(left, right, values, wanted, view(costs.contiguous()))
    return outputs


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.mark_non_differentiable(*output[1:])
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*output[1:])


def _scale_gradients(ctx: Any, upstream: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
    refuse_second_derivative()
    gradients = [
        gradient * upstream.reshape(-1, *[1] * (gradient.ndim - 1)) if needed and upstream is not None else None
        for gradient, needed in zip(ctx.saved_tensors, ctx.needs_input_grad, strict=False)
    ]
    return *gradients, *[None] * (len(ctx.needs_input_grad) - len(gradients))


series_operator = register(
    "soft_dtw",
    "(Tensor x, Tensor y, Tensor? x_lengths, Tensor? y_lengths, float gamma, Scalar? window, bool divergence, "
    "bool by_x, bool by_y) -> (Tensor, Tensor, Tensor)",
    of_series,
    _series_outputs,
)
costs_operator = register(
    "soft_dtw_costs",
    "(Tensor costs, Tensor? x_lengths, Tensor? y_lengths, float gamma, Scalar? window, int term, SymInt x_steps, "
    "SymInt y_steps, bool by_costs) -> (Tensor, Tensor)",
    _of_costs,
    _costs_outputs,
)
for _operator in series_operator, costs_operator:
    torch.library.register_autograd(_operator, _scale_gradients, setup_context=_remember)
