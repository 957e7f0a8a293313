"""k-means under DTW and soft-DTW. Its public face is `gpudtw.KMeans` and `gpudtw.NearestCentroid`."""
