"""Spells out a call's `**options`, so that help(), scikit-learn and typing mistakes all meet real parameters."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Any, get_type_hints

from gpudtw._core.public import public
from gpudtw._inputs import options
from gpudtw._inputs.docstrings import documented
from gpudtw._inputs.options import declarations


def public_function[Function: Callable[..., Any]](function: Function) -> Function:
    return public(documented(with_options(function)))


def public_class[Documented](cls: Documented) -> Documented:
    """Its `__init__` must be decorated with `with_options`."""
    return public(documented(cls))


def with_options[Function: Callable[..., Any]](function: Function) -> Function:
    """Replace `**options: Unpack[Group]` in the signature by the group's options, and refuse any other keyword."""
    signature = inspect.signature(function)
    *own, last = signature.parameters.values()
    if last.kind is not last.VAR_KEYWORD:
        return function
    group = getattr(options, re.findall(r"\w+", str(last.annotation))[-1])  # The annotation may still be text.
    hints = get_type_hints(group)
    shared = [
        inspect.Parameter(name, last.KEYWORD_ONLY, default=option.default, annotation=hints[name])
        for name, option in declarations(group).items()
    ]
    known = frozenset(parameter.name for parameter in own + shared)

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        if not known.issuperset(keywords):
            name = function.__qualname__.removesuffix(".__init__")
            raise TypeError(f"{name}() got an unexpected keyword argument {min(keywords.keys() - known)!r}")
        return function(*arguments, **keywords)

    checked.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
    return checked  # type: ignore[return-value]
