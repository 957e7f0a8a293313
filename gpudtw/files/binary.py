"""NumPy's .npy and .npz files, read without pickle."""

import tokenize
import zipfile
import zlib
from pathlib import Path

import numpy as np

from gpudtw.files.dataset import Dataset, integers_if_whole, labels_from_text
from gpudtw.files.request import Request
from gpudtw.files.text import quoted

_SERIES_NAMES = ("x", "data", "series")
_LABEL_NAMES = ("y", "labels", "label", "target")


def read_numpy(path: Path, request: Request) -> Dataset:
    """A .npy file of one series is mapped, not read."""
    request.allow_only(*["form"] * (request.form != "long"), source="an array")
    is_npy, labels = path.suffix.lower() == ".npy", request.labels
    X, y = _series_and_labels(_stored_arrays(path, mapped=is_npy and request.one_series))
    if X.dtype.kind not in "biuf" or not 1 <= X.ndim <= 3 or X.size == 0:
        raise ValueError(f"expected real numbers on 1 to 3 axes, found {X.dtype} of shape {X.shape}")
    is_recording = request.one_series and request.form == "auto" and y is None and labels == "auto"
    if X.ndim == 2 and (request.form == "recording" or (is_recording and len(X) > 1)):
        X = X[None]
    elif X.ndim == 2 and request.form == "columns":
        X = X.T
    elif X.ndim == 3:
        request.allow_only(*["form"] * (request.form == "rows"), source=f"an array of shape {X.shape}")
    X = np.atleast_2d(X if is_npy else X.astype(np.float64, copy=False))
    if y is None and labels in ("first", "last"):
        if X.ndim != 2 or X.shape[1] < 2:
            raise ValueError(f"shape {X.shape} has no column of labels; save them as y beside X in an .npz")
        X, y = (X[:, 1:], X[:, 0]) if labels == "first" else (X[:, :-1], X[:, -1])
    if y is None or labels == "none":
        return Dataset(X)
    if y.shape not in ((len(X),), (len(X), 1)):
        raise ValueError(f"there are {len(X)} series, but the labels have shape {y.shape}")
    y = y.ravel()
    if y.dtype.kind in "SU":
        return Dataset(X, labels_from_text(y.astype(str).tolist()))
    return Dataset(X, integers_if_whole(y) if y.dtype.kind == "f" else y)


def _stored_arrays(path: Path, mapped: bool) -> dict[str, np.ndarray]:
    with path.open("rb") as file:
        try:
            stored = np.load(path, mmap_mode="r") if mapped else np.load(file, allow_pickle=False)
            if isinstance(stored, np.ndarray):
                return {"X": stored}
            return {name: np.asarray(stored[name]) for name in stored.files}
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error, tokenize.TokenError) as error:
            if "Object arrays" in str(error) or "Python objects" in str(error):
                raise ValueError(
                    "it holds Python objects, which need pickle; save numbers padded with NaN, "
                    "and text labels with astype(str)"
                ) from None
            raise ValueError("this is not a whole NumPy file; write it with numpy.save or savez") from None


def _series_and_labels(arrays: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray | None]:
    if len(arrays) == 1:
        return next(iter(arrays.values())), None
    series = [name for name in arrays if name.lower() in _SERIES_NAMES]
    labels = [name for name in arrays if name.lower() in _LABEL_NAMES]
    if len(series) != 1 or len(labels) != 1:
        raise ValueError(
            f"cannot tell series from labels among the arrays {quoted(', '.join(arrays))}; "
            "save with numpy.savez(path, X=X, y=y), or X alone"
        )
    return arrays[series[0]], arrays[labels[0]]
