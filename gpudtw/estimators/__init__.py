"""scikit-learn estimators. `gpudtw` imports them on first use, since scikit-learn is slow to load."""

from gpudtw.estimators.adaptive import AdaptiveClassifier, Explanation
from gpudtw.estimators.centres import KMeans, NearestCentroid
from gpudtw.estimators.graphs import KNeighborsTransformer
from gpudtw.estimators.medoids import KMedoids
from gpudtw.estimators.neighbors import KNeighborsClassifier, KNeighborsRegressor

__all__ = [
    "AdaptiveClassifier",
    "Explanation",
    "KMeans",
    "KMedoids",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "NearestCentroid",
]
