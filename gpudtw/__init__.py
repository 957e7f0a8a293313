"""Exact dynamic time warping on NVIDIA GPUs and SIMD CPUs."""

from gpudtw.distances import distance, paired, pairwise
from gpudtw.files import load
from gpudtw.normalization import znormalize

__version__ = "0.1.0"

__all__ = ["distance", "load", "paired", "pairwise", "znormalize"]
