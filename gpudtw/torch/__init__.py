"""Soft-DTW as a PyTorch loss: of pairs, of all pairs, and of the caller's own point costs."""

try:
    import torch  # noqa: F401
except ImportError as error:
    raise ImportError('gpudtw.torch needs PyTorch. In a clone of gpudtw, run: pip install ".[torch]"') from error

from gpudtw.torch.losses import soft_dtw, soft_dtw_costs
from gpudtw.torch.module import SoftDTWLoss
from gpudtw.torch.pairwise import soft_pairwise

__all__ = ["SoftDTWLoss", "soft_dtw", "soft_dtw_costs", "soft_pairwise"]

SoftDTWLoss.__module__ = __name__  # Its pickles name this module, so the code behind it is free to move.
