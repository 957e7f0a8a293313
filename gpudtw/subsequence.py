"""The best matches of a query in a long recording."""

from typing import Any, Unpack

from gpudtw import streaming
from gpudtw.arrays import Home
from gpudtw.cluster.running import Venue
from gpudtw.finder import Finder, Matches
from gpudtw.options import Options, SearchOptions
from gpudtw.reading import refuse_single_steps
from gpudtw.signatures import public_function


@public_function
def search(
    query: Any,
    series: Any,
    *,
    k: int | None = 1,
    normalize: bool = True,
    exclusion: int | None = None,
    max_distance: float | None = None,
    client: Any = None,
    **options: Unpack[SearchOptions],
) -> Matches:
    """The best matches of `query` among all the stretches of `series` that are as long as it.

    Parameters
    ----------
    query, series
        (time,) or (time, channels). `series` may be a memmap of any size. Stretches that touch a NaN
        in it are skipped.
    k
        The most matches to return. None returns all within `max_distance`.
    normalize
        Z-normalise the query and each stretch, channel by channel.
    exclusion
        Matches are taken greedily by distance, and their starts differ by more than this. By default
        it is half the query, rounded down.
    max_distance
        Leave out matches that are further than this.

    The other options are those of `pairwise`, but `dtype` sets only the result's: the work is in float64.
    """
    finder = Finder(query, k, normalize, exclusion, max_distance, settings := Options.parse(options))
    venue, home = Venue.parse(settings, client), Home.of_untracked(query, series)
    with home.entered():
        samples = finder.checked(series)
        refuse_single_steps("query and series", finder.query.shape, samples.shape, settings.layout)
        if len(samples) < finder.length:
            raise ValueError(f"The query has {finder.length} steps, but series has only {len(samples)}.")
        pool = finder.new_pool(samples.dtype)
        if venue is None:
            finder.scan(samples, 0, pool, home)
        else:
            finder.scan_on_cluster(samples, pool, venue)
        return finder.matches(pool, home)


# The streams that 0.1.0 pickled name these here.
_Finder, StreamSearch = Finder, streaming.StreamSearch
