"""What NumPy, CuPy, PyTorch and Numba need of us. It knows nothing of warping."""
