"""The options that mean the same in every function. Each is declared here, once.

A public call takes a group of them as `**options: Unpack[Group]`, which editors expand. Its signature and
docstring, an estimator's parameters, a command's flags and a store's record all follow from the declarations.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, partial
from types import SimpleNamespace
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, TypedDict, get_type_hints

import numpy as np

from gpudtw._core.arrays import FLOAT32, FLOAT64, is_integer
from gpudtw._core.messages import about, joined, keyword
from gpudtw._inputs.parameters import parse_flag
from gpudtw.measures.cost import SQUARED, Cost, CostOption, parse_penalty, parse_point_cost
from gpudtw.measures.names import MeasureOption, parse_measure
from gpudtw.measures.regions import Region
from gpudtw.measures.window import NO_WINDOW, Window, WindowOption

Mode: TypeAlias = Literal["dependent", "independent"]
LayoutOption: TypeAlias = Literal["time_first", "channels_first"] | None


class Option(NamedTuple):
    kind: str  # its type, in words
    default: Any
    parse: Callable[[Any], Any]  # checks the caller's value, and gives what `Options` holds
    doc: str  # for docstrings
    flag_help: str | None  # for commands; None if they have no such flag
    flag_type: type = str
    changes_results: bool = True  # If so, a store records it and is resumed only with the same value.


def _one_of(name: str, choices: tuple[str | None, ...], value: Any) -> Any:
    if not isinstance(value, str | None) or value not in choices:
        listed = " or ".join(f'"{choice}"' for choice in choices if choice)
        raise ValueError(about(name, f"must be {listed}, got {value!r}."))
    return value


parse_layout = partial(_one_of, "layout", (None, "time_first", "channels_first"))


def _parse_dtype(dtype: Any) -> np.dtype | None:
    if dtype is None:
        return None
    try:
        parsed = np.dtype(str(dtype).removeprefix("torch.") if type(dtype).__module__ == "torch" else dtype)
    except TypeError:
        parsed = np.dtype(object)
    if parsed not in (FLOAT32, FLOAT64):
        raise ValueError(about("dtype", f"must be float32 or float64, got {dtype!r}."))
    return parsed


def _parse_device(device: Any) -> str:
    """Several cards become one text, as commands take them: "cuda:0,cuda:2"."""
    is_list = isinstance(device, list | tuple)
    name = ",".join(map(str, device)) if is_list else str(device)  # A torch.device prints as its name.
    if not re.fullmatch(r"auto|cpu|cuda|cuda:all|cuda:[0-9]+(,cuda:[0-9]+)*", name):
        rule = 'must be "auto", "cpu", "cuda", "cuda:N", "cuda:all" or a list such as ["cuda:0", "cuda:2"]'
        raise ValueError(about("device", f"{rule}, got {device if is_list else name!r}."))
    if len(set(numbers := list(map(int, re.findall("[0-9]+", name))))) < len(numbers):
        raise ValueError(about("device", f"names a card twice: {name}."))
    return name


def _parse_n_jobs(n_jobs: Any) -> int | None:
    if n_jobs is not None and not (is_integer(n_jobs) and (n_jobs > 0 or n_jobs == -1)):
        raise ValueError(about("n_jobs", f"must be a positive int, or -1 for every core, got {n_jobs!r}."))
    return None if n_jobs is None else int(n_jobs)


class WindowOptions(TypedDict, total=False):
    window: Annotated[
        WindowOption | Region,
        Option(
            "int, float, Itakura, Slanted or None",
            None,
            lambda window: window if isinstance(window, Region) else Window.parse(window),
            "The Sakoe-Chiba band: None for no band, an int for its radius in steps, or a float in [0, 1) for that "
            "share of the pair's longer series, rounded up. DTW's distances, paths and neighbours also take the "
            "other shapes.",
            "A radius (12), a share of the length (10%), itakura:SLOPE or slanted:RADIUS.",
        ),
    ]


class ModeOptions(TypedDict, total=False):
    mode: Annotated[
        Mode,
        Option(
            '{"dependent", "independent"}',
            "dependent",
            partial(_one_of, "mode", ("dependent", "independent")),
            '"dependent" warps all channels along one path. "independent" warps each along its own, and adds their '
            "distances.",
            "dependent: one path for all channels. independent: one each.",
        ),
    ]


class CostOptions(TypedDict, total=False):
    measure: Annotated[
        MeasureOption,
        Option(
            "str or measure",
            "dtw",
            parse_measure,
            'The recurrence: DTW, WDTW, MSM, TWE, ERP, LCSS or Frechet, such as MSM(c=0.5). A name such as "msm" '
            'means its defaults, and "ddtw" and "wddtw" take derivatives.',
            "dtw, ddtw, wdtw, wddtw, msm, twe, erp, lcss or frechet, with any parameters as in msm:c=0.5 or "
            "dtw:step=symmetric2.",
        ),
    ]
    cost: Annotated[
        CostOption,
        Option(
            '{"squared", "absolute", "euclidean", "cosine"} or function',
            "squared",
            parse_point_cost,
            'For DTW and WDTW, the cost of matching two points: their "squared" or "absolute" differences, summed over '
            'channels; their "euclidean" or "cosine" distance; or a function of two 1-D arrays that Numba can compile. '
            'A distance is the root of its path\'s cost only for "squared". A function is not taken to be symmetric.',
            "Of two points: squared, absolute, euclidean or cosine.",
        ),
    ]
    penalty: Annotated[
        float,
        Option(
            "float",
            0.0,
            parse_penalty,
            "Added to a path's cost for each step off the diagonal (amerced DTW).",
            "Added to a path's cost for each step off the diagonal.",
            flag_type=float,
        ),
    ]


class ArrayOptions(TypedDict, total=False):
    layout: Annotated[
        LayoutOption,
        Option(
            '{"time_first", "channels_first"} or None',
            None,
            parse_layout,
            'Whether a series is (time, channels), "time_first", or (channels, time), "channels_first". Series in the '
            "result have the same layout. None means time first, but refuses a shape that looks swapped.",
            "The axes of .npy and .npz files: time_first or channels_first.",
            changes_results=False,  # A store's fingerprint is taken once the axes are in order.
        ),
    ]
    dtype: Annotated[
        str | type | np.dtype | None,
        Option(
            "dtype or None",
            None,
            _parse_dtype,
            "float32 or float64. None gives float32 if all input is float32, and otherwise float64; it also sums in "
            "float64 where series are too long for float32.",
            "float32 or float64.",
        ),
    ]
    device: Annotated[
        str | Sequence[str],
        Option(
            "str or list of str",
            "auto",
            _parse_device,
            '"cpu", "cuda" or "cuda:N". "auto" leaves GPU arrays where they are, and sends other input to a GPU if the '
            'job repays that. "cuda:all", or a list, shares a matrix or a search of host arrays among cards.',
            "auto, cpu, cuda, cuda:N, cuda:all, or cards such as cuda:0,cuda:2.",
            changes_results=False,
        ),
    ]


class ThreadOptions(TypedDict, total=False):
    n_jobs: Annotated[
        int | None,
        Option(
            "int or None",
            None,
            _parse_n_jobs,
            "The most threads to use. None or -1 uses every core that the process may use, which is also the limit.",
            "Threads; every core by default.",
            flag_type=int,
            changes_results=False,
        ),
    ]


class ProgressOptions(TypedDict, total=False):
    progress: Annotated[
        bool | None,
        Option(
            "bool or None",
            None,
            lambda progress: None if progress is None else parse_flag("progress", progress),
            "Whether to show a progress bar. None shows one on a terminal or in a notebook after two seconds.",
            None,
            changes_results=False,
        ),
    ]


class RunOptions(ArrayOptions, ThreadOptions, ProgressOptions):
    """How a call runs, whatever it computes."""


class DistanceOptions(WindowOptions, ModeOptions, CostOptions, RunOptions):
    """All the shared options."""


class WindowlessOptions(ModeOptions, CostOptions, RunOptions):
    """For calls that choose the window themselves."""


class ModelessOptions(WindowOptions, CostOptions, RunOptions):
    """For calls that choose the mode themselves."""


class CostMatrixOptions(WindowOptions, ModeOptions, CostOptions, ArrayOptions):
    """One table is filled by one thread, with no progress bar."""


class SearchOptions(WindowOptions, ModeOptions, RunOptions):
    """Subsequence search has only the squared cost."""


class LocateOptions(CostOptions, RunOptions):
    """A match of any length has no window, and one path for all channels."""


class SoftOptions(WindowOptions, RunOptions):
    """Soft-DTW has no other measure, and one path for all channels."""


class SoftPairOptions(WindowOptions, ArrayOptions, ProgressOptions):
    """One pair takes one thread."""


@cache
def declarations(group: type) -> dict[str, Option]:
    return {name: hint.__metadata__[0] for name, hint in get_type_hints(group, include_extras=True).items()}


class Options(SimpleNamespace):
    """Every shared option, checked, as an attribute. Change one only with `replace`.

    `cost` holds the measure and the penalty too, and a window that is no band.
    """

    window: Window
    cost: Cost
    # These two are set for tasks, which cannot see their whole job. See `TaskContext`.
    is_part_of_long_job: bool = False
    card_position: float | None = None

    @staticmethod
    def parse(given: Mapping[str, Any]) -> "Options":
        """Options that are not given get their defaults."""
        if not callable(given.get("cost")):  # What a function reads may have changed since the last call.
            try:
                return _remembered(**given)
            except TypeError:
                pass  # A value cannot be hashed, or is of the wrong type.
        return _parsed(**given)

    def replace(self, **changes: Any) -> "Options":
        return Options(**vars(self) | changes)

    @property
    def independent(self) -> bool:
        return self.mode == "independent"

    @property
    def has_several_cards(self) -> bool:
        return self.device == "cuda:all" or "," in self.device

    def threads(self) -> int:
        if self.n_jobs == 1:
            return 1
        import joblib  # It is slow to import, and small calls never ask.

        cores = joblib.cpu_count()  # This heeds affinity and container quotas.
        return cores if self.n_jobs in (None, -1) else min(self.n_jobs, cores)


def _parsed(**given: Any) -> Options:
    declared = declarations(DistanceOptions)
    values = {name: option.parse(given.get(name, option.default)) for name, option in declared.items()}
    region = None
    if isinstance(values["window"], Region):
        region, values["window"] = values["window"], NO_WINDOW
    cost = Cost(values["cost"], values["penalty"], values["measure"], region)
    if cost.traits.on_unit_vectors and values["mode"] == "independent":
        raise ValueError(joined(keyword("cost", "cosine"), " compares whole points, so channels must share one path."))
    return Options(**values | {"cost": SQUARED if cost == SQUARED else cost})


_remembered = lru_cache(maxsize=256, typed=True)(_parsed)  # Checking takes longer than a short pair.
