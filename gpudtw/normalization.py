"""Z-normalisation of each series and channel."""

from typing import Any

from gpudtw import backends, results
from gpudtw.arrays import Home
from gpudtw.options import LayoutOption, parse_layout
from gpudtw.reading import is_one_series, read_collection, read_series
from gpudtw.signatures import public_function


@public_function
def znormalize(X: Any, *, layout: LayoutOption = None) -> Any:
    """Give each channel of each series mean 0 and standard deviation 1 (ddof 0). Constants become 0.

    X is a collection, or one series of shape (time,). The result has its shape, kind and device, and
    keeps NaN padding. A list whose series differ in length gives a list.
    """
    home = Home.of_untracked(X)
    with home.entered():
        single = is_one_series(X)
        x = (read_series if single else read_collection)(X, "X", parse_layout(layout))
        result = results.LikeInput(x, single, home)
        backend = backends.holding(result.values)
        for chunk in x.chunks():
            batch = x.take(chunk, trim=False)
            batch.values, first = backend.receive(batch.values), int(result.starts[chunk.start])
            target = result.values[first : first + len(batch.values)]
            scores = target.astype(x.work_dtype, copy=False)
            backend.standardize(batch, scores)
            if x.widened:
                target[...] = scores
        return result.delivered()
