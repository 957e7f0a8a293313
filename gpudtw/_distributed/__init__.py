"""Jobs that outgrow a process: cut on a fixed grid, run here or on Dask workers, and kept in Zarr stores.

Each feature defines its own tasks. Dask and Zarr are imported only by a call that uses them.
"""
