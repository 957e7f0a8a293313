"""Z-normalisation of each series and channel."""

from typing import Any

import numpy as np

from gpudtw import backends, results
from gpudtw.arrays import Home
from gpudtw.backends.cpu.zscores import standardize_stack
from gpudtw.plain import as_stack, plain_floats
from gpudtw.reading import is_one_series, read_collection, read_series


def znormalize(X: Any) -> Any:
    """Give each channel of each series mean 0 and standard deviation 1 (ddof 0). Constants become 0.

    X is a collection, or one series of shape (time,). The result has its shape, kind and device, and
    keeps NaN padding. A list whose series differ in length gives a list.
    """
    if (plain := plain_floats(X)) is not None:
        scores = np.empty(plain.shape, plain.dtype)
        if standardize_stack(as_stack(np.ascontiguousarray(plain)), as_stack(scores)):
            return scores
    home = Home.of(X)
    with home.entered():
        single = is_one_series(X)
        x = read_series(X, "X") if single else read_collection(X, "X")
        result = results.LikeInput(x, single, home)
        backend = backends.holding(result.values)
        for chunk in x.chunks():
            batch = x.take(chunk, trim=False)
            batch.values, first = backend.receive(batch.values), int(result.starts[chunk.start])
            backend.standardize(batch, result.values[first : first + len(batch.values)])
        return result.delivered()
