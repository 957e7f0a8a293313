"""Measures by name, as in measure="twe" and --measure msm:c=0.5."""

from dataclasses import fields, replace
from typing import Any, Literal, TypeAlias

from gpudtw._core.messages import about
from gpudtw.measures import DTW, ERP, LCSS, MSM, TWE, WDTW, Frechet
from gpudtw.measures.measure import Measure

MeasureOption: TypeAlias = Literal["dtw", "ddtw", "wdtw", "wddtw", "msm", "twe", "erp", "lcss", "frechet"] | Measure

NAMED: dict[str, Measure] = {
    "dtw": DTW(),
    "ddtw": DTW(derivative=True),
    "wdtw": WDTW(),
    "wddtw": WDTW(derivative=True),
    "msm": MSM(),
    "twe": TWE(),
    "erp": ERP(),
    "lcss": LCSS(),
    "frechet": Frechet(),
}


def parse_measure(measure: Any) -> Measure:
    """A name may be followed by parameters: "twe:stiffness=0.1,penalty=2" or "dtw:step=2,1,1"."""
    if isinstance(measure, Measure):
        return measure
    name, _, settings = measure.partition(":") if isinstance(measure, str) else ("", "", "")
    if (default := NAMED.get(name.strip().lower())) is None:
        raise ValueError(about("measure", f"must be one of {', '.join(NAMED)}, or such as MSM(c=1); got {measure!r}."))
    known = [own.name for own in fields(default)]
    given: dict[str, Any] = {}
    for setting in filter(None, settings.split(",")):
        key, equals, text = (part.strip() for part in setting.rpartition("="))
        if not equals and given:  # It continues a list.
            given[list(given)[-1]].append(_value(text))
        elif key in known:
            given[key] = [_value(text)]
        else:
            raise ValueError(about("measure", f"{name} takes NAME=VALUE for {', '.join(known)}; got {setting!r}."))
    try:
        return replace(
            default, **{key: own if own[1:] or key == "channel_weights" else own[0] for key, own in given.items()}
        )
    except TypeError as error:
        raise ValueError(str(error)) from None


def _value(text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        return {"true": True, "false": False}.get(text.lower(), text)
