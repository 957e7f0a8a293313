"""The costs other than the squared one. They are written in torch, which differentiates them."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from gpudtw.torch.inputs import CostFunction


def without_padding(side: Tensor, lengths: Tensor | None) -> Tensor:
    """A (batch, time, channels) tensor whose padding repeats the first step. NaN there would reach the gradients."""
    side = side if side.ndim == 3 else side[:, :, None]
    if lengths is None:
        return side
    counted = (
        torch.arange(side.shape[1], device=side.device) < lengths.to(side.device, non_blocking=side.is_cuda)[:, None]
    )
    return torch.where(counted[:, :, None], side, side[:, :1].detach())


def directions(side: Tensor, lengths: Tensor | None) -> Tensor:
    """Points whose squared gaps are cosine distances. As for arrays, a point of zeros gets a direction of its own."""
    side = without_padding(side, lengths)
    peaks = side.detach().abs().amax(dim=2, keepdim=True)
    is_zero = (peaks == 0).to(side.dtype)
    points = torch.cat([side / (peaks + is_zero), is_zero], dim=2)  # This keeps the squares in range.
    return points / (math.sqrt(2) * torch.linalg.vector_norm(points, dim=2, keepdim=True))


def table_of(function: CostFunction, x: Tensor, y: Tensor) -> Tensor:
    costs, expected = function(x, y), (x.shape[0], x.shape[1], y.shape[1])
    if not isinstance(costs, Tensor) or tuple(costs.shape) != expected or costs.is_complex():
        found = f"{costs.dtype} of shape {tuple(costs.shape)}" if isinstance(costs, Tensor) else type(costs).__name__
        raise ValueError(f"cost must return a real tensor of shape (batch, n, m), here {expected}, but gave {found}.")
    return costs
