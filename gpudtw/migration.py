"""Turns the state in pickles of 0.1.0, which held internal objects, into format 1."""

from typing import Any

import numpy as np


def estimator_state(state: dict[str, Any]) -> dict[str, Any]:
    state = dict(state)
    if hasattr(state.get("labels_"), "codes"):  # Those of k-means were an array already.
        state["_class_codes"] = state.pop("labels_").codes
    if state.get("n_channels_", 0) > state.get("n_features_in_", 0):
        state["layout"] = "time_first"  # It was fitted so, but series of this shape are now refused without a layout.
    return state


def stream_state(state: dict[str, Any]) -> dict[str, Any]:
    finder, home = state["_finder"], state["_home"]
    options, pool, (k, exclusion, max_distance) = vars(finder.options), finder._pool, finder._selection
    query = finder.query.source.reshape(finder.query.shape).astype(np.float32 if finder.single else np.float64)
    share, steps = options["window"].share, options["window"].steps
    return {
        "arguments": {
            "query": query,
            "k": k,
            "normalize": finder.normalize,
            "exclusion": exclusion,
            "max_distance": max_distance,
            "window": steps if share is None else None if share == 1 else float(share),
            "mode": "independent" if options["independent"] else "dependent",
            "layout": "time_first",
            **{name: options[name] for name in ("dtype", "device", "n_jobs", "progress")},
        },
        "candidates": None if pool is None else tuple(map(np.concatenate, zip(*pool._parts, strict=True))),
        "pending": np.concatenate([np.empty((0, finder.query.source.shape[2])), *state["_pending"]]),
        "samples_seen": state["samples_seen"],
        "torch_device": home.torch_device if home.gpu is None else None,
    }
