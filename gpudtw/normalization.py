"""Z-normalisation of each series and channel."""

from typing import Any

import numpy as np

from gpudtw import backends, results
from gpudtw.arrays import Home
from gpudtw.series import is_one_series, read_collection, read_series


def znormalize(X: Any) -> Any:
    """Give each channel of each series mean 0 and standard deviation 1 (ddof 0). Constants become 0.

    X is a collection, or one series of shape (time,). The result has its shape, kind and device, and
    keeps NaN padding. A list whose series differ in length gives a list.
    """
    home = Home.of(X)
    with home.entered():
        single = is_one_series(X)
        x = read_series(X, "X") if single else read_collection(X, "X")
        steps = x.stored_lengths()
        ends = np.cumsum(steps)
        flat = results.allocate(home, (int(ends[-1]), x.channels), x.dtype)
        if (steps > x.lengths).any():
            flat.fill(np.nan)
        backend = backends.holding(flat)
        for chunk in x.chunks():
            batch = x.take(chunk, trim=False)
            batch.values = backend.receive(batch.values)
            first = int(ends[chunk.start] - steps[chunk.start])
            backend.standardize(batch, flat[first : first + len(batch.values)])
        if single:
            return home.deliver(flat.reshape(x.shape))
        if steps.min() == steps.max():
            return home.deliver(flat.reshape(len(x), *x.shape))
        whole = home.deliver(flat.reshape(-1, *x.shape[1:]))
        return [whole[end - length : end] for end, length in zip(ends.tolist(), steps.tolist(), strict=True)]
