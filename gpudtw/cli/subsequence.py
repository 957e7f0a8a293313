"""`gpudtw search`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import gpudtw
from gpudtw.cli import inputs, saving
from gpudtw.cli.output import note, print_json
from gpudtw.cluster.dispatch import connected
from gpudtw.files import load_recording


def search(
    query: Annotated[Path, typer.Argument(metavar="QUERY", help="One series: .npy, or text of one column or row.")],
    series: Annotated[Path, typer.Argument(metavar="SERIES", help="The recording; a .npy file may exceed memory.")],
    k: Annotated[int | None, typer.Option("-k", min=1, help="Matches: 1, or all within --max-distance.")] = None,
    max_distance: Annotated[float | None, typer.Option(help="Leave out matches further than this.")] = None,
    exclusion: Annotated[int | None, typer.Option(help="Starts differ by more; half the query by default.")] = None,
    channel: Annotated[int | None, typer.Option(min=0, help="Search only this channel, counted from 0.")] = None,
    normalize: Annotated[bool, typer.Option(help="Z-normalise the query and each stretch.")] = True,
    plot: saving.Plot = None,
    window: inputs.Window = None,
    mode: inputs.Mode = "dependent",
    dtype: inputs.Dtype = None,
    device: inputs.Device = "auto",
    jobs: inputs.Jobs = None,
    scheduler: inputs.Scheduler = None,
    labels: inputs.Labels = "auto",
    json: inputs.Json = False,
) -> None:
    """Find the best matches of QUERY in SERIES. Prints each start and distance as CSV."""
    options = inputs.shared_options(window, mode, dtype, device, jobs)
    saving.check_target(plot, [query, series], saving.PICTURES)
    pattern, recording = _read(query, labels), _read(series, labels)
    if channel is not None:
        if channel >= recording.shape[1] or 1 < pattern.shape[1] <= channel:
            raise ValueError(f"--channel {channel} does not exist; channels are counted from 0.")
        pattern, recording = pattern[:, min(channel, pattern.shape[1] - 1)], recording[:, channel]
    elif pattern.shape[1] == 1 < recording.shape[1]:
        raise ValueError(f"{query} has one channel and {series} has {recording.shape[1]}; pick one with --channel.")
    k = k or (1 if max_distance is None else None)
    options.update(k=k, max_distance=max_distance, exclusion=exclusion, normalize=normalize)
    with connected(scheduler) as client:
        found = gpudtw.search(pattern, recording, client=client, **options)
    saving.save_picture(plot, lambda _: gpudtw.plot.matches(recording, found, len(pattern)))
    if json:
        print_json({"starts": found.starts, "distances": found.distances})
    else:
        print("start,distance", *map("{},{}".format, found.starts, found.distances), sep="\n")


def _read(path: Path, labels: str) -> np.ndarray:
    samples = load_recording(path, labels=labels)
    note(f"{path}: {len(samples)} steps, {samples.shape[1]} channel{'s' * (samples.shape[1] > 1)}")
    return samples
