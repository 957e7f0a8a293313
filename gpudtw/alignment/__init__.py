"""Warping paths."""

from gpudtw.alignment.api import Alignment, align, align_costs, align_paired, cost_matrix

__all__ = ["Alignment", "align", "align_costs", "align_paired", "cost_matrix"]
