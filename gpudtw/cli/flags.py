"""The flags that commands share. A command takes a whole group of them by annotating one parameter with its class."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, is_dataclass
from decimal import Decimal, InvalidOperation
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from gpudtw.options import Options

Train = Annotated[Path, typer.Argument(metavar="TRAIN", help="A file of labelled series.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="A .npy or .csv file.")]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Draw it in a .png, .pdf or .svg file.")]
Rotations = Annotated[bool, typer.Option("--rotations", help="Take the best circular shift of each query.")]
Dtype = Annotated[str | None, typer.Option(help="float32 or float64.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


@dataclass
class Execution:
    """Each field, here and in the subclasses, is both a flag and the library's keyword of the same name."""

    dtype: Dtype = None
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto"
    n_jobs: Annotated[int | None, typer.Option("--jobs", help="Threads; every core by default.")] = None

    def options(self) -> dict[str, Any]:
        """The library's keywords, checked before any file is read."""
        options = asdict(self)
        if "window" in options:
            options["window"] = _parse_window(options["window"])
        Options.parse(**options)
        return options


@dataclass
class Warping(Execution):
    window: Annotated[str | None, typer.Option(help="A radius (12) or a share of the length (10%).")] = None
    mode: Annotated[str, typer.Option(help="dependent: one path for all channels. independent: one each.")] = (
        "dependent"
    )


@dataclass
class Distance(Warping):
    """For the commands that compare whole series: pairwise, align, classify and loo."""

    cost: Annotated[str, typer.Option(help="Of two points: squared or absolute.")] = "squared"
    penalty: Annotated[float, typer.Option(help="Added to a path's cost for each step off the diagonal.")] = 0.0

    def options(self) -> dict[str, Any]:
        if self.cost not in ("squared", "absolute"):
            raise ValueError(f"--cost takes squared or absolute, got {self.cost!r}. A function needs Python.")
        return super().options()


@dataclass
class TunableDistance(Distance):
    window: Annotated[str | None, typer.Option(help="A radius (12), a share (10%), or auto to learn it.")] = None

    def __post_init__(self) -> None:
        self.learns_window = self.window == "auto"
        if self.learns_window:
            self.window = None


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it, with a parameter for each flag of its groups."""
    own = inspect.signature(command).parameters
    groups = {name: own[name].annotation for name in own if is_dataclass(own[name].annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [
        flag.replace(kind=flag.KEYWORD_ONLY) for name in own for flag in members.get(name, {name: own[name]}).values()
    ]

    @wraps(command)
    def run(**given: Any) -> None:
        gathered = {name: group(**{flag: given.pop(flag) for flag in members[name]}) for name, group in groups.items()}
        command(**given, **gathered)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {flag.name: flag.annotation for flag in flat}
    return run


def _parse_window(text: str | None) -> int | float | None:
    if text is None or text.strip().lower() == "none":
        return None
    text = text.strip()
    if text.isdecimal():
        return int(text)
    try:
        share = Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 <= share < 1:
            return float(share)
        if share == 1 and text.endswith("%"):
            return None
    except InvalidOperation:
        pass
    raise ValueError(f"--window takes a radius such as 12, or a share from 0% to 100%; got {text!r}.")
