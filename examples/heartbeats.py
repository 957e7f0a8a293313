"""Find every heartbeat in half an hour of ECG, given one of them.

    python examples/heartbeats.py mitdb100.npy beats.png

The file is record 100 of the MIT-BIH Arrhythmia Database (Moody and Mark; PhysioNet), as a
(time, 2) array of its raw samples.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import gpudtw

RATE = 360  # samples a second


def main(recording, picture):
    lead = np.load(recording, mmap_mode="r")[:, 0]
    peak = RATE + int(np.argmax(lead[RATE : 2 * RATE]))
    beat = lead[peak - 80 : peak + 120]
    matches = gpudtw.search(beat, lead, k=None, max_distance=4.0, window=0.05, exclusion=150)
    starts = np.sort(matches.starts)
    print(f"{len(starts)} beats, {60 * RATE / np.median(np.diff(starts)):.0f} a minute")

    figure, (trace, rhythm) = plt.subplots(2, figsize=(9, 5), layout="constrained")
    trace.plot(np.arange(10 * RATE) / RATE, (lead[: 10 * RATE] - 1024) / 200, linewidth=0.8)
    for start in starts[starts < 10 * RATE - len(beat)]:
        trace.axvspan(start / RATE, (start + len(beat)) / RATE, color="C1", alpha=0.2)
    trace.set(xlabel="Seconds", ylabel="mV", title="Matches in the first ten seconds")
    rhythm.plot(starts[1:] / RATE / 60, np.diff(starts) / RATE, ".", markersize=2)
    rhythm.set(xlabel="Minutes", ylabel="Seconds since the last match")
    figure.savefig(picture)
    plt.close(figure)
    return starts


if __name__ == "__main__":
    main(*sys.argv[1:3])
