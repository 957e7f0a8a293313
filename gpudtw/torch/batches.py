"""Turns an operator's tensors and lengths into the batches that the backends take, without waiting for a card."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from gpudtw import _backends
from gpudtw._core.arrays import Array, view
from gpudtw._core.batch import Batch, PaddedBatch
from gpudtw._core.location import ArrayLocation
from gpudtw.measures.window import NO_WINDOW, Window

# Lengths that stay on a card could widen a band to the whole table. Beyond this size, a wait costs less than that room.
MOST_UNREAD_CELLS = 1 << 26


def batches(
    location: ArrayLocation,
    samples: Sequence[Array],
    steps: Sequence[int],
    lengths: Sequence[Tensor | None],
    window: Window,
    values: Array,
) -> Sequence[Batch]:
    """Those of x and y. A bad length is an error on the host; on a card, it makes its item of `values` NaN."""
    count, on_gpu = len(values), location.gpu is not None
    if on_gpu and max(steps) > _backends.MAX_GPU_STEPS:
        raise ValueError(f"On a GPU a series may have up to {_backends.MAX_GPU_STEPS:,} steps, not {max(steps):,}.")
    sides = [PaddedBatch.of(own, count, n, window.radius(n)) for own, n in zip(samples, steps, strict=True)]
    given = [own for own in lengths if own is not None]
    if not given:
        return sides
    is_small = window is NO_WINDOW or steps[0] * steps[1] <= MOST_UNREAD_CELLS
    if on_gpu and not (is_small and all(own.is_cuda for own in given)) and torch.cuda.is_current_stream_capturing():
        raise ValueError(
            "A CUDA graph cannot read lengths on the host. Pass them as CUDA tensors and, under a window, keep each "
            f"table within {MOST_UNREAD_CELLS:,} cells."
        )
    if on_gpu and is_small and any(own.is_cuda for own in given):
        on_card = [_on_card(location, *side) for side in zip("xy", lengths, steps, strict=True)]
        return _backends.with_lengths_on_card(location, sides, on_card, window, values)
    return [_cut(name, side, own, window) for name, side, own in zip("xy", sides, lengths, strict=True)]


def on_host(name: str, given: Tensor, steps: int) -> np.ndarray:
    """The lengths, checked."""
    lengths = given.cpu().numpy().astype(np.int64)
    for index in np.flatnonzero((lengths < 1) | (lengths > steps)):
        raise ValueError(f"{name}_lengths[{index}] is {lengths[index]}, but {name} has room for 1 to {steps} steps.")
    return lengths


def _on_card(location: ArrayLocation, name: str, given: Tensor | None, steps: int) -> Array:
    if given is None:
        return None
    if given.is_cuda:
        return view(given.to(location.torch_device, torch.int64).contiguous())
    return location.upload(on_host(name, given, steps))


def _cut(name: str, side: PaddedBatch, given: Tensor | None, window: Window) -> Batch:
    lengths = side.lengths if given is None else on_host(name, given, side.steps)
    return Batch(side.values, side.starts, lengths, window.radii(lengths))
