"""The options of `read`, and the errors that are about them."""

import shlex
from dataclasses import dataclass, fields
from typing import Any

from gpudtw._core.messages import Message, about, flag_of, worded

FORMS = ("auto", "rows", "columns", "recording", "long")
LABEL_OPTIONS = ("auto", "first", "last", "none", "index")

Offer = dict[str, Any]


class UnclearError(ValueError):
    """Several readings are plausible. Each offer holds the options for one of them."""

    def __init__(self, problem: str, *offers: Offer) -> None:
        super().__init__(problem)
        self.offers = offers


class InapplicableError(ValueError):
    """An option has nothing to act on in this source."""

    def __init__(self, problem: str, option: str) -> None:
        super().__init__(problem)
        self.option = option


@dataclass(frozen=True)
class Request:
    form: str = "auto"
    id: Any = None
    time: Any = None
    values: Any = None
    labels: Any = "auto"
    header: bool | str = "auto"
    align_times: bool = False
    one_series: bool = False  # whether the caller needs a single recording

    def __post_init__(self) -> None:
        for name, choices in ("form", FORMS), ("header", ("auto", True, False)), ("align_times", (True, False)):
            if getattr(self, name) not in choices:
                listed = ", ".join(map(str, choices))
                raise ValueError(about(name, f"must be one of {listed}, not {getattr(self, name)!r}"))
        if self.labels is None:
            raise ValueError(about("labels", f"must name a column or be one of {', '.join(LABEL_OPTIONS)}, not None"))
        if self.id is not None and self.form in ("columns", "recording"):
            raise ValueError(about("id", f"does not apply to the form '{self.form}'"))
        if self.time is not None and self.form == "rows":
            raise ValueError(about("time", "does not apply to the form 'rows'"))

    def allow_only(self, *names: str, source: str) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if option.name == "labels" and "labels" not in names and value in ("first", "last", "none"):
                continue
            if option.name not in (*names, "one_series") and value != option.default:
                raise InapplicableError(about(option.name, f"cannot be {value!r} for {source}"), option.name)


def spelled(offer: Offer) -> Message:
    """Options as they are typed, in Python and in a shell."""
    keywords = (f"{name}={_literal(value)}" for name, value in offer.items())
    return worded(", ".join(keywords), " ".join(map(_flag, offer, offer.values())))


def _literal(value: Any) -> str:
    if isinstance(value, slice):
        return f"slice({_literal(value.start)}, {_literal(value.stop)})"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return f'"{repr(value)[1:-1]}"' if isinstance(value, str) and '"' not in value else repr(value)


def _flag(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return flag_of(name if value else f"no_{name}")
    if isinstance(value, list):
        value = ",".join('"' + item.replace('"', '""') + '"' if set(item) & set(',"') else item for item in value)
    return f"{flag_of(name)} {shlex.quote(f'{value.start}:{value.stop}' if isinstance(value, slice) else value)}"
