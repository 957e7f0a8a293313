"""Groups of series: k-means, k-medoids and hierarchies, and how well they fit. `estimators` has their classes."""

from gpudtw.clustering.selection import ClusterSelection, select_clusters
from gpudtw.clustering.silhouettes import silhouette

__all__ = ["ClusterSelection", "select_clusters", "silhouette"]
