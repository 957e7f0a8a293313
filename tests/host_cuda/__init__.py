"""Runs the real kernels and the real launch code without a GPU. See docs/architecture.md."""
