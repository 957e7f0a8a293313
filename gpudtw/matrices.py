"""Fills a matrix of distances: a whole call's, or one tile of a cluster's."""

from gpudtw import engine
from gpudtw.arrays import Array, Home, namespace
from gpudtw.batch import Layout
from gpudtw.options import Options
from gpudtw.rotations import least_over_rotations
from gpudtw.series import Collection


def fill_matrix(x: Collection, y: Collection, rotations: bool, options: Options, home: Home, result: Array) -> None:
    """A vector is filled as a condensed matrix."""
    layout = Layout.TRIANGLE if x is y and options.cost.built_in and not rotations else Layout.RECTANGLE
    place = engine.into_matrix(result, layout, len(y))
    if rotations:
        least_over_rotations(x, y, options, home, place)
    else:
        engine.compute(x, y, layout, options, home, place)
    if x is y and options.cost.built_in and result.ndim == 2:
        diagonal = namespace(result).arange(len(x))
        result[diagonal, diagonal] = 0
