"""Exact dynamic time warping on NVIDIA GPUs and SIMD CPUs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpudtw import datasets as datasets
    from gpudtw import plot as plot
    from gpudtw import torch as torch
    from gpudtw.alignment import Alignment as Alignment
    from gpudtw.alignment import align as align
    from gpudtw.alignment import align_costs as align_costs
    from gpudtw.alignment import align_paired as align_paired
    from gpudtw.alignment import cost_matrix as cost_matrix
    from gpudtw.averaging import Average as Average
    from gpudtw.averaging import dba as dba
    from gpudtw.averaging import medoid as medoid
    from gpudtw.bounds import envelope as envelope
    from gpudtw.bounds import lower_bound as lower_bound
    from gpudtw.distances import distance as distance
    from gpudtw.distances import paired as paired
    from gpudtw.distances import pairwise as pairwise
    from gpudtw.estimators import AdaptiveClassifier as AdaptiveClassifier
    from gpudtw.estimators import Explanation as Explanation
    from gpudtw.estimators import KMeans as KMeans
    from gpudtw.estimators import KNeighborsClassifier as KNeighborsClassifier
    from gpudtw.estimators import KNeighborsRegressor as KNeighborsRegressor
    from gpudtw.estimators import NearestCentroid as NearestCentroid
    from gpudtw.evaluation import LeaveOneOut as LeaveOneOut
    from gpudtw.evaluation import WindowSelection as WindowSelection
    from gpudtw.evaluation import leave_one_out as leave_one_out
    from gpudtw.evaluation import select_window as select_window
    from gpudtw.files import load as load
    from gpudtw.finder import Matches as Matches
    from gpudtw.interpolation import interpolate_missing as interpolate_missing
    from gpudtw.neighbors import Neighbors as Neighbors
    from gpudtw.neighbors import kneighbors as kneighbors
    from gpudtw.neighbors import radius_neighbors as radius_neighbors
    from gpudtw.normalization import znormalize as znormalize
    from gpudtw.soft import soft_alignment as soft_alignment
    from gpudtw.soft import soft_dtw as soft_dtw
    from gpudtw.soft import soft_dtw_grad as soft_dtw_grad
    from gpudtw.soft import soft_pairwise as soft_pairwise
    from gpudtw.soft_averaging import soft_barycenter as soft_barycenter
    from gpudtw.streaming import StreamSearch as StreamSearch
    from gpudtw.subsequence import search as search
    from gpudtw.synthesis import synthesize as synthesize

__version__ = "0.2.0.dev0"

_NAMES_BY_MODULE = {
    "alignment": ["Alignment", "align", "align_costs", "align_paired", "cost_matrix"],
    "averaging": ["Average", "dba", "medoid"],
    "bounds": ["envelope", "lower_bound"],
    "distances": ["distance", "paired", "pairwise"],
    "estimators": [
        "AdaptiveClassifier",
        "Explanation",
        "KMeans",
        "KNeighborsClassifier",
        "KNeighborsRegressor",
        "NearestCentroid",
    ],
    "evaluation": ["LeaveOneOut", "WindowSelection", "leave_one_out", "select_window"],
    "files": ["load"],
    "interpolation": ["interpolate_missing"],
    "neighbors": ["Neighbors", "kneighbors", "radius_neighbors"],
    "normalization": ["znormalize"],
    "soft": ["soft_alignment", "soft_dtw", "soft_dtw_grad", "soft_pairwise"],
    "soft_averaging": ["soft_barycenter"],
    "finder": ["Matches"],
    "streaming": ["StreamSearch"],
    "subsequence": ["search"],
    "synthesis": ["synthesize"],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

# `torch` is left out, or `import *` and help() would need PyTorch.
__all__ = sorted([*_MODULE_OF, "datasets", "plot"])


def __getattr__(name: str) -> Any:
    """Each name loads on first use, since Numba and scikit-learn are slow to import."""
    if name not in __all__ and name != "torch":
        raise AttributeError(f"module 'gpudtw' has no attribute {name!r}")
    module = import_module(f"gpudtw.{_MODULE_OF.get(name, name)}")
    globals()[name] = getattr(module, name) if name in _MODULE_OF else module
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
