"""`gpudtw search`."""

from pathlib import Path
from typing import Annotated

import typer

import gpudtw
from gpudtw._distributed.dispatch import connected
from gpudtw.cli import flags, inputs, saving
from gpudtw.cli.output import present, print_json, printable, times_at


def search(
    query: Annotated[Path, typer.Argument(metavar="QUERY", help="A file of one series.")],
    series: Annotated[Path, typer.Argument(metavar="SERIES", help="The recording; a .npy file may exceed memory.")],
    k: Annotated[int | None, typer.Option("-k", min=1, help="Matches: 1, or all within --max-distance.")] = None,
    max_distance: Annotated[float | None, typer.Option(help="Leave out matches further than this.")] = None,
    exclusion: Annotated[int | None, typer.Option(help="Starts differ by more; half the query by default.")] = None,
    channel: Annotated[int | None, typer.Option(min=0, help="Search only this channel, counted from 0.")] = None,
    normalize: Annotated[bool, typer.Option(help="Z-normalise the query and each stretch.")] = True,
    output: flags.Table = None,
    plot: flags.Plot = None,
    scheduler: flags.Scheduler = None,
    json: flags.Json = False,
    *,
    reader: inputs.Reader,
    dtw: flags.Warping,
) -> None:
    """Find the best matches of QUERY in SERIES. Without -o, each start and distance is printed as CSV."""
    options = dtw.options()
    saving.check_target(plot, [query, series], saving.PICTURES)
    saving.check_target(output, [query, series], saving.CSV)
    sought, searched = reader.recordings(query=query, series=series)
    pattern, recording = sought.X[0], searched.X[0]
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
    saving.save_picture(plot, lambda _: gpudtw.plot.matches(recording, found, len(pattern), layout="time_first"))
    times = times_at(searched, found.starts)
    if output is not None or not json:
        saving.save_columns(output, present(start=found.starts, distance=found.distances, time=times))
    if json:
        print_json(present(starts=found.starts, distances=found.distances, times=times, output=output))
    elif output is not None:
        print(printable(f"Wrote the matches to {output}"))
