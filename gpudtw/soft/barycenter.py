"""The soft-DTW barycenter: L-BFGS on the host, with each step's gradients computed as one batch."""

from __future__ import annotations

import math
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from gpudtw._backends.protocol import ProgressCallback
from gpudtw._core.arrays import off_gpu, to_host
from gpudtw._core.batch import Batch
from gpudtw._core.hints import Series, SeriesCollection
from gpudtw._core.location import ArrayLocation
from gpudtw._engine import path_engine, soft_engine
from gpudtw._engine.progress import Progress
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import Options, SoftOptions
from gpudtw._inputs.parameters import parse_count, parse_tolerance, parse_weights
from gpudtw._inputs.reading import read_collection, read_series
from gpudtw._inputs.signatures import public_function
from gpudtw._inputs.units import harmonize, in_callers_values, refuse_overflow
from gpudtw.averaging.api import Average, weighted
from gpudtw.measures.softness import Derivatives, parse_gamma


@public_function
def soft_barycenter(
    X: SeriesCollection,
    *,
    gamma: float = 1.0,
    weights: ArrayLike | None = None,
    init: Series | None = None,
    max_iter: int = 100,
    tol: float = 1e-5,
    **options: Unpack[SoftOptions],
) -> Average:
    """The series that minimises, locally, the weighted sum of its soft-DTW values with a collection.

    Parameters
    ----------
    init : array-like or None
        The series to start from, which sets the result's length. None takes the weighted mean of the series, each
        stretched to their weighted mean length.

    Returns
    -------
    Average
        The series, that sum and the number of iterations.

    Examples
    --------
    >>> gpudtw.soft_barycenter([[0, 2], [0, 4]], gamma=0.01).series.round(2)
    array([0., 3.])
    """
    settings = Options.parse(options)
    gamma, max_iter, tol = parse_gamma(gamma), parse_count("max_iter", max_iter, or_zero=True), parse_tolerance(tol)
    location, weights = ArrayLocation.of_untracked(X, init), off_gpu(weights)
    with location.entered():
        x = read_collection(X, "X", settings.layout)
        x, shares, heaviest, _ = weighted(x, parse_weights(weights, len(x)))
        first = x if init is None else read_series(init, "init", settings.layout)
        x, first = harmonize(x, first, settings, soft=True)
        passes = int(max_iter * soft_engine.effort(x.channels))
        with path_engine.path_session(first, x, len(x), passes, settings, location) as session:
            objective = Objective(session, x, shares, gamma)
            start = objective.stretched_mean() if init is None else to_host(first.take(slice(None)).values)
            with Progress(max_iter, settings.progress, "Soft barycenter") as bar:
                series, cost, iterations = objective.minimise(start, max_iter, tol, bar.advance)
        series = x.in_callers_layout(in_callers_values(series, x))
        return Average(location.deliver(series), cost * heaviest, iterations)


class Objective:
    """The weighted sum of a centre's soft-DTW values with a collection. Centres are (time, channels) on the host."""

    def __init__(
        self, session: path_engine.PathSession, collection: Collection, shares: np.ndarray, gamma: float
    ) -> None:
        self.backend, self.window, self.collection = session.backend, session.options.window, collection
        self.matched = soft_engine.Matched(session.backend, session.location, gamma, session.options.threads())
        order = np.argsort(collection.lengths, kind="stable")
        self.members, self.shares = session.batch(collection).select(order), shares[order]
        self.device_shares = self.backend.receive(self.shares[:, None, None])

    def __call__(self, centre: np.ndarray) -> tuple[float, np.ndarray]:
        """The sum and its gradient."""
        pairing = (np.full(len(self.members), number) for number in (0, len(centre), self.window.radius(len(centre))))
        copies = Batch(self.backend.receive(np.ascontiguousarray(centre, self.collection.work_dtype)), *pairing)
        values, gradients = self.matched.empty(copies), self.matched.empty(copies, *centre.shape)
        self.matched.fill(copies, self.members, values, Derivatives(gradients))
        refuse_overflow(values, self.collection, len(centre) + int(self.members.lengths[-1]))
        return math.fsum(to_host(values) * self.shares), self._summed(gradients)

    def stretched_mean(self) -> np.ndarray:
        members, receive = self.members, self.backend.receive
        length = round(np.average(members.lengths, weights=self.shares))
        places = np.linspace(0, members.lengths - 1, length, axis=1)
        before, after = (
            members.values[receive(members.starts[:, None] + side(places).astype(np.int64))]
            for side in (np.floor, np.ceil)
        )
        return self._summed(before + (after - before) * receive(places[:, :, None] % 1)) / self.shares.sum()

    def minimise(
        self, start: np.ndarray, max_iter: int, tol: float, advance: ProgressCallback
    ) -> tuple[np.ndarray, float, int]:
        """The best centre found, its sum, and the iterations taken."""
        from scipy.optimize import minimize

        start, total = start.astype(np.float64), self.shares.sum()
        first_cost, first_gradient = self(start)
        best, least, iterations = start, first_cost, 0
        # L-BFGS takes a first step of length 1 and counts costs below 1 as 1, so it works in the data's own unit.
        unit = float(np.abs(first_gradient).max()) / total / 2

        def scaled(shift: np.ndarray) -> tuple[float, np.ndarray]:
            nonlocal best, least
            centre = start + unit * shift.reshape(start.shape)
            cost, gradient = self(centre) if shift.any() else (first_cost, first_gradient)
            if cost < least:
                best, least = centre, cost
            return cost / total / unit / unit, gradient.ravel() / total / unit

        if max_iter and unit * unit > 1e-100 * abs(first_cost):
            limits = {"maxiter": max_iter, "maxfun": math.inf, "ftol": tol, "gtol": 0}
            options = {"method": "L-BFGS-B", "jac": True, "callback": lambda _: advance(1), "options": limits}
            iterations = int(minimize(scaled, np.zeros(start.size), **options).nit)
        return best.astype(self.collection.work_dtype), least, iterations

    def _summed(self, stack: Any) -> np.ndarray:
        return to_host((stack * self.device_shares).sum(axis=0))
