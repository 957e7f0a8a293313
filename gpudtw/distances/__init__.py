"""Distances of one pair, of matched pairs and of all pairs."""

from gpudtw.distances.api import distance, paired, pairwise

__all__ = ["distance", "paired", "pairwise"]
