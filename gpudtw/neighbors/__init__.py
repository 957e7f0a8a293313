"""Nearest neighbours, their lower bounds, and leave-one-out evaluation."""

from gpudtw.neighbors.api import Neighbors, kneighbors, radius_neighbors
from gpudtw.neighbors.bounds import envelope, lower_bound
from gpudtw.neighbors.evaluation import LeaveOneOut, WindowSelection, leave_one_out, select_window

__all__ = [
    "LeaveOneOut",
    "Neighbors",
    "WindowSelection",
    "envelope",
    "kneighbors",
    "leave_one_out",
    "lower_bound",
    "radius_neighbors",
    "select_window",
]
