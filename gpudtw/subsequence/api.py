"""The best matches of a query in a long recording."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from gpudtw._core.hints import Series
from gpudtw._core.location import ArrayLocation
from gpudtw._distributed.executor import Executor
from gpudtw._inputs.options import Options, SearchOptions
from gpudtw._inputs.reading import refuse_single_steps
from gpudtw._inputs.recordings import read_recording
from gpudtw._inputs.signatures import public_function
from gpudtw.subsequence.finder import Finder, Matches

if TYPE_CHECKING:
    from distributed import Client


@public_function
def search(
    query: Series,
    series: Series,
    *,
    k: int | None = 1,
    normalize: bool = True,
    exclusion: int | None = None,
    max_distance: float | None = None,
    client: Client | None = None,
    **options: Unpack[SearchOptions],
) -> Matches:
    """The best matches of a query among all the stretches of a recording that are as long as it.

    Matches are taken best first, and each rules out those that start within `exclusion` of it.

    Parameters
    ----------
    series : array-like
        The recording: (time,) or (time, channels). It may be a memmap of any size. Stretches that touch a NaN are
        skipped.
    k : int or None
        The most matches to return. None returns all within `max_distance`.
    normalize : bool
        Z-normalise the query and each stretch, channel by channel.
    dtype : dtype or None
        The type of the distances, float32 or float64. They are always computed in float64.

    Returns
    -------
    Matches
        The distances and the starts, best first.

    Examples
    --------
    >>> gpudtw.search([1, 2, 1], [5, 5, 10, 20, 11, 3, 0, 1, 0], k=2).starts
    array([6, 2])
    """
    finder = Finder(query, k, normalize, exclusion, max_distance, settings := Options.parse(options))
    executor, location = Executor.parse(settings, client), ArrayLocation.of_untracked(query, series)
    with location.entered():
        samples = read_recording(series, finder.query)
        refuse_single_steps("query and series", finder.query.shape, samples.shape, settings.layout)
        if len(samples) < finder.length:
            raise ValueError(f"The query has {finder.length} steps, but series has only {len(samples)}.")
        pool = finder.new_pool(samples.dtype)
        if executor is None:
            finder.scan(samples, 0, pool, location)
        else:
            finder.scan_as_tasks(samples, pool, executor)
        return finder.matches(pool, location)
