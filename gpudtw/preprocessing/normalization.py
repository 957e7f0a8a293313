"""Z-normalisation of each series and channel."""

from __future__ import annotations

from gpudtw import _backends
from gpudtw._core.hints import ResultArray, SeriesCollection
from gpudtw._core.location import ArrayLocation
from gpudtw._inputs import results
from gpudtw._inputs.options import LayoutOption, parse_layout
from gpudtw._inputs.reading import is_one_series, read_collection, read_series
from gpudtw._inputs.signatures import public_function


@public_function
def znormalize(X: SeriesCollection, *, layout: LayoutOption = None) -> ResultArray:
    """Give each channel of each series mean 0 and standard deviation 1 (ddof 0). Constants become 0.

    Parameters
    ----------
    X : array-like
        A collection, or one series of shape (time,).

    Returns
    -------
    array or list of arrays
        It has the shape, kind and device of X, and keeps its NaN padding. A list whose series differ in length
        gives a list.

    Examples
    --------
    >>> gpudtw.znormalize([[10, 30], [7, 7]])
    array([[-1.,  1.],
           [ 0.,  0.]])
    """
    location = ArrayLocation.of_untracked(X)
    with location.entered():
        single = is_one_series(X)
        x = (read_series if single else read_collection)(X, "X", parse_layout(layout))
        result = results.LikeInput(x, single, location)
        backend = _backends.holding(result.values)
        for chunk in x.chunks():
            batch = x.take(chunk, trim=False)
            batch.values, first = backend.receive(batch.values), int(result.starts[chunk.start])
            target = result.values[first : first + len(batch.values)]
            scores = target.astype(x.work_dtype, copy=False)
            backend.standardize(batch, scores)
            if x.widened:
                target[...] = scores
        return result.delivered()
