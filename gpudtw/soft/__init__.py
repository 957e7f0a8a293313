"""Soft-DTW on arrays. `gpudtw.torch` has the loss."""

from gpudtw.soft.api import soft_alignment, soft_dtw, soft_dtw_grad, soft_pairwise
from gpudtw.soft.barycenter import soft_barycenter

__all__ = ["soft_alignment", "soft_barycenter", "soft_dtw", "soft_dtw_grad", "soft_pairwise"]
