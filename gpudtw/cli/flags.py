"""The flags that commands share. A command takes a whole group of them by annotating one parameter with its class."""

import inspect
from collections.abc import Callable, Mapping
from decimal import Decimal, InvalidOperation
from functools import wraps
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Any, ClassVar, get_args

import typer
from typer.models import ArgumentInfo

from gpudtw._core.messages import flag_of
from gpudtw._inputs.options import (
    DistanceOptions,
    LocateOptions,
    Option,
    Options,
    RunOptions,
    SearchOptions,
    declarations,
)
from gpudtw.measures.cost import BUILT_IN_COSTS
from gpudtw.measures.regions import Itakura, Slanted

SHAPES = {"itakura": Itakura, "slanted": Slanted}

SeriesFile = Annotated[Path, typer.Argument(metavar="X", help="A file of series.")]
Seed = Annotated[int, typer.Option(min=0, help="Of the random choices.")]
Train = Annotated[Path, typer.Argument(metavar="TRAIN", help="A file of labelled series.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="A .npy or .csv file.")]
Table = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="A .csv file.")]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Draw it in a .png, .pdf or .svg file.")]
Rotations = Annotated[bool, typer.Option("--rotations", help="Take the best circular shift of each query.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


class FlagGroup:
    @classmethod
    def parameters(cls, files: list[str]) -> list[inspect.Parameter]:
        """Its flags, on a command whose file arguments have these names."""
        return list(inspect.signature(cls).parameters.values())

    def check(self, files: list[Path]) -> None:
        """Called before the command runs, with all the files that it was given."""


class SharedFlags(FlagGroup):
    """A flag for each option of a group that gpudtw/_inputs/options.py declares."""

    group: ClassVar[type]
    overrides: ClassVar[Mapping[str, dict[str, Any]]] = {}  # of the declarations

    def __init_subclass__(cls) -> None:
        declared = {
            name: option._replace(**cls.overrides.get(name, {})) for name, option in declarations(cls.group).items()
        }
        # The files' reader has the flag for their layout.
        flags = [_flag(name, option) for name, option in declared.items() if option.flag_help and name != "layout"]
        cls.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]

    def __init__(self, **given: Any) -> None:
        self.given = given

    def options(self) -> dict[str, Any]:
        """The library's keywords, checked before any file is read."""
        options = self.given | {"layout": "time_first"}
        if "window" in options:
            options["window"] = _parse_window(options["window"])
        if options.get("cost", "squared") not in BUILT_IN_COSTS:
            listed = ", ".join(BUILT_IN_COSTS)
            raise ValueError(f"--cost takes {listed}; got {options['cost']!r}. A function needs Python.")
        Options.parse(options)
        return options


def _flag(name: str, option: Option) -> inspect.Parameter:
    annotation = Annotated[option.flag_type | None, typer.Option(flag_of(name), help=option.flag_help)]  # type: ignore[name-defined]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=annotation)


class Execution(SharedFlags):
    group = RunOptions


class Warping(SharedFlags):
    group = SearchOptions


class Locating(SharedFlags):
    group = LocateOptions


class Distance(SharedFlags):
    group = DistanceOptions


class TunableDistance(Distance):
    overrides = MappingProxyType({"window": {"flag_help": "A radius (12), a share (10%), or auto to learn it."}})

    def __init__(self, **given: Any) -> None:
        self.learns_window = given["window"] == "auto"
        super().__init__(**given | ({"window": None} if self.learns_window else {}))


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it, with a parameter for each flag of its groups."""
    own = inspect.signature(command).parameters
    groups = {name: own[name].annotation for name in own if FlagGroup in getattr(own[name].annotation, "__mro__", ())}
    files = [name for name in own if any(isinstance(info, ArgumentInfo) for info in get_args(own[name].annotation))]
    members = {name: group.parameters(files) for name, group in groups.items()}
    flat = [flag.replace(kind=flag.KEYWORD_ONLY) for name in own for flag in members.get(name, [own[name]])]

    @wraps(command)
    def run(**given: Any) -> None:
        gathered = {
            name: group(**{flag.name: given.pop(flag.name) for flag in members[name]}) for name, group in groups.items()
        }
        for group in gathered.values():
            group.check([value for value in given.values() if isinstance(value, Path)])
        command(**given, **gathered)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {flag.name: flag.annotation for flag in flat}
    return run


def _parse_window(text: str | None) -> Any:
    if text is None or text.strip().lower() == "none":
        return None
    text = text.strip()
    if text.isdecimal():
        return int(text)
    name, _, number = text.lower().partition(":")
    try:
        if name in SHAPES and (number or name == "itakura"):
            return SHAPES[name](*[float(Decimal(number))] if number else [])
        share = Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 <= share < 1:
            return float(share)
        if share == 1 and text.endswith("%"):
            return None
    except InvalidOperation:
        pass
    raise ValueError(
        f"--window takes a radius such as 12, a share from 0% to 100%, itakura:2 or slanted:50; got {text!r}."
    )
