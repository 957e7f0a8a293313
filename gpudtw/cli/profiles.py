"""`gpudtw motifs` and `gpudtw discords`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import gpudtw
from gpudtw.cli import flags, inputs, saving
from gpudtw.cli.output import present, times_at

Recording = Annotated[Path, typer.Argument(metavar="SERIES", help="A file of one recording.")]
Length = Annotated[int, typer.Option("--length", "-l", help="The steps of a stretch.")]
Count = Annotated[int, typer.Option("-k", min=1, help="The most to find.")]
Exclusion = Annotated[int | None, typer.Option(help="Starts differ by more; the length less 1 by default.")]
Channel = Annotated[int | None, typer.Option(min=0, help="Take only this channel, counted from 0.")]
Normalize = Annotated[bool, typer.Option(help="Z-normalise each stretch.")]
WithProfile = Annotated[bool, typer.Option("--profile", help="Add the whole profile to --plot. It takes longer.")]


def _command(name: str, summary: str, columns_of: Callable[[Any, Callable[..., Any]], dict[str, Any]]) -> Any:
    """`columns_of` takes the result, and a function from steps to their times."""

    def command(
        series: Recording,
        length: Length,
        k: Count = 1,
        exclusion: Exclusion = None,
        channel: Channel = None,
        normalize: Normalize = True,
        output: flags.Table = None,
        plot: flags.Plot = None,
        profile: WithProfile = False,
        json: flags.Json = False,
        *,
        reader: inputs.Reader,
        dtw: flags.Warping,
    ) -> None:
        options: dict[str, Any] = dtw.options() | {"exclusion": exclusion, "normalize": normalize}
        saving.check_target(plot, [series], saving.PICTURES)
        saving.check_target(output, [series], saving.CSV)
        if profile and plot is None:
            raise ValueError("--profile adds to a picture, so it needs --plot.")
        (dataset,) = reader.recordings(series=series)
        samples = dataset.X[0]
        if channel is not None:
            if channel >= samples.shape[1]:
                raise ValueError(f"--channel {channel} does not exist; channels are counted from 0.")
            samples = samples[:, channel]
        found = getattr(gpudtw, name)(samples, length, k=k, **options)

        def draw(pyplot: Any) -> Any:
            figure, axes = pyplot.subplots(
                1 + profile, figsize=(9, 3.2 + 2.4 * profile), layout="constrained", sharex=True
            )
            if profile:
                gpudtw.plot.profile(gpudtw.profile(samples, length, **options), found, ax=axes[1])
            return gpudtw.plot.matches(samples, found, length, layout="time_first", ax=figure.axes[0])

        saving.save_picture(plot, draw)
        saving.report_columns(columns_of(found, lambda steps: times_at(dataset, steps)), output, json, name)

    command.__name__, command.__doc__ = name, f"{summary} Without -o they are printed as CSV."
    return command


def _motif_columns(found: Any, times: Callable[..., Any]) -> dict[str, Any]:
    first, second = found.starts.T
    return present(
        first=first, second=second, distance=found.distances, first_time=times(first), second_time=times(second)
    )


def _discord_columns(found: Any, times: Callable[..., Any]) -> dict[str, Any]:
    distances, starts, neighbors = found
    return present(
        start=starts, distance=distances, neighbor=neighbors, time=times(starts), neighbor_time=times(neighbors)
    )


motifs = _command("motifs", "Find the most alike pairs of stretches in SERIES.", _motif_columns)
discords = _command("discords", "Find the most unusual stretches in SERIES.", _discord_columns)
