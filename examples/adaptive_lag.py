"""When should channels warp together? The lag experiment of Shokoohi-Yekta et al. (2017), on generated data.

Each class is a closed curve drawn at an uneven pace, so its channels are tightly coupled and DTW_D
wins. Delaying one channel by a growing random lag breaks the coupling, and DTW_I takes over.
DTW_A learns which to trust.

    python examples/adaptive_lag.py lag.png
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import gpudtw

LENGTH, CLASSES, LAGS = 100, 12, range(0, 21, 2)


def drawings(curves, count, lag, rng):
    """Noisy drawings of each curve. `curves` is (class, harmonic, channel) complex amplitudes."""
    labels = np.arange(count) % CLASSES
    steps = np.linspace(0, 1, LENGTH)
    pace = steps + rng.uniform(-0.1, 0.1, (count, 1)) * np.sin(2 * np.pi * steps)
    X = np.empty((count, LENGTH, 2))
    for channel, delay in enumerate([0, rng.uniform(-lag, lag, (count, 1)) / LENGTH]):
        time = np.clip(1.6 * (pace - delay) - 0.3, 0, 1)  # the pen rests before and after
        waves = np.exp(2j * np.pi * time[..., None] * np.arange(1, curves.shape[1] + 1))
        X[..., channel] = (waves * curves[labels, None, :, channel]).real.sum(axis=2) * np.sin(np.pi * time)
    return X + rng.normal(0, 0.3, X.shape), labels


def main(path, repeats=10):
    rng = np.random.default_rng(0)
    errors = {name: np.zeros(len(LAGS)) for name in ("DTW_D", "DTW_I", "DTW_A")}
    for _ in range(repeats):
        common, own = (rng.normal(size=(count, 3, 2, 2)) @ [1, 1j] for count in (1, CLASSES))
        curves = common + 0.25 * own
        for number, lag in enumerate(LAGS):
            model = gpudtw.AdaptiveClassifier().fit(*drawings(curves, 60, lag, rng))
            queries, truth = drawings(curves, 240, lag, rng)
            explained = model.explain(queries)
            for name, guesses in zip(
                errors, (explained.dependent, explained.independent, explained.predictions), strict=True
            ):
                errors[name][number] += np.mean(guesses != truth) / repeats

    figure, axes = plt.subplots(layout="constrained")
    for (name, rates), style in zip(errors.items(), ("o-", "s-", "^--"), strict=True):
        axes.plot(LAGS, rates, style, label=name)
    axes.set(xlabel="Largest lag of the second channel (steps)", ylabel="1-NN error", xticks=LAGS, ylim=(0, None))
    axes.legend()
    figure.savefig(path)
    plt.close(figure)
    return errors


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "lag.png")
