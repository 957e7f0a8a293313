"""Soft-DTW of matched pairs, from their series or from their point costs."""

from __future__ import annotations

import torch
from torch import Tensor

from gpudtw._inputs.docstrings import documented
from gpudtw._inputs.options import LayoutOption
from gpudtw.measures.window import WindowOption
from gpudtw.torch.inputs import (
    CostFunction,
    Lengths,
    PointCost,
    as_dtype,
    parse_cost,
    parse_options,
    precisions,
    read_lengths,
    read_sides,
    require_real_tensor,
)
from gpudtw.torch.operators import X_WITH_X, X_WITH_Y, Y_WITH_Y, costs_operator, series_operator
from gpudtw.torch.point_costs import directions, table_of, without_padding


@documented
def soft_dtw(
    x: Tensor,
    y: Tensor,
    *,
    gamma: float = 1.0,
    window: WindowOption = None,
    divergence: bool = False,
    cost: PointCost = "squared",
    x_lengths: Lengths = None,
    y_lengths: Lengths = None,
    layout: LayoutOption = None,
) -> Tensor:
    """The soft-DTW of x[i] with y[i], with gradients for both.

    Parameters
    ----------
    x : Tensor
        (batch, time) or (batch, time, channels). NaN in an item gives NaN in its loss.
    y : Tensor
        As many items, on the same device. Only under a function may their channels differ.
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
    x, y = read_sides(x, y, layout, parse_cost(cost), matched=True)
    gamma, window, divergence = parse_options(gamma, window, divergence)
    lengths = read_lengths("x", x_lengths, x.shape[0]), read_lengths("y", y_lengths, x.shape[0])
    if callable(cost):
        return _under_function(cost, x, y, lengths, gamma, window, divergence)
    work_dtype, dtype = precisions(x, y, x.shape[1], y.shape[1])
    x, y, tracked = as_dtype(x, work_dtype), as_dtype(y, work_dtype), torch.is_grad_enabled()
    if cost == "cosine":
        x, y = directions(x, lengths[0]), directions(y, lengths[1])
    needs = tracked and x.requires_grad, tracked and y.requires_grad
    return as_dtype(series_operator(x, y, *lengths, gamma, window, divergence, *needs)[0], dtype)


@documented
def soft_dtw_costs(
    costs: Tensor,
    *,
    gamma: float = 1.0,
    window: WindowOption = None,
    x_lengths: Lengths = None,
    y_lengths: Lengths = None,
) -> Tensor:
    """The soft-DTW of each table of point costs. Its gradient is the expected alignment.

    Parameters
    ----------
    costs : Tensor
        (batch, n, m), of any sign. inf forbids a cell. NaN or -inf within the band gives NaN in that item's value.
    x_lengths : sequence of int, Tensor or None
        The rows of each table that count. The rest may hold anything, and gets a gradient of 0. A length out of
        range is an error, but in a CUDA tensor, which is not read back, it gives NaN.
    y_lengths : sequence of int, Tensor or None
        The same for the columns.

    Returns
    -------
    Tensor of shape (batch,)
        The values. A table with no path gives inf, and a gradient of 0. Half precision gives float32.

    Examples
    --------
    >>> import torch
    >>> costs = torch.tensor([[[-1.0, 5.0], [0.0, torch.inf], [9.0, 2.0]]], requires_grad=True)
    >>> value = gpudtw.torch.soft_dtw_costs(costs, gamma=0)
    >>> value.backward()
    >>> value.item(), costs.grad[0].int().tolist()
    (1.0, [[1, 0], [1, 0], [0, 1]])
    """
    require_real_tensor("costs", costs)
    if costs.ndim != 3 or 0 in costs.shape[1:]:
        raise ValueError(f"costs must be (batch, n, m), with at least one cell; its shape is {tuple(costs.shape)}.")
    gamma, window, _ = parse_options(gamma, window)
    lengths = read_lengths("x", x_lengths, costs.shape[0]), read_lengths("y", y_lengths, costs.shape[0])
    return _of_costs(costs, lengths, gamma, window, X_WITH_Y, costs.shape[1], costs.shape[2])


def _of_costs(
    costs: Tensor, lengths: tuple[Tensor | None, ...], gamma: float, window: WindowOption, term: int, n: int, m: int
) -> Tensor:
    work_dtype, dtype = precisions(costs, costs, n, m)
    needed = torch.is_grad_enabled() and costs.requires_grad
    return as_dtype(costs_operator(as_dtype(costs, work_dtype), *lengths, gamma, window, term, n, m, needed)[0], dtype)


def _under_function(
    function: CostFunction,
    x: Tensor,
    y: Tensor,
    lengths: tuple[Tensor | None, ...],
    gamma: float,
    window: WindowOption,
    divergence: bool,
) -> Tensor:
    x, y = without_padding(x, lengths[0]), without_padding(y, lengths[1])

    def values(rows: Tensor, columns: Tensor, term: int) -> Tensor:
        return _of_costs(table_of(function, rows, columns), lengths, gamma, window, term, x.shape[1], y.shape[1])

    between = values(x, y, X_WITH_Y)
    return between - (values(x, x, X_WITH_X) + values(y, y, Y_WITH_Y)) / 2 if divergence else between
