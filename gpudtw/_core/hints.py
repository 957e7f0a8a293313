"""The types in public signatures."""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

# (time,) or (time, channels), as a list or as an array of NumPy, pandas, CuPy or PyTorch.
Series: TypeAlias = ArrayLike
# (series, time), (series, time, channels) or a list of series.
SeriesCollection: TypeAlias = ArrayLike | Sequence[ArrayLike]
# It is NumPy's unless the input was CuPy's or PyTorch's. `Any` spares callers from telling a type checker which.
ResultArray: TypeAlias = np.ndarray | Any
RandomState: TypeAlias = int | np.random.Generator | np.random.RandomState | None
FilePath: TypeAlias = str | os.PathLike[str]
