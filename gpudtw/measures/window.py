"""The `window` option, and the radius that it gives a series."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from gpudtw._core.arrays import is_integer
from gpudtw.measures.band import band_reach
from gpudtw.measures.regions import Region

WindowOption: TypeAlias = int | float | None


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
        if isinstance(window, Region):
            raise ValueError(f"window must be a radius or a share of the length here, not {window!r}.")
        if not isinstance(window, float | np.floating):
            raise TypeError(f"window must be None, an int (a radius) or a float (a share), got {window!r}.")
        if window == 1:
            raise ValueError("window=1.0 is ambiguous. Use 1 for a radius of one step, or None for no band.")
        if not 0 <= window < 1:
            raise ValueError(
                f"A float window is a share of the length and must be in [0, 1), got {window}. "
                "Use an int for a radius in steps."
            )
        return Window(Fraction(str(window)))  # The decimal counts as typed: 0.07 of 100 is 7, not 8.

    @property
    def option(self) -> WindowOption:
        """The plain Python value that parses to this window."""
        if self.share is None:
            return self.steps
        return None if self.share == 1 else float(self.share)

    @property
    def recorded(self) -> int | str | None:
        """The value that a store records, in which a share is exact, such as "1/10"."""
        return str(self.share) if isinstance(self.option, float) else self.option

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
            return np.full(len(lengths), Window.radius(self, int(lengths[0])))
        distinct, positions = np.unique(lengths, return_inverse=True)
        return np.array([Window.radius(self, length) for length in distinct.tolist()], np.int64)[positions]

    def as_ratio(self, longest: int) -> tuple[int, int, int]:
        """Small a, b and c such that a length up to `longest` has the radius min(length, (length * a + b) // c)."""
        if self.share is None:
            return 0, min(self.steps, longest), 1
        near = self.share.limit_denominator(longest)  # No radius / length lies between it and the share.
        return near.numerator, near.denominator - (near >= self.share), near.denominator


NO_WINDOW = Window()


@dataclass(frozen=True, slots=True)
class SelfWindow(Window):
    """The window of a series against itself, as wide as its band against a partner of some length."""

    partner: int = 0

    def radius(self, length: int) -> int:
        return min(length, band_reach(length, self.partner, Window.radius(self, max(length, self.partner))))

    def radii(self, lengths: np.ndarray) -> np.ndarray:
        return np.minimum(
            lengths, band_reach(lengths, self.partner, Window.radii(self, np.maximum(lengths, self.partner)))
        )
