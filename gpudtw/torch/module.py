"""Soft-DTW as a `torch.nn.Module`."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from gpudtw._core.public import is_numbered, numbered, unnumbered
from gpudtw._inputs.docstrings import documented
from gpudtw._inputs.options import LayoutOption, parse_layout
from gpudtw.measures.window import WindowOption
from gpudtw.torch.inputs import Lengths, PointCost, parse_cost, parse_options
from gpudtw.torch.losses import soft_dtw

REDUCTIONS = ("mean", "sum", "none")


@documented
class SoftDTWLoss(torch.nn.Module):
    """Soft-DTW as a loss.

    Parameters
    ----------
    reduction : {"mean", "sum", "none"}
        How the values of a batch are combined.
    cost : {"squared", "cosine"} or function
        The cost of matching two points. A function takes two (batch, time, channels) tensors, and gives the
        (batch, n, m) costs in torch. If it is a module, its parameters are among this one's.
    layout : {"time_first", "channels_first"} or None
        The order of an item's axes. None means time first, but refuses items of one step with several channels.

    Attributes
    ----------
    gamma, window, divergence, cost, reduction, layout : object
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
        cost: PointCost = "squared",
        layout: LayoutOption = None,
    ) -> None:
        super().__init__()
        if reduction not in REDUCTIONS:
            raise ValueError(f'reduction must be "mean", "sum" or "none", got {reduction!r}.')
        self.gamma, self.window, self.divergence = parse_options(gamma, window, divergence)
        self.cost, self.reduction, self.layout = parse_cost(cost), reduction, parse_layout(layout)

    def __getstate__(self) -> dict[str, Any]:
        return numbered(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        added = {} if is_numbered(state) else {"layout": None, "cost": "squared"}  # since 0.1.0
        super().__setstate__(added | unnumbered(state))

    @documented
    def forward(
        self,
        x: Tensor,
        y: Tensor,
        x_lengths: Lengths = None,
        y_lengths: Lengths = None,
    ) -> Tensor:
        """Compute the loss of a batch.

        Parameters
        ----------
        x : Tensor
            (batch, time) or (batch, time, channels). NaN in an item gives NaN in its loss.
        y : Tensor
            As many items, on the same device.
        x_lengths : sequence of int, Tensor or None
            The steps of each item of x that count. The rest may hold anything, and gets a gradient of 0. A length out
            of range is an error, but in a CUDA tensor, which is not read back, it gives NaN.
        y_lengths : sequence of int, Tensor or None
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
            cost=self.cost,
            x_lengths=x_lengths,
            y_lengths=y_lengths,
            layout=self.layout,
        )
        return losses if self.reduction == "none" else losses.sum() if self.reduction == "sum" else losses.mean()

    def extra_repr(self) -> str:
        names = "gamma", "reduction", "window", "divergence", "cost", "layout"
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in names if name not in self._modules)
