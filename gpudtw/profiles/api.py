"""The DTW matrix profile, motifs and discords. All equal what brute force would give."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

from gpudtw._core.arrays import FLOAT32, FLOAT64, Array, is_integer
from gpudtw._core.hints import FilePath, ResultArray, Series
from gpudtw._core.location import ArrayLocation
from gpudtw._core.messages import about
from gpudtw._core.public import result_class
from gpudtw._core.selection import NO_INDEX
from gpudtw._distributed.executor import Executor
from gpudtw._distributed.tiling import Pairs
from gpudtw._inputs.frames import column_names, refuse_reordered
from gpudtw._inputs.options import Options, SearchOptions
from gpudtw._inputs.parameters import parse_count, parse_exclusion, parse_flag
from gpudtw._inputs.recordings import read_lone_recording
from gpudtw._inputs.signatures import public_function
from gpudtw._inputs.units import overflow_message, unscaled
from gpudtw._pruning.collectors import Exclusion
from gpudtw.neighbors import neighbor_tasks
from gpudtw.profiles.extremes import find_discords, find_motifs
from gpudtw.profiles.joins import Join
from gpudtw.profiles.stretches import stretches_of

if TYPE_CHECKING:
    from distributed import Client
LEAST_LENGTH = 3


@result_class
class Profile(NamedTuple):
    """Each stretch's nearest neighbour, the earliest on a tie. A stretch with none has inf and -1.

    Attributes
    ----------
    distances : array of shape (len(series) - length + 1,)
        The distance of the stretch that starts at each step from its neighbour.
    indices : array
        The start of that neighbour.

    Examples
    --------
    >>> gpudtw.profile([1, 2, 3, 1, 2, 4], 3, normalize=False)
    Profile(distances=array([ 1., inf, inf,  1.]), indices=array([ 3, -1, -1,  0]))
    """

    distances: ResultArray
    indices: ResultArray


@result_class
class Motifs(NamedTuple):
    """Pairs of stretches that are alike, nearest first and the earliest first on a tie.

    Attributes
    ----------
    distances : array
        The distance within each pair.
    starts : array of shape (len(distances), 2)
        The starts of its stretches, the earlier first.

    Examples
    --------
    >>> gpudtw.motifs([1, 2, 3, 1, 2, 4], 3, normalize=False)
    Motifs(distances=array([1.]), starts=array([[0, 3]]))
    """

    distances: ResultArray
    starts: ResultArray


@result_class
class Discords(NamedTuple):
    """Stretches that are unlike any other, furthest first and the earliest first on a tie.

    Attributes
    ----------
    distances : array
        The distance of each from its nearest neighbour.
    starts : array
        Its start.
    neighbors : array
        The start of that neighbour.

    Examples
    --------
    >>> gpudtw.discords([1, 2, 3, 1, 2, 4], 3, normalize=False)
    Discords(distances=array([1.]), starts=array([0]), neighbors=array([3]))
    """

    distances: ResultArray
    starts: ResultArray
    neighbors: ResultArray


@public_function
def profile(
    series: Series,
    length: int,
    other: Series | None = None,
    *,
    normalize: bool = True,
    exclusion: int | None = None,
    client: Client | None = None,
    checkpoint: FilePath | None = None,
    **options: Unpack[SearchOptions],
) -> Profile:
    """The nearest neighbour of every stretch of a recording: its matrix profile under DTW.

    Parameters
    ----------
    series : array-like
        The recording: (time,) or (time, channels). Stretches that touch a NaN are skipped.
    length : int
        The steps of a stretch: from 3 to half of the recording.
    other : array-like or None
        Take the neighbours from this recording, with no exclusion. `length` may then be that of the shorter one.
    normalize : bool
        Z-normalise each stretch, channel by channel.
    exclusion : int or None
        The starts of two neighbours differ by more than this. None is `length` - 1, so that they do not overlap.
    dtype : dtype or None
        The type of the distances, float32 or float64. They are always computed in float64.

    Returns
    -------
    Profile
        The distances and the neighbours' starts.

    Examples
    --------
    >>> gpudtw.profile([0, 1, 0, 5, 5], 3, other=[9, 0, 1, 0, 5, 5], normalize=False, window=0).indices
    array([1, 2, 3])
    """
    settings, location = Options.parse(options), ArrayLocation.of_untracked(series, other)
    executor = Executor.parse(settings, client, checkpoint)
    with location.entered():
        job = _Job(series, other, length, normalize, exclusion, settings, location)
        x, y = job.x, job.y
        distances, indices = np.full(job.count, np.inf), np.full(job.count, -1)
        if len(x) and len(y):
            if executor is None:
                with job.join() as join:
                    join.search()
                found, places = unscaled(join.distances, x.scale), join.indices
            else:
                apart = None if job.reach is None else Exclusion(x.starts, x.starts, job.reach)
                merged = neighbor_tasks.nearest(
                    Pairs(x, y, settings.window, False), 1, settings, location, executor, apart
                )
                found, places = merged.distances[:, 0], merged.indices[:, 0]
            has_one = places != NO_INDEX
            distances[x.starts[has_one]], indices[x.starts[has_one]] = found[has_one], y.starts[places[has_one]]
        return Profile(*job.delivered(distances, indices))


@public_function
def motifs(
    series: Series,
    length: int,
    *,
    k: int = 1,
    normalize: bool = True,
    exclusion: int | None = None,
    **options: Unpack[SearchOptions],
) -> Motifs:
    """The pairs of stretches of a recording that are most alike.

    They are the profile's pairs from the nearest up. One is skipped if a start of it is within `exclusion` of one
    taken.

    Parameters
    ----------
    series : array-like
        The recording: (time,) or (time, channels). Stretches that touch a NaN are skipped.
    length : int
        The steps of a stretch: from 3 to half of the recording.
    k : int
        The most pairs to return.
    normalize : bool
        Z-normalise each stretch, channel by channel.
    exclusion : int or None
        The starts of two neighbours differ by more than this. None is `length` - 1, so that they do not overlap.
    dtype : dtype or None
        The type of the distances, float32 or float64. They are always computed in float64.

    Returns
    -------
    Motifs
        The distances and the starts.

    Examples
    --------
    >>> series = [0, 1, 0, 0, 0, 1, 1, 0, 0, 7, 0, 0, 1, 0, 0]
    >>> gpudtw.motifs(series, 4, normalize=False).starts
    array([[0, 4]])
    """
    settings, location, k = Options.parse(options), ArrayLocation.of_untracked(series), parse_count("k", k)
    with location.entered():
        job = _Job(series, None, length, normalize, exclusion, settings, location)
        distances, starts, neighbors = job.picked(find_motifs, k)
        return Motifs(*job.delivered(distances, np.sort(np.column_stack([starts, neighbors]), axis=1)))


@public_function
def discords(
    series: Series,
    length: int,
    *,
    k: int = 1,
    normalize: bool = True,
    exclusion: int | None = None,
    **options: Unpack[SearchOptions],
) -> Discords:
    """The stretches of a recording that are furthest from their nearest neighbours.

    They are the profile's entries from the furthest down. One is skipped if it starts within `exclusion` of one taken.

    Parameters
    ----------
    series : array-like
        The recording: (time,) or (time, channels). Stretches that touch a NaN are skipped.
    length : int
        The steps of a stretch: from 3 to half of the recording.
    k : int
        The most stretches to return.
    normalize : bool
        Z-normalise each stretch, channel by channel.
    exclusion : int or None
        The starts of two neighbours differ by more than this. None is `length` - 1, so that they do not overlap.
    dtype : dtype or None
        The type of the distances, float32 or float64. They are always computed in float64.

    Returns
    -------
    Discords
        The distances, the starts, and those of the neighbours.

    Examples
    --------
    >>> series = [0, 1, 0, 0, 0, 1, 1, 0, 0, 7, 0, 0, 1, 0, 0]
    >>> gpudtw.discords(series, 4, normalize=False).starts
    array([6])
    """
    settings, location, k = Options.parse(options), ArrayLocation.of_untracked(series), parse_count("k", k)
    with location.entered():
        job = _Job(series, None, length, normalize, exclusion, settings, location)
        return Discords(*job.delivered(*job.picked(find_discords, k)))


class _Job:
    """Checked recordings as stretches."""

    def __init__(
        self,
        series: Any,
        other: Any,
        length: Any,
        normalize: Any,
        exclusion: Any,
        options: Options,
        location: ArrayLocation,
    ) -> None:
        options.cost.require_band("a profile")
        given = {"series": series} | ({} if other is None else {"other": other})
        recordings = {name: read_lone_recording(value, name, options.layout) for name, value in given.items()}
        refuse_reordered("series and other", column_names(series), column_names(other))
        steps = [len(samples) for samples in recordings.values()]
        most, limit = (steps[0] // 2, "half the recording") if other is None else (min(steps), "the shorter recording")
        if not is_integer(length) or not LEAST_LENGTH <= length <= most:
            raise ValueError(
                about("length", f"must be an int from {LEAST_LENGTH} to {limit} ({most:,}), got {length!r}.")
            )
        if other is not None and exclusion is not None:
            raise ValueError("exclusion is for neighbours within one recording, so it cannot go with other.")
        self.reach = parse_exclusion(exclusion, int(length) - 1) if other is None else None
        stretches = stretches_of(recordings, int(length), parse_flag("normalize", normalize), options)
        self.x, self.y, self.options, self.location = stretches[0], stretches[-1], options, location
        if 16 * options.cost.most(self.x.peak, self.x.channels, 2 * length) >= np.finfo(FLOAT64).max:
            raise ValueError(overflow_message(FLOAT64, self.x.peak))
        are_single = all(samples.dtype == FLOAT32 for samples in recordings.values())
        self.count, self.dtype = steps[0] - length + 1, options.dtype or (FLOAT32 if are_single else FLOAT64)

    def join(self) -> Any:
        return Join.on_device(self.x, self.y, self.reach, self.options, self.location)

    def picked(self, find: Any, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The distances, starts and neighbours of the stretches that `find` picks."""
        if len(self.x) == 0:
            return np.empty(0), self.x.starts, self.x.starts
        with self.join() as join:
            picks = find(join, min(k, len(self.x)))
        return unscaled(join.distances[picks], self.x.scale), self.x.starts[picks], self.x.starts[join.indices[picks]]

    def delivered(self, distances: np.ndarray, *starts: np.ndarray) -> list[Array]:
        if distances.max(initial=0, where=distances < np.inf) > np.finfo(self.dtype).max:
            raise ValueError(overflow_message(self.dtype, self.x.peak))
        return [self.location.deliver(part) for part in (distances.astype(self.dtype), *starts)]
