"""Warnings that point at the user's line, however deep in the library they arise."""

import inspect
import traceback
import warnings
from itertools import takewhile


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(inspect.currentframe()))
    inside = takewhile(lambda module: module.partition(".")[0] == "gpudtw", modules)
    warnings.warn(message, category, stacklevel=len(list(inside)) + 1)
