"""Finds out, once a process, whether a GPU gives right answers."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from gpudtw._backends.cuda.cards import Card
from gpudtw._backends.cuda.costs import costs
from gpudtw._core import gpu_library
from gpudtw._core.arrays import is_out_of_memory
from gpudtw._core.batch import Batch, Pairing
from gpudtw._core.messages import warn
from gpudtw.measures.cost import SQUARED

# Keyed by process too: a child of a fork cannot use its parent's CUDA context.
_verdicts: dict[tuple[Any, int, int], Card | Exception] = {}

ADVICE = {
    "cudaErrorInsufficientDriver": "Install an NVIDIA driver as new as CuPy's CUDA; nvidia-smi shows its version.",
    "cudaErrorNoDevice": "Check that nvidia-smi lists a GPU and that CUDA_VISIBLE_DEVICES does not hide it.",
    "cudaErrorInvalidDevice": "There is no GPU of that number; `gpudtw doctor` lists them.",
    "cudaErrorInitializationError": 'CUDA does not survive a fork: start processes with "spawn".',
}


def started() -> bool:
    """Whether this process has already paid for starting CUDA."""
    return any(process == os.getpid() for _, process, _ in list(_verdicts))


def usable(index: int | None, position: float | None = None) -> Card:
    """That GPU, or else the one at this share of their number, or else the current one.

    If it cannot be used, a RuntimeError says why and what to do.
    """
    cupy = gpu_library.cupy()
    try:
        if index is None:
            runtime = cupy.cuda.runtime
            index = runtime.getDevice() if position is None else int(position * runtime.getDeviceCount() + 1e-9)
            if position is not None:  # This thread stays there, and so starts no context on card 0.
                cupy.cuda.Device(index).use()
    except Exception as error:
        raise unusable("The GPU", error) from error
    key = cupy, os.getpid(), index
    if key not in _verdicts:
        try:
            _verdicts[key] = _tested(Card(cupy, index))
        except Exception as error:
            if is_out_of_memory(error):  # This may pass, so it is not remembered.
                raise unusable(f"cuda:{index}", error) from error
            _verdicts[key] = error
    verdict = _verdicts[key]
    if isinstance(verdict, Exception):
        raise unusable(f"cuda:{index}", verdict) from verdict
    return verdict


def all_usable() -> list[Card]:
    """It warns of any that is not, unless none is, which is an error."""
    runtime, cards, errors = gpu_library.cupy().cuda.runtime, [], []
    try:
        count = runtime.getDeviceCount()
    except Exception as error:
        raise unusable("The GPU", error) from error
    for index in range(max(1, count)):
        try:
            cards.append(usable(index))
        except RuntimeError as error:
            errors.append(error)
    if not cards:
        raise errors[0]
    for failure in errors:
        warn(f"{failure} The other cards do the work.", RuntimeWarning)
    return cards


def unusable(name: str, error: Exception) -> RuntimeError:
    cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    if is_out_of_memory(error):
        return RuntimeError(f"{name} is not usable: {cause}. Free some of its memory; nvidia-smi shows what holds it.")
    advice = "".join(f" {text}" for symptom, text in ADVICE.items() if symptom in cause)
    return RuntimeError(f"{name} is not usable: {cause}.{advice} {gpu_library.install_advice()}")


def require_known_cost(card: Card, launch: Callable[[Batch], float]) -> None:
    """`launch` gives the squared cost between the two series of a batch: [0, 1, 2, 3, 4, 5] and [0, 5] cost 10."""
    with card.own_stream():
        values = card.cupy.asarray(np.array([0, 1, 2, 3, 4, 5, 0, 5], np.float32).reshape(-1, 1))
        lengths = np.array([6, 2])
        cost = launch(Batch(values, np.array([0, 6]), lengths, lengths))
    if cost != 10:
        raise RuntimeError(f"a test launch gave {cost} instead of 10")


def _tested(card: Card) -> Card:
    require_known_cost(
        card, lambda both: costs(card, SQUARED, both, both, Pairing.TRIANGLE, lambda _: None).get()[0, 1]
    )
    return card
