"""Completes the Parameters section of a docstring, so that the text of a common parameter is written once."""

import inspect
import re
import textwrap

from gpudtw._inputs.options import DistanceOptions, declarations

_SERIES = "A series: (time,) or (time, channels). Trailing NaN is padding."
_COLLECTION = "(series, time), (series, time, channels) or a list of series of any lengths. Trailing NaN is padding."
# The type and the text of each parameter that several calls share. A docstring's own entry takes precedence.
COMMON = {
    "x": ("array-like", _SERIES),
    "y": ("array-like", _SERIES),
    "X": ("array-like", f"A collection: {_COLLECTION}"),
    "Y": ("array-like or None", "A second collection. None compares X with itself."),
    "rotations": ("bool", "Take the least distance over all circular shifts of the first series. It is not symmetric."),
    "client": ("distributed.Client or None", "Run on these Dask workers, each on the device that it chooses."),
    "checkpoint": ("path or None", "A folder that keeps the progress, so that the same call resumes."),
    "weights": ("array-like or None", "One for each series, not negative. A series of weight 0 is left out."),
    "sample_weight": ("array-like or None", "One weight for each series, not negative."),
    "random_state": ("int, NumPy generator or None", "The seed of random choices. None follows `np.random.seed`."),
    "max_iter": ("int", "The most iterations."),
    "tol": ("float", "Stop once an iteration changes the cost by at most this share."),
    "average_iter": ("int", "The most steps that a centre takes between two assignments."),
    "normalize": ("bool", "Z-normalise each series and channel first."),
    "gamma": ("float", "The smoothing, in the units of the point costs. At 0 the minimum is exact."),
    "divergence": ("bool", "Subtract half of each series' value against itself, so that equal series give 0."),
    "query": ("array-like", "The pattern to look for: (time,) or (time, channels), without NaN."),
    "exclusion": ("int or None", "The starts of two matches differ by more than this. None is half the query."),
    "max_distance": ("float or None", "Leave out matches that are further than this."),
    "source": (
        "path, frame or dict",
        "A .csv, .tsv, .txt, .data, .parquet, .ts, .tsf, .arff, .npy or .npz file, of which text may be gzipped; "
        "a pandas or Polars frame; or a dict of series.",
    ),
    "form": (
        '{"auto", "rows", "columns", "recording", "long"}',
        "Whether a table has a series in each row, one in each column, one in all with the columns as its channels, "
        'or one for each id. "auto" decides only where one reading is plausible.',
    ),
    "id": ("name, list of names or None", 'The column that names the series. With `time`, it implies "long".'),
    "time": (
        "name, list of names or None",
        'The column by which steps are sorted. "none" keeps the order of the rows.',
    ),
    "values": ("name, list of names, slice of names or None", "The columns of samples. A slice includes both ends."),
    "labels": (
        'name or {"auto", "first", "last", "none", "index"}',
        'The column of labels. "none" reads no labels, and "index" drops the first column before "auto".',
    ),
    "header": ('bool or "auto"', "Whether text names its columns. If it does not, they go by position, from 0."),
    "align_times": ("bool", "Put all series on the union of their times, with NaN in the gaps."),
    "path": ("array of shape (steps, 2), or None", "A path that is already computed. None aligns x and y."),
    "channel": ("int", "The channel to draw."),
    "ax": ("matplotlib axes or None", "Where to draw. None makes a new figure."),
} | {name: (option.kind, option.doc) for name, option in declarations(DistanceOptions).items()}


def documented[Documented](value: Documented) -> Documented:
    """List every parameter in the order of the signature, with its default."""
    if value.__doc__ is None:  # Python was started with -OO.
        return value
    # The text alternates with the titles of its sections.
    summary, *parts = re.split(r"^(\w[\w ]*)\n-+\n", inspect.cleandoc(value.__doc__) + "\n\n", flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    own = re.findall(r"^(\w+) : (.*)\n((?:    .*\n)+)", sections.pop("Parameters", ""), re.MULTILINE)
    known, entries = COMMON | {name: (kind, " ".join(text.split())) for name, kind, text in own}, ""
    for name, parameter in inspect.signature(value).parameters.items():  # type: ignore[arg-type]
        if name != "self":
            kind, text = known[name]
            default = "" if parameter.default is parameter.empty else f", default {parameter.default!r}"
            entries += f"{name} : {kind}{default}\n{textwrap.indent(textwrap.fill(text, 100), '    ')}\n"
    sections = {"Parameters": entries + "\n"} | sections
    value.__doc__ = (
        summary + "".join(f"{title}\n{'-' * len(title)}\n{text}" for title, text in sections.items()).rstrip()
    )
    return value
