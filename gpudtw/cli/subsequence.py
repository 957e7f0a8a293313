"""`gpudtw search` and `gpudtw locate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gpudtw
from gpudtw._distributed.dispatch import connected
from gpudtw.cli import flags, inputs, saving
from gpudtw.cli.output import present, times_at
from gpudtw.files.dataset import Dataset

Query = Annotated[Path, typer.Argument(metavar="QUERY", help="A file of one series.")]
Recording = Annotated[Path, typer.Argument(metavar="SERIES", help="The recording; a .npy file may exceed memory.")]
Count = Annotated[int | None, typer.Option("-k", min=1, help="Matches: 1, or all within --max-distance.")]
MaxDistance = Annotated[float | None, typer.Option(help="Leave out matches further than this.")]
Channel = Annotated[int | None, typer.Option(min=0, help="Search only this channel, counted from 0.")]


def search(
    query: Query,
    series: Recording,
    k: Count = None,
    max_distance: MaxDistance = None,
    exclusion: Annotated[int | None, typer.Option(help="Starts differ by more; half the query by default.")] = None,
    channel: Channel = None,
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
    pattern, recording, searched = _read(query, series, channel, output, plot, reader)
    k = k or (1 if max_distance is None else None)
    options.update(k=k, max_distance=max_distance, exclusion=exclusion, normalize=normalize)
    with connected(scheduler) as client:
        found = gpudtw.search(pattern, recording, client=client, **options)
    saving.save_picture(plot, lambda _: gpudtw.plot.matches(recording, found, len(pattern), layout="time_first"))
    saving.report_columns(
        present(start=found.starts, distance=found.distances, time=times_at(searched, found.starts)), output, json
    )


def locate(
    query: Query,
    series: Recording,
    k: Count = None,
    max_distance: MaxDistance = None,
    channel: Channel = None,
    output: flags.Table = None,
    plot: flags.Plot = None,
    json: flags.Json = False,
    *,
    reader: inputs.Reader,
    dtw: flags.Locating,
) -> None:
    """Find the best matches of QUERY in SERIES, of any length. An end is the step after a match's last."""
    options = dtw.options()
    pattern, recording, searched = _read(query, series, channel, output, plot, reader)
    k = k or (1 if max_distance is None else None)
    found = gpudtw.locate(pattern, recording, k=k, max_distance=max_distance, **options)
    saving.save_picture(plot, lambda _: gpudtw.plot.matches(recording, found, layout="time_first"))
    times = present(time=times_at(searched, found.starts), last_time=times_at(searched, found.ends - 1))
    saving.report_columns({"start": found.starts, "end": found.ends, "distance": found.distances} | times, output, json)


def _read(
    query: Path, series: Path, channel: int | None, output: Path | None, plot: Path | None, reader: inputs.Reader
) -> tuple[Any, Any, Dataset]:
    """The samples of both, and the recording with its times. The outputs are checked first."""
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
    return pattern, recording, searched
