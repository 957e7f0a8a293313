"""Exact dynamic time warping (DTW) on NVIDIA GPUs and SIMD CPUs.

- Distances: distance, paired, pairwise
- Paths: align, align_paired, align_costs, cost_matrix, warp
- Neighbours: kneighbors, radius_neighbors, leave_one_out, select_window, lower_bound, envelope
- Measures: DTW, WDTW, MSM, TWE, ERP, LCSS, Frechet
- Averages: dba, medoid, synthesize
- Soft-DTW: soft_dtw, soft_dtw_grad, soft_alignment, soft_pairwise, soft_barycenter, and the module torch
- Subsequences: search, StreamSearch, locate, profile, motifs, discords
- Estimators: KNeighborsClassifier, KNeighborsRegressor, AdaptiveClassifier, NearestCentroid
- Clustering: KMeans, KMedoids, select_clusters, silhouette, KNeighborsTransformer
- Data: read, load, znormalize, interpolate_missing, and the modules datasets, files and plot

>>> import gpudtw
>>> gpudtw.distance([0, 1, 2], [0, 0, 1, 2])
0.0
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gpudtw._core.migration import register_released_modules

if TYPE_CHECKING:
    from gpudtw import datasets as datasets
    from gpudtw import files as files
    from gpudtw import plot as plot
    from gpudtw import torch as torch
    from gpudtw.alignment import Alignment as Alignment
    from gpudtw.alignment import Spans as Spans
    from gpudtw.alignment import align as align
    from gpudtw.alignment import align_costs as align_costs
    from gpudtw.alignment import align_paired as align_paired
    from gpudtw.alignment import cost_matrix as cost_matrix
    from gpudtw.alignment import locate as locate
    from gpudtw.alignment import warp as warp
    from gpudtw.averaging import Average as Average
    from gpudtw.averaging import dba as dba
    from gpudtw.averaging import medoid as medoid
    from gpudtw.averaging import synthesize as synthesize
    from gpudtw.clustering import ClusterSelection as ClusterSelection
    from gpudtw.clustering import select_clusters as select_clusters
    from gpudtw.clustering import silhouette as silhouette
    from gpudtw.distances import distance as distance
    from gpudtw.distances import paired as paired
    from gpudtw.distances import pairwise as pairwise
    from gpudtw.estimators import AdaptiveClassifier as AdaptiveClassifier
    from gpudtw.estimators import Explanation as Explanation
    from gpudtw.estimators import KMeans as KMeans
    from gpudtw.estimators import KMedoids as KMedoids
    from gpudtw.estimators import KNeighborsClassifier as KNeighborsClassifier
    from gpudtw.estimators import KNeighborsRegressor as KNeighborsRegressor
    from gpudtw.estimators import KNeighborsTransformer as KNeighborsTransformer
    from gpudtw.estimators import NearestCentroid as NearestCentroid
    from gpudtw.files import Dataset as Dataset
    from gpudtw.files import load as load
    from gpudtw.files import read as read
    from gpudtw.measures import DTW as DTW
    from gpudtw.measures import ERP as ERP
    from gpudtw.measures import LCSS as LCSS
    from gpudtw.measures import MSM as MSM
    from gpudtw.measures import TWE as TWE
    from gpudtw.measures import WDTW as WDTW
    from gpudtw.measures import Frechet as Frechet
    from gpudtw.measures import Itakura as Itakura
    from gpudtw.measures import Slanted as Slanted
    from gpudtw.neighbors import LeaveOneOut as LeaveOneOut
    from gpudtw.neighbors import Neighbors as Neighbors
    from gpudtw.neighbors import WindowSelection as WindowSelection
    from gpudtw.neighbors import envelope as envelope
    from gpudtw.neighbors import kneighbors as kneighbors
    from gpudtw.neighbors import leave_one_out as leave_one_out
    from gpudtw.neighbors import lower_bound as lower_bound
    from gpudtw.neighbors import radius_neighbors as radius_neighbors
    from gpudtw.neighbors import select_window as select_window
    from gpudtw.preprocessing import interpolate_missing as interpolate_missing
    from gpudtw.preprocessing import znormalize as znormalize
    from gpudtw.profiles import Discords as Discords
    from gpudtw.profiles import Motifs as Motifs
    from gpudtw.profiles import Profile as Profile
    from gpudtw.profiles import discords as discords
    from gpudtw.profiles import motifs as motifs
    from gpudtw.profiles import profile as profile
    from gpudtw.soft import soft_alignment as soft_alignment
    from gpudtw.soft import soft_barycenter as soft_barycenter
    from gpudtw.soft import soft_dtw as soft_dtw
    from gpudtw.soft import soft_dtw_grad as soft_dtw_grad
    from gpudtw.soft import soft_pairwise as soft_pairwise
    from gpudtw.subsequence import Matches as Matches
    from gpudtw.subsequence import StreamSearch as StreamSearch
    from gpudtw.subsequence import search as search

__version__ = "0.2.0.dev0"

_NAMES_BY_FOLDER = {
    "alignment": ["Alignment", "Spans", "align", "align_costs", "align_paired", "cost_matrix", "locate", "warp"],
    "averaging": ["Average", "dba", "medoid", "synthesize"],
    "clustering": ["ClusterSelection", "select_clusters", "silhouette"],
    "distances": ["distance", "paired", "pairwise"],
    "estimators": [
        "AdaptiveClassifier",
        "Explanation",
        "KMeans",
        "KMedoids",
        "KNeighborsClassifier",
        "KNeighborsRegressor",
        "KNeighborsTransformer",
        "NearestCentroid",
    ],
    "files": ["Dataset", "load", "read"],
    "measures": ["DTW", "ERP", "Frechet", "Itakura", "LCSS", "MSM", "Slanted", "TWE", "WDTW"],
    "neighbors": [
        "LeaveOneOut",
        "Neighbors",
        "WindowSelection",
        "envelope",
        "kneighbors",
        "leave_one_out",
        "lower_bound",
        "radius_neighbors",
        "select_window",
    ],
    "preprocessing": ["interpolate_missing", "znormalize"],
    "profiles": ["Discords", "Motifs", "Profile", "discords", "motifs", "profile"],
    "soft": ["soft_alignment", "soft_barycenter", "soft_dtw", "soft_dtw_grad", "soft_pairwise"],
    "subsequence": ["Matches", "StreamSearch", "search"],
}
_FOLDER_OF = {name: folder for folder, names in _NAMES_BY_FOLDER.items() for name in names}

# `torch` is left out, or `import *` and help() would need PyTorch.
__all__ = sorted([*_FOLDER_OF, "datasets", "files", "plot"])

register_released_modules()


def __getattr__(name: str) -> Any:
    """Each name loads on first use, since Numba and scikit-learn are slow to import."""
    if name not in __all__ and name != "torch":
        raise AttributeError(f"module 'gpudtw' has no attribute {name!r}")
    module = import_module(f"gpudtw.{_FOLDER_OF.get(name, name)}")
    globals()[name] = getattr(module, name) if name in _FOLDER_OF else module
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
