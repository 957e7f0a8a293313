"""Spells out a call's `**options`, so that help(), scikit-learn and typing mistakes all meet real parameters."""

import inspect
import re
import textwrap
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, get_args, get_type_hints

from gpudtw.options import DistanceOptions, declarations
from gpudtw.public import public

Function = TypeVar("Function", bound=Callable[..., Any])
Documented = TypeVar("Documented")


def public_function(function: Function) -> Function:
    return public(documented(with_options(function)))


def public_class(cls: Documented) -> Documented:
    """Its `__init__` must be decorated with `with_options`."""
    return public(documented(cls))


def with_options(function: Function) -> Function:
    """Replace `**options: Unpack[Group]` in the signature by the group's options, and refuse any other keyword."""
    signature = inspect.signature(function)
    *own, last = signature.parameters.values()
    if last.kind is not last.VAR_KEYWORD:
        return function
    (group,) = get_args(last.annotation)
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


def documented(value: Documented) -> Documented:
    """Add the text of each shared option that the docstring leaves out, at the end of its Parameters section."""
    doc = inspect.cleandoc(value.__doc__ or "")
    section = re.search(r"^Parameters\n-+\n(.+\n)+", doc + "\n", re.MULTILINE)
    if section is None:  # Python was started with -OO.
        return value
    entries, shared = "", declarations(DistanceOptions)
    for name, parameter in inspect.signature(value).parameters.items():  # type: ignore[arg-type]
        if name in shared and not re.search(rf"^(\w+, )*{name}\b", section[0], re.MULTILINE):
            text = textwrap.fill(shared[name].doc, 116, initial_indent="    ", subsequent_indent="    ")
            default = "" if parameter.default is parameter.empty else f", default {parameter.default!r}"
            entries += f"{name} : {shared[name].kind}{default}\n{text}\n"
    value.__doc__ = (doc + "\n")[: section.end()] + entries + doc[section.end() :]
    return value
