"""Group simulated light curves of variable stars, each folded at its period but starting at an unknown phase.

    python examples/light_curves.py stars.png

Without rotations, the clusters follow the phase and not the kind of star.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import adjusted_rand_score

import gpudtw

STEPS, STARS = 64, 90


def light_curves(rng):
    """Pulsating stars, eclipsing pairs and spotted stars, in turn."""
    phase, kinds = (np.arange(STEPS) / STEPS + rng.random((STARS, 1))) % 1, np.arange(STARS) % 3
    pulsating = np.interp(phase, [0, 0.15, 0.5, 1], [0, 1, 0.35, 0])
    eclipsing = -np.exp(-(((phase - 0.25) / 0.04) ** 2)) - 0.5 * np.exp(-(((phase - 0.75) / 0.04) ** 2))
    spotted = 0.5 * np.sin(2 * np.pi * phase)
    curves = np.choose(kinds[:, None], [pulsating, eclipsing, spotted]) + rng.normal(0, 0.03, phase.shape)
    return gpudtw.znormalize(curves), kinds


def main(picture):
    X, kinds = light_curves(np.random.default_rng(0))
    agreement = {}
    for rotations in False, True:
        model = gpudtw.KMedoids(3, window=2, rotations=rotations, random_state=0).fit(X)
        agreement[rotations] = adjusted_rand_score(kinds, model.labels_)
        print(f"With rotations={rotations}, the adjusted Rand index is {agreement[rotations]:.2f}.")

    # For the picture, turn each curve to the phase of its medoid.
    turned = []
    for curve, label in zip(X, model.labels_, strict=True):
        shifts = np.array([np.roll(curve, shift) for shift in range(STEPS)])
        turned.append(shifts[gpudtw.pairwise(shifts, model.cluster_centers_[[label]], window=2).argmin()])
    figure = gpudtw.plot.clusters(turned, model.labels_, model.cluster_centers_)[0].figure
    figure.savefig(picture)
    plt.close(figure)
    return agreement


if __name__ == "__main__":
    main(sys.argv[1])
