"""Agglomerative clustering through SciPy, cut into a number of clusters."""

from typing import Any

import numpy as np

from gpudtw._core.messages import about
from gpudtw._inputs.labels import Labels
from gpudtw.clustering.comparison import Comparison
from gpudtw.clustering.medoids import around_medoids
from gpudtw.clustering.outcome import Clusters

LINKAGES = "average", "complete", "single", "ward"


class Hierarchy:
    def __init__(self, comparison: Comparison, linkage: Any) -> None:
        from scipy.cluster import hierarchy  # It is slow to import.
        from scipy.spatial.distance import squareform

        if linkage not in LINKAGES:
            raise ValueError(about("linkage", f"must be one of {', '.join(LINKAGES)}; got {linkage!r}."))
        if len(comparison) < 2:
            raise ValueError("A hierarchy needs at least 2 series, but X holds 1.")
        self.comparison, everyone = comparison, np.arange(len(comparison))
        self.distances = comparison.matrix(everyone, everyone, "A hierarchy needs it all; k-medoids does not.")
        condensed = squareform(self.distances, checks=False)
        if not comparison.is_symmetric:
            condensed = (condensed + squareform(self.distances.T, checks=False)) / 2
        self.tree = hierarchy.linkage(condensed, linkage)

    def clusters(self, count: int) -> Clusters:
        """Each gets its medoid as a centre. Merges of equal height are not parted, so there may be fewer."""
        from scipy.cluster.hierarchy import fcluster

        labels = Labels.read(fcluster(self.tree, count, "maxclust"), len(self.comparison))
        totals = (sum(self.distances[member, own].astype(np.float64) for member in own) for own in labels.groups())
        medoids = np.array([own[np.argmin(total)] for own, total in zip(labels.groups(), totals, strict=True)])
        distances = self.distances[np.arange(len(labels.codes)), medoids[labels.codes]]
        return around_medoids(self.comparison, medoids, labels.codes, distances, count)
