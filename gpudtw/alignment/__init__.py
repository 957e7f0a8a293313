"""Warping paths, and matches of any length."""

from gpudtw.alignment.api import Alignment, align, align_costs, align_paired, cost_matrix
from gpudtw.alignment.locating import Spans, locate
from gpudtw.alignment.warping import warp

__all__ = ["Alignment", "Spans", "align", "align_costs", "align_paired", "cost_matrix", "locate", "warp"]
