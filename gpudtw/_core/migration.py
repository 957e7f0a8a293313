"""Opens the pickles of 0.1.0, which named modules that have moved and held internal objects."""

import sys
from functools import partial
from types import ModuleType
from typing import Any

# The public names and the internal classes that those pickles may ask for, by their modules.
MOVED = {
    "bounds": ["envelope", "lower_bound"],
    "evaluation": ["LeaveOneOut", "WindowSelection", "leave_one_out", "select_window"],
    "interpolation": ["interpolate_missing"],
    "normalization": ["znormalize"],
    "soft_averaging": ["soft_barycenter"],
    "synthesis": ["synthesize"],
}
INTERNAL = {
    "arrays": ["Home"],
    "cost": ["Cost"],
    "labels": ["Labels"],
    "matches": ["Pool"],
    "options": ["Options", "Window"],
    "series": ["Collection"],
}


class Released:
    """Stands in for any internal class, and only keeps its fields."""

    def __setstate__(self, state: Any) -> None:
        """Frozen classes with slots saved a list of values, and other classes with slots a pair."""
        vars(self).update(
            {"values": state} if isinstance(state, list) else state[1] if isinstance(state, tuple) else state
        )


def register_released_modules() -> None:
    def look_up(module: str, name: str) -> Any:
        if name in MOVED.get(module, ()):
            return getattr(sys.modules["gpudtw"], name)
        if name in INTERNAL.get(module, ()):
            return Released
        raise AttributeError(f"module 'gpudtw.{module}' has no attribute {name!r}")

    for module in MOVED | INTERNAL:
        sys.modules[f"gpudtw.{module}"] = stand_in = ModuleType(f"gpudtw.{module}")
        vars(stand_in)["__getattr__"] = partial(look_up, module)


def estimator_state(state: dict[str, Any]) -> dict[str, Any]:
    state = dict(state)
    if isinstance(state.get("labels_"), Released):  # Those of k-means were an array already.
        state["_class_codes"] = state.pop("labels_").codes
    if state.get("n_channels_", 0) > state.get("n_features_in_", 0):
        state["layout"] = "time_first"  # It was fitted so, but series of this shape are now refused without a layout.
    return state


def stream_state(state: dict[str, Any]) -> dict[str, Any]:
    import numpy as np  # A bare `import gpudtw` loads this module, and must stay quick.

    finder, location = state["_finder"], state["_home"]
    options, pool, (k, exclusion, max_distance) = finder.options, finder._pool, finder._selection
    share, steps = options.window.values
    return {
        "arguments": {
            "query": finder.query.source.reshape(finder.query.shape).astype("f4" if finder.single else "f8"),
            "k": k,
            "normalize": finder.normalize,
            "exclusion": exclusion,
            "max_distance": max_distance,
            "window": steps if share is None else None if share == 1 else float(share),
            "mode": "independent" if options.independent else "dependent",
            "layout": "time_first",
            **{name: getattr(options, name) for name in ("dtype", "device", "n_jobs", "progress")},
        },
        "candidates": None if pool is None else tuple(map(np.concatenate, zip(*pool._parts, strict=True))),
        "pending": np.concatenate([np.empty((0, finder.query.source.shape[2])), *state["_pending"]]),
        "samples_seen": state["samples_seen"],
        "torch_device": location.torch_device if location.gpu is None else None,
    }
