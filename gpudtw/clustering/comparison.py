"""Distances among parts of one collection, on the host."""

from dataclasses import dataclass, replace

import numpy as np

from gpudtw._core.batch import Pairing
from gpudtw._core.location import HOST, ArrayLocation
from gpudtw._distributed.executor import Executor
from gpudtw._distributed.tiling import Pairs
from gpudtw._engine import tiles
from gpudtw._inputs import results
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import Options
from gpudtw._inputs.parameters import parse_flag
from gpudtw._inputs.units import harmonize
from gpudtw.distances import matrix_tasks
from gpudtw.distances.matrices import fill_matrix


@dataclass(frozen=True)
class Comparison:
    """A collection, and how its series are compared. Use it inside `location.entered()`."""

    given: Collection
    x: Collection  # harmonised
    rotations: bool
    options: Options
    location: ArrayLocation

    @staticmethod
    def of(given: Collection, rotations: bool, options: Options, location: ArrayLocation) -> "Comparison":
        rotations = parse_flag("rotations", rotations)
        return Comparison(given, harmonize(given, given, options)[0], rotations, options, location)

    def __len__(self) -> int:
        return len(self.x)

    @property
    def is_symmetric(self) -> bool:
        return tiles.pairing_of(self.x, self.x, self.options.cost, self.rotations) is Pairing.TRIANGLE

    def quiet(self) -> "Comparison":
        return replace(self, options=self.options.replace(progress=False))

    def matrix(self, rows: np.ndarray, columns: np.ndarray, advice: str = "") -> np.ndarray:
        """From each of some series to each of others. Both are sorted indices without repeats."""
        x = self._part(rows)
        y = x if np.array_equal(rows, columns) else self._part(columns)
        result = results.allocate(HOST, (len(x), len(y)), x.dtype, advice)
        if (executor := Executor.parse(self.options, None)) is None:
            fill_matrix(x, y, self.rotations, self.options, self.location, result)
        else:
            pairs = Pairs(x, y, self.options.window, self.rotations, self.options.cost)
            matrix_tasks.into_array(pairs, self.options, self.location, executor, result)
        return result

    def _part(self, indices: np.ndarray) -> Collection:
        first, end = int(indices[0]), int(indices[-1]) + 1
        return self.x.part(slice(first, end)) if end - first == len(indices) else self.x.subset(indices)
