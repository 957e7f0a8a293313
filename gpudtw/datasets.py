"""Generated series for demonstrations."""

import numpy as np


def cylinder_bell_funnel(count: int, length: int = 128, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Saito's three shapes in noise, and their labels: 0 a plateau, 1 a rise, 2 a fall."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    onset = rng.uniform(length / 8, length / 4, (count, 1))
    duration = rng.uniform(length / 4, length * 3 / 4, (count, 1))
    phase = (np.arange(length) - onset) / duration
    shape = np.choose(labels[:, None], [np.ones_like(phase), phase, 1 - phase]) * ((phase >= 0) & (phase <= 1))
    return rng.normal(6, 1, (count, 1)) * shape + rng.normal(size=(count, length)), labels
