"""Generated series for demonstrations."""

import numpy as np

from gpudtw._inputs.docstrings import documented

__all__ = ["cylinder_bell_funnel"]


@documented
def cylinder_bell_funnel(count: int, length: int = 128, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Saito's three shapes in noise: a plateau, a rise and a fall.

    Parameters
    ----------
    count : int
        How many series to make.
    length : int
        The steps of each.
    seed : int
        The seed of the shapes and the noise.

    Returns
    -------
    X : array of shape (count, length)
        The series.
    y : array of shape (count,)
        Their classes in turn: 0 a plateau, 1 a rise, 2 a fall.

    Examples
    --------
    >>> X, y = gpudtw.datasets.cylinder_bell_funnel(4)
    >>> X.shape, y
    ((4, 128), array([0, 1, 2, 0]))
    """
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    onset = rng.uniform(length / 8, length / 4, (count, 1))
    duration = rng.uniform(length / 4, length * 3 / 4, (count, 1))
    phase = (np.arange(length) - onset) / duration
    shape = np.choose(labels[:, None], [np.ones_like(phase), phase, 1 - phase]) * ((phase >= 0) & (phase <= 1))
    return rng.normal(6, 1, (count, 1)) * shape + rng.normal(size=(count, length)), labels
