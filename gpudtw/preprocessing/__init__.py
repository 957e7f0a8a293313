"""Preparing series for comparison."""

from gpudtw.preprocessing.interpolation import interpolate_missing
from gpudtw.preprocessing.normalization import znormalize

__all__ = ["interpolate_missing", "znormalize"]
