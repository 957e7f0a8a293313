"""Find the abnormal beat in an ECG, with no example of one.

    python examples/abnormal_beat.py mitdb100.npy beat.png

Record 100 of the MIT-BIH Arrhythmia Database (Moody and Mark 2001) has one ventricular beat in half an hour, at 25:19.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import gpudtw

RATE, LENGTH = 360, 256  # samples a second, and in a stretch
FIRST, LAST = 24 * 60 * RATE, 26 * 60 * RATE


def main(file, picture):
    lead = np.load(file)[FIRST:LAST, 0]
    found = gpudtw.discords(lead, LENGTH, window=0.05)
    start, neighbor = found.starts[0], found.neighbors[0]
    minutes, seconds = divmod((FIRST + start) / RATE, 60)
    print(
        f"The most unusual stretch starts at {minutes:.0f}:{seconds:04.1f}, {found.distances[0]:.1f} from its nearest."
    )

    figure, (whole, close) = plt.subplots(2, figsize=(9, 6), layout="constrained")
    gpudtw.plot.matches(lead, found, LENGTH, ax=whole)
    stretches = gpudtw.znormalize([lead[start : start + LENGTH], lead[neighbor : neighbor + LENGTH]])
    gpudtw.plot.alignment(*stretches, window=0.05, ax=close).set_title("The discord (x) and its nearest neighbour (y)")
    figure.savefig(picture)
    plt.close(figure)
    return FIRST + start


if __name__ == "__main__":
    main(*sys.argv[1:3])
