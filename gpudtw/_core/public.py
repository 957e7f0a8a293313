"""What makes a name public: it belongs to `gpudtw` itself, and its pickles carry a format number.

A pickle names its class or function by module. With `gpudtw` as that module, and plain values as the state,
the code behind a name is free to move.
"""

from typing import Any, get_type_hints

PICKLE_FORMAT = 1
FORMAT_KEY = "_gpudtw_format"


def public[Named](value: Named) -> Named:
    value.__module__ = "gpudtw"
    return value


def result_class[Named](cls: Named) -> Named:
    """A public named tuple or dataclass, whose fields are plain values."""
    cls.__annotations__ = get_type_hints(cls)  # Their names could not be looked up in `gpudtw` later.
    cls.__getstate__ = lambda self: numbered(getattr(self, "__dict__", {}))  # type: ignore[method-assign, misc, assignment]
    cls.__setstate__ = lambda self, state: getattr(self, "__dict__", {}).update(unnumbered(state))  # type: ignore[attr-defined]
    return public(cls)


def numbered(state: dict[str, Any]) -> dict[str, Any]:
    return {**state, FORMAT_KEY: PICKLE_FORMAT}


def is_numbered(state: dict[str, Any]) -> bool:
    """The pickles of 0.1.0 are not."""
    return FORMAT_KEY in state


def unnumbered(state: dict[str, Any]) -> dict[str, Any]:
    if state.get(FORMAT_KEY, 0) > PICKLE_FORMAT:
        raise ValueError(
            f"This pickle has format {state[FORMAT_KEY]}, but this version of gpudtw reads up to format "
            f"{PICKLE_FORMAT}. Upgrade gpudtw to open it."
        )
    return {name: value for name, value in state.items() if name != FORMAT_KEY}
