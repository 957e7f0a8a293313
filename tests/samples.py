"""Series for tests, and a comparison that suits their precision."""

import numpy as np
from hypothesis import strategies

PRECISIONS = [np.float32, np.float64]


def walks(lengths, channels=None, dtype=np.float64, seed=0):
    rng = np.random.default_rng(seed)
    shapes = [(length,) if channels is None else (length, channels) for length in lengths]
    return [rng.normal(size=shape).cumsum(axis=0).astype(dtype) for shape in shapes]


def stack(count, length, channels=None, dtype=np.float64, seed=0):
    return np.array(walks([length] * count, channels, dtype, seed))


def shifted_ramps(length, shifts, dtype=np.float64):
    """Against each other, their best paths hug the table's or the band's edges and cross every seam.

    Random data hides a wrong cell there, since its best path stays near the diagonal.
    """
    steps = np.arange(length)
    return [np.clip(steps - shift, 0, length - 1 - max(shifts)).astype(dtype) / 8 for shift in shifts]


def assert_close(actual, expected, dtype=None):
    single = np.dtype(dtype or np.asarray(actual).dtype) == np.float32
    np.testing.assert_allclose(actual, expected, rtol=3e-5 if single else 1e-12, atol=0)


windows = strategies.none() | strategies.integers(0, 12) | strategies.sampled_from([0.0, 0.07, 0.1, 0.5, 0.99])
modes = strategies.sampled_from(["dependent", "independent"])


@strategies.composite
def two_collections(draw, longest=45, most=7):
    """Coarse values, so that duplicates, constants and ties are common."""
    channels, dtype = draw(strategies.sampled_from([1, 1, 2, 3])), draw(strategies.sampled_from(PRECISIONS))
    rng, levels = (
        np.random.default_rng(draw(strategies.integers(0, 999))),
        draw(strategies.sampled_from([2, 5, 1000])),
    )
    lengths = strategies.integers(1, longest)
    if draw(strategies.booleans()):
        lengths = strategies.just(draw(lengths))
    return [
        [(rng.integers(0, levels, (length, channels)) / 7).astype(dtype) for length in side]
        for side in (draw(strategies.lists(lengths, min_size=1, max_size=most)) for _ in range(2))
    ]
