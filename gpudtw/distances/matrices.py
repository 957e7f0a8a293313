"""Fills a matrix of distances: a whole call's, or one tile of a cluster's."""

from gpudtw._core.arrays import Array, namespace
from gpudtw._core.batch import Pairing
from gpudtw._core.location import ArrayLocation
from gpudtw._engine import distance_engine, tiles
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import Options
from gpudtw._pruning.rotations import least_over_rotations


def fill_matrix(
    x: Collection, y: Collection, rotations: bool, options: Options, location: ArrayLocation, result: Array
) -> None:
    """A vector is filled as a condensed matrix."""
    pairing = tiles.pairing_of(x, y, options.cost, rotations)
    place = distance_engine.into_matrix(result, pairing, len(y))
    if rotations:
        least_over_rotations(x, y, options, location, place)
    else:
        distance_engine.compute(x, y, pairing, options, location, place)
    if pairing is Pairing.TRIANGLE and result.ndim == 2:
        diagonal = namespace(result).arange(len(x))
        result[diagonal, diagonal] = 0
