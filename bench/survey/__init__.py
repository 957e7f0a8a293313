"""Times every public function, estimator and command beside its fastest peer."""

import os

# Libraries read these as they load, and the commands' processes inherit them.
for variable in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"
os.environ["MPLBACKEND"] = "agg"
