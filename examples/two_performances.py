"""Align two performances of one piece of music, and find an excerpt of the first in the second.

    python examples/two_performances.py f_chroma_1.npy f_chroma_2.npy performances.png

The files are (12, frames) chroma features, as librosa gives them. These two come with the Sync Toolbox
(Müller et al. 2021), and are in different keys.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import gpudtw
from gpudtw import DTW, Slanted

EXCERPT = 600  # frames


def main(first_file, second_file, picture):
    # The cosine cost ignores loudness. Dividing it out also lets quiet passages show in the picture.
    first, second = (chroma / chroma.max(axis=0) for chroma in (np.load(first_file), np.load(second_file)))
    options = {"cost": "cosine", "layout": "channels_first"}
    whole = {"measure": DTW("symmetric2", normalized=True), "window": Slanted(second.shape[1] // 10), **options}
    # Singers choose their own key. The right transposition is the one that aligns best.
    keys = np.stack([np.roll(second, -semitones, axis=0) for semitones in range(12)])
    semitones = gpudtw.pairwise(first[None], keys, **whole).argmin()
    second = keys[semitones]
    distance, path = gpudtw.align(first, second, **whole)
    # Warping the second's frame numbers gives its position at each frame of the first.
    positions = gpudtw.warp(np.arange(second.shape[1]), path)

    start = first.shape[1] // 3
    found = gpudtw.locate(first[:, start : start + EXCERPT], second, measure=DTW("symmetricP05"), **options)
    expected = positions[[start, start + EXCERPT - 1]]
    print(f"Semitones by which the second is higher: {semitones}. Mean cosine distance: {distance:.3f}.")
    print(f"The excerpt is at its frames {found.starts[0]} to {found.ends[0]};")
    print(f"the whole alignment puts it at {expected[0]:.0f} to {expected[1]:.0f}.")

    figure, (images, lead) = plt.subplots(2, figsize=(9, 7), height_ratios=(3, 2), layout="constrained")
    gpudtw.plot.alignment(first, second, path=path, channel=None, layout="channels_first", ax=images)
    lead.plot(np.arange(len(positions)) - positions)
    lead.axvspan(start, start + EXCERPT, color="C1", alpha=0.2, label="The excerpt")
    lead.set(xlabel="Frame of the first", ylabel="Frames that the second is ahead")
    lead.legend()
    figure.savefig(picture)
    plt.close(figure)
    return found, expected


if __name__ == "__main__":
    main(*sys.argv[1:4])
