"""What a row of the survey is."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from bench.peers import Calls

Size = tuple[int, ...]
ONE_THREAD = {"device": "cpu", "n_jobs": 1, "progress": False}
TIME_FIRST = {"layout": "time_first"}  # Some rows have more channels than steps.


@dataclass(frozen=True)
class Row:
    """Times `function(*inputs(*size), **options)` beside each of `peers(*inputs(*size), **options)`."""

    name: str  # the public name, then what is special after a comma
    function: Callable[..., Any]
    inputs: Callable[..., tuple[Any, ...]]
    sizes: Sequence[Size]
    peers: Callable[..., Calls] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    batch: bool = False  # DTW cells dominate at every size but the first
    answer: Callable[[Any], Any] = lambda result: result  # our result in the form of the peers'
    unchecked: Sequence[str] = ()  # peers whose method gives another answer
    tolerance: float = 1e-8
    given_as: Callable[[np.ndarray], Any] | None = None  # the form in which the user holds the input

    def our_call(self, inputs: tuple[Any, ...]) -> Callable[[], Any]:
        parameters = inspect.signature(self.function).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        settings = {name: value for name, value in ONE_THREAD.items() if takes_any or name in parameters}
        if "channels" in self.name:
            settings |= TIME_FIRST
        return partial(self.function, *self._given(inputs), **settings, **self.options)

    def peer_calls(self, inputs: tuple[Any, ...]) -> Calls:
        calls = self.peers(*inputs, **self.options) if self.peers else {}
        if self.given_as is None:
            return calls
        given = self._given(inputs)
        return {peer: partial(_after_converting, given, call) for peer, call in calls.items()}

    def _given(self, inputs: tuple[Any, ...]) -> Sequence[Any]:
        return inputs if self.given_as is None else [self.given_as(array) for array in inputs]


def _after_converting(given: Sequence[Any], call: Callable[[], Any]) -> Any:
    """Peers are fastest on float64 arrays, so they are charged for making those and no more."""
    for data in given:
        np.ascontiguousarray(data.to_numpy() if hasattr(data, "to_numpy") else data, np.float64)
    return call()
