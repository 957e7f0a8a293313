"""Exact dynamic time warping on NVIDIA GPUs and SIMD CPUs."""

from typing import TYPE_CHECKING, Any

from gpudtw import plot
from gpudtw.alignment import Alignment, align, align_costs, align_paired, cost_matrix
from gpudtw.averaging import Average, dba, medoid
from gpudtw.bounds import envelope, lower_bound
from gpudtw.distances import distance, paired, pairwise
from gpudtw.evaluation import LeaveOneOut, WindowSelection, leave_one_out, select_window
from gpudtw.files import load
from gpudtw.interpolation import interpolate_missing
from gpudtw.neighbors import Neighbors, kneighbors, radius_neighbors
from gpudtw.normalization import znormalize
from gpudtw.soft import soft_alignment, soft_dtw, soft_dtw_grad, soft_pairwise
from gpudtw.soft_averaging import soft_barycenter
from gpudtw.subsequence import Matches, StreamSearch, search
from gpudtw.synthesis import synthesize

if TYPE_CHECKING:
    from gpudtw.estimators import AdaptiveClassifier, KMeans, KNeighborsClassifier, KNeighborsRegressor, NearestCentroid

__version__ = "0.1.0"

__all__ = [
    "AdaptiveClassifier",
    "Alignment",
    "Average",
    "KMeans",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "LeaveOneOut",
    "Matches",
    "NearestCentroid",
    "Neighbors",
    "StreamSearch",
    "WindowSelection",
    "align",
    "align_costs",
    "align_paired",
    "cost_matrix",
    "dba",
    "distance",
    "envelope",
    "interpolate_missing",
    "kneighbors",
    "leave_one_out",
    "load",
    "lower_bound",
    "medoid",
    "paired",
    "pairwise",
    "plot",
    "radius_neighbors",
    "search",
    "select_window",
    "soft_alignment",
    "soft_barycenter",
    "soft_dtw",
    "soft_dtw_grad",
    "soft_pairwise",
    "synthesize",
    "znormalize",
]


def __getattr__(name: str) -> Any:
    """The estimators load on first use, since scikit-learn is slow to import."""
    if name not in __all__:
        raise AttributeError(f"module 'gpudtw' has no attribute {name!r}")
    from gpudtw import estimators

    return getattr(estimators, name)


def __dir__() -> list[str]:
    return __all__
