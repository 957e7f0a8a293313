"""The search that skips pairs by their lower bounds. It is written once, in NumPy or CuPy."""
