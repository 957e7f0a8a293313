"""A differentiable matrix of soft-DTW values.

Both passes go through it a tile of pairs at a time, and the backward pass computes each tile again. So autograd keeps
only the inputs.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from gpudtw._inputs.docstrings import documented
from gpudtw._inputs.options import LayoutOption
from gpudtw.measures.window import WindowOption
from gpudtw.torch import operators
from gpudtw.torch.batches import on_host
from gpudtw.torch.inputs import (
    Lengths,
    PointCost,
    as_dtype,
    channels_of,
    parse_cost,
    parse_options,
    precisions,
    read_lengths,
    read_sides,
)
from gpudtw.torch.losses import soft_dtw
from gpudtw.torch.point_costs import directions

CPU_TILE_VALUES, GPU_TILE_VALUES = 1 << 19, 1 << 25  # in the copies of a tile's series, or in a function's costs


@documented
def soft_pairwise(
    x: Tensor,
    y: Tensor | None = None,
    *,
    gamma: float = 1.0,
    window: WindowOption = None,
    divergence: bool = False,
    cost: PointCost = "squared",
    x_lengths: Lengths = None,
    y_lengths: Lengths = None,
    layout: LayoutOption = None,
) -> Tensor:
    """The soft-DTW of each item of x (rows) with each item of y (columns), with gradients for both.

    Parameters
    ----------
    x : Tensor
        (batch, time) or (batch, time, channels).
    y : Tensor or None
        Any number of items, on the same device. None means x, with its lengths.
    cost : {"squared", "cosine"} or function
        The cost of matching two points. A function takes two (batch, time, channels) tensors, and gives the
        (batch, n, m) costs in torch. Its parameters get gradients too.
    x_lengths : sequence of int, Tensor or None
        The steps of each item of x that count. The rest may hold anything, and gets a gradient of 0. A length out of
        range is an error, but in a CUDA tensor, which is not read back, it gives NaN.
    y_lengths : sequence of int, Tensor or None
        The same for y.
    layout : {"time_first", "channels_first"} or None
        The order of an item's axes. None means time first, but refuses items of one step with several channels.

    Returns
    -------
    Tensor of shape (len(x), len(y))
        The values that `soft_dtw` gives.

    Examples
    --------
    >>> import torch
    >>> x, y = torch.randn(4, 20, 8, requires_grad=True), torch.randn(4, 30, 8)
    >>> values = gpudtw.torch.soft_pairwise(x, y, cost="cosine", gamma=0.1)
    >>> torch.nn.functional.cross_entropy(-values, torch.arange(4)).backward()
    >>> values.shape, x.grad.shape
    (torch.Size([4, 4]), torch.Size([4, 20, 8]))
    """
    is_self = y is None
    if is_self and y_lengths is not None:
        raise ValueError("y_lengths needs y. Without y, x_lengths counts for both rows and columns.")
    x, y = read_sides(x, x if is_self else y, layout, parse_cost(cost), matched=False)
    gamma, window, divergence = parse_options(gamma, window, divergence)
    row_lengths = read_lengths("x", x_lengths, x.shape[0])
    lengths = row_lengths, row_lengths if is_self else read_lengths("y", y_lengths, y.shape[0])
    if callable(cost):
        return _under_function(x, y, *lengths, gamma=gamma, window=window, divergence=divergence, cost=cost)
    work_dtype, dtype = precisions(x, y, x.shape[1], y.shape[1])

    def points(side: Tensor, own: Tensor | None) -> Tensor:
        return directions(as_dtype(side, work_dtype), own) if cost == "cosine" else as_dtype(side, work_dtype)

    def with_itself(side: Tensor, own: Tensor | None) -> Tensor:
        return soft_dtw(side, side, gamma=gamma, window=window, x_lengths=own, y_lengths=own, layout="time_first")

    x = points(x, lengths[0])
    y = x if is_self else points(y, lengths[1])
    # Under a window, a series' term against itself depends on its partner's length.
    shares_terms = window is None or (x_lengths is None and y_lengths is None and x.shape[1] == y.shape[1])
    values = _operator(x, y, *lengths, gamma, window, divergence and not shares_terms, is_self)
    if divergence and shares_terms:
        of_x = with_itself(x, lengths[0])
        of_y = of_x if is_self else with_itself(y, lengths[1])
        values = (values - (of_x[:, None] + of_y) / 2).clamp_min(0)  # Rounding can take near twins below 0.
    return as_dtype(values, dtype)


def _tile_shape(x: Tensor, pair_values: int, is_square: bool = False) -> tuple[int, int]:
    """Its sides are powers of two, so that its pairs fill whole vectors."""
    room, height, width = GPU_TILE_VALUES if x.is_cuda else CPU_TILE_VALUES, 1, 1
    while 4 * height * height * pair_values <= room and height < x.shape[0]:
        height = width = 2 * height
    while 2 * height * width * pair_values <= room and not is_square:
        width *= 2
    return height, width


def _as_pairs(x: Tensor, y: Tensor, x_lengths: Tensor | None, y_lengths: Tensor | None) -> tuple[Any, ...]:
    """The same four, repeated so that each item of x meets each of y, row by row."""

    def repeated(items: Tensor | None, axis: int) -> Tensor | None:
        if items is None:
            return None
        return items.unsqueeze(axis).expand(x.shape[0], y.shape[0], *items.shape[1:]).flatten(0, 1)

    return repeated(x, 1), repeated(y, 0), repeated(x_lengths, 1), repeated(y_lengths, 0)


def _under_function(x: Tensor, y: Tensor, x_lengths: Tensor | None, y_lengths: Tensor | None, **options: Any) -> Tensor:
    def tile(rows: Tensor, columns: Tensor, *lengths: Tensor | None) -> Tensor:
        left, right, n, m = _as_pairs(rows, columns, *lengths)
        values = soft_dtw(left, right, x_lengths=n, y_lengths=m, layout="time_first", **options)
        return values.reshape(rows.shape[0], columns.shape[0])

    def split(side: Tensor, lengths: Tensor | None, size: int) -> list[tuple[Tensor, Tensor | None]]:
        parts = side.split(size)
        return list(zip(parts, [None] * len(parts) if lengths is None else lengths.split(size), strict=True))

    if not torch.compiler.is_compiling():
        _check_lengths(x, y, x_lengths, y_lengths)
    n, m = x.shape[1], y.shape[1]
    height, width = _tile_shape(x, max(n, m) ** 2 + n * channels_of(x) + m * channels_of(y))
    run = partial(checkpoint, tile, use_reentrant=False) if torch.is_grad_enabled() else tile
    tiles = [
        [run(rows, columns, row_lengths, column_lengths) for columns, column_lengths in split(y, y_lengths, width)]
        for rows, row_lengths in split(x, x_lengths, height)
    ]
    return torch.cat([torch.cat(line, dim=1) for line in tiles])


def _check_lengths(x: Tensor, y: Tensor, x_lengths: Tensor | None, y_lengths: Tensor | None) -> None:
    """A tile would name a bad length by its place among the pairs."""
    for name, side, lengths in ("x", x, x_lengths), ("y", y, y_lengths):
        if lengths is not None and not (side.is_cuda and lengths.is_cuda):
            on_host(name, lengths, side.shape[1])


def _tiles(
    x: Tensor, y: Tensor, x_lengths: Tensor | None, y_lengths: Tensor | None, is_self: bool
) -> Iterator[tuple[slice, slice, tuple[Any, ...]]]:
    """The rows, columns and pairs of each. A matrix of x with itself has none below its diagonal."""
    height, width = _tile_shape(x, (x.shape[1] + y.shape[1]) * channels_of(x), is_square=is_self)
    for top in range(0, len(x), height):
        for left in range(top if is_self else 0, len(y), width):
            rows, columns = slice(top, top + height), slice(left, left + width)
            lengths = (None if own is None else own[span] for own, span in ((x_lengths, rows), (y_lengths, columns)))
            yield rows, columns, _as_pairs(x[rows], y[columns], *lengths)


def _matrix(x: Tensor, y: Tensor, *_: Any) -> Tensor:
    return x.new_empty(x.shape[0], y.shape[0])


def _values(x: Tensor, y: Tensor, x_lengths: Tensor | None, y_lengths: Tensor | None, *options: Any) -> Tensor:
    (gamma, window, divergence, is_self), result = options, _matrix(x, y)
    _check_lengths(x, y, x_lengths, y_lengths)
    for rows, columns, pairs in _tiles(x, y, x_lengths, y_lengths, is_self):
        block = result[rows, columns]
        block.copy_(operators.of_series(*pairs, gamma, window, divergence, False, False)[0].view(block.shape))
        if is_self and rows != columns:
            result[columns, rows] = block.T
    return result


def _gradient_outputs(upstream: Tensor, x: Tensor, y: Tensor, *options: Any) -> tuple[Tensor, Tensor]:
    return operators.room_for_gradient(x, options[-2]), operators.room_for_gradient(y, options[-1])


def _gradients(
    upstream: Tensor, x: Tensor, y: Tensor, x_lengths: Tensor | None, y_lengths: Tensor | None, *options: Any
) -> tuple[Tensor, Tensor]:
    gamma, window, divergence, is_self, *needs = options
    by_x, by_y = (total.zero_() for total in _gradient_outputs(upstream, x, y, *needs))
    for rows, columns, pairs in _tiles(x, y, x_lengths, y_lengths, is_self):
        weights = upstream[rows, columns]
        if is_self and rows != columns:
            weights = weights + upstream[columns, rows].T
        _, *gradients = operators.of_series(*pairs, gamma, window, divergence, *needs)
        for total, span, axis, gradient in zip((by_x, by_y), (rows, columns), (1, 0), gradients, strict=True):
            if gradient.numel():  # A matrix product would heed the caller's setting of TF32.
                weighted = gradient.view(*weights.shape, -1).mul_(weights[:, :, None])
                total[span] += weighted.sum(axis).view(-1, *total.shape[1:])
    return by_x, by_y


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:4])
    ctx.options = inputs[4:]


def _backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
    operators.refuse_second_derivative()
    needs = ctx.needs_input_grad[:2]
    gradients = _gradient_operator(upstream, *ctx.saved_tensors, *ctx.options, *needs)
    return *(gradient if needed else None for gradient, needed in zip(gradients, needs, strict=True)), *[None] * 6


_PARAMETERS = (
    "Tensor x, Tensor y, Tensor? x_lengths, Tensor? y_lengths, float gamma, Scalar? window, bool divergence, "
    "bool is_self"
)
_operator = operators.register("soft_pairwise", f"({_PARAMETERS}) -> Tensor", _values, _matrix)
_gradient_operator = operators.register(
    "soft_pairwise_backward",
    f"(Tensor upstream, {_PARAMETERS}, bool by_x, bool by_y) -> (Tensor, Tensor)",
    _gradients,
    _gradient_outputs,
)
torch.library.register_autograd(_operator, _backward, setup_context=_remember)
