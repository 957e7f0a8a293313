"""The options that mean the same in every function, checked once."""

import re
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import numpy as np

from gpudtw.cost import Cost

WindowOption: TypeAlias = int | float | None
Mode: TypeAlias = Literal["dependent", "independent"]

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
MODEST_PENALTY = 1e12


def is_integer(value: object) -> bool:
    return isinstance(value, (int, np.integer)) and not isinstance(value, bool)


@dataclass(frozen=True, slots=True)
class Window:
    """A Sakoe-Chiba window. Each series gets a radius, and a pair takes the larger of its two."""

    share: Fraction | None = Fraction(1)
    steps: int = 0

    @staticmethod
    def parse(window: Any) -> "Window":
        if window is None:
            return NO_WINDOW
        if is_integer(window):
            if window < 0:
                raise ValueError(f"window must not be negative, got {window}.")
            return Window(None, int(window))
        if not isinstance(window, float | np.floating):
            raise TypeError(f"window must be None, an int (a radius) or a float (a share), got {window!r}.")
        if window == 1:
            raise ValueError("window=1.0 is ambiguous. Use 1 for a radius of one step, or None for no band.")
        if not 0 <= window < 1:
            raise ValueError(
                f"A float window is a share of the length and must be in [0, 1), got {window}. "
                "Use an int for a radius in steps."
            )
        return Window(Fraction(str(window)))  # the decimal as typed: 0.07 of 100 is 7, not 8

    def radius(self, length: int) -> int:
        if self is NO_WINDOW:
            return length
        if self.share is None:
            return self.steps if self.steps < length else length
        return -(-self.share.numerator * length // self.share.denominator)

    def radii(self, lengths: np.ndarray) -> np.ndarray:
        if self is NO_WINDOW:
            return lengths
        if self.share is None:
            return np.minimum(lengths, min(self.steps, 1 << 62))
        if not np.count_nonzero(lengths != lengths[0]):
            return np.full(len(lengths), self.radius(int(lengths[0])))
        distinct, positions = np.unique(lengths, return_inverse=True)
        return np.array([self.radius(length) for length in distinct.tolist()], np.int64)[positions]


NO_WINDOW = Window()


@dataclass(frozen=True)
class Options:
    window: Window
    independent: bool
    dtype: np.dtype | None
    device: str
    n_jobs: int | None
    progress: bool | None
    cost: Cost
    modest: bool = field(init=False)  # whether gpudtw/small.py may take a call

    def __post_init__(self) -> None:
        on_cpu = self.device in ("auto", "cpu") and not self.progress
        object.__setattr__(self, "modest", on_cpu and self.cost.built_in and self.cost.penalty < MODEST_PENALTY)

    @staticmethod
    def parse(
        window: Any = None,
        mode: Any = "dependent",
        dtype: Any = None,
        device: Any = "auto",
        n_jobs: Any = None,
        progress: Any = None,
        cost: Any = "squared",
        penalty: Any = 0,
    ) -> "Options":
        if type(cost) is str:  # a function may have changed
            try:
                return _remembered(window, mode, dtype, device, n_jobs, progress, cost, penalty)
            except TypeError:
                pass  # a value is of the wrong type, or cannot be hashed
        return _parsed(window, mode, dtype, device, n_jobs, progress, cost, penalty)

    def threads(self) -> int:
        if self.n_jobs is not None and self.n_jobs > 0:
            return int(self.n_jobs)
        import joblib

        return joblib.cpu_count()  # heeds affinity and container quotas


def _parsed(
    window: Any, mode: Any, dtype: Any, device: Any, n_jobs: Any, progress: Any, cost: Any, penalty: Any
) -> Options:
    if mode not in ("dependent", "independent"):
        raise ValueError(f'mode must be "dependent" or "independent", got {mode!r}.')
    if n_jobs is not None and not (is_integer(n_jobs) and (n_jobs > 0 or n_jobs == -1)):
        raise ValueError(f"n_jobs must be a positive int, or None or -1 for every core, got {n_jobs!r}.")
    if progress is not None:
        progress = parse_flag("progress", progress)
    device = str(device)  # a torch.device prints as its name
    if device not in ("auto", "cpu") and not re.fullmatch(r"cuda(:[0-9]+)?", device):
        raise ValueError(f'device must be "auto", "cpu", "cuda" or "cuda:N", got {device!r}.')
    dtype = None if dtype is None else _parse_dtype(dtype)
    window, cost = Window.parse(window), Cost.parse(cost, penalty)
    return Options(window, mode == "independent", dtype, device, n_jobs, progress, cost)


_remembered = lru_cache(maxsize=256, typed=True)(_parsed)  # checking takes longer than a short pair


def parse_distance(name: str, value: Any) -> float:
    if isinstance(value, bool | str) or not hasattr(value, "__float__") or not float(value) >= 0:
        raise ValueError(f"{name} must be a distance of 0 or more, got {value!r}.")
    return float(value)


def parse_count(name: str, value: Any, or_zero: bool = False) -> int:
    if not is_integer(value) or value < 1 - or_zero:
        raise ValueError(f"{name} must be {'0 or ' * or_zero}a positive int, got {value!r}.")
    return int(value)


def parse_flag(name: str, value: Any) -> bool:
    if value is False or value is True:
        return value
    if not isinstance(value, np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def _parse_dtype(dtype: Any) -> np.dtype:
    try:
        parsed = np.dtype(str(dtype).removeprefix("torch.") if type(dtype).__module__ == "torch" else dtype)
    except TypeError:
        parsed = np.dtype(object)
    if parsed not in (FLOAT32, FLOAT64):
        raise ValueError(f"dtype must be float32 or float64, got {dtype!r}.")
    return parsed
