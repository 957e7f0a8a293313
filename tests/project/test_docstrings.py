"""What help() shows of each public name is complete, and its example runs."""

import doctest
import inspect
import re
from importlib.util import find_spec

import numpy as np
import pytest

import gpudtw
from gpudtw.measures.measure import Measure
from gpudtw.measures.regions import Region


def public_names():
    modules = [gpudtw, gpudtw.datasets, gpudtw.files, gpudtw.plot, *([gpudtw.torch] if find_spec("torch") else [])]
    named = {f"{module.__name__}.{name}": getattr(module, name) for module in modules for name in module.__all__}
    return {name: value for name, value in named.items() if not inspect.ismodule(value)}


def is_result(value):
    return hasattr(value, "_fields") or hasattr(value, "__dataclass_fields__")


def own_methods(name, cls):
    """Those that scikit-learn and PyTorch supply have their own docstrings."""
    for method, value in inspect.getmembers(cls, inspect.isfunction):
        if method[0] != "_" and method != "extra_repr" and inspect.unwrap(value).__module__.startswith("gpudtw"):
            yield f"{name}.{method}", value


NAMES = public_names()
MEASURES = {
    name: value for name, value in NAMES.items() if inspect.isclass(value) and issubclass(value, Measure | Region)
}
CALLS = {name: value for name, value in NAMES.items() if not is_result(value)}
CALLS |= {
    method: value for name, cls in CALLS.items() if inspect.isclass(cls) for method, value in own_methods(name, cls)
}


def entries(value, title):
    section = re.search(rf"^{title}\n-+\n((?:.+\n?)+)", inspect.getdoc(value), re.MULTILINE)
    return re.findall(r"^(\S.*?)(?: :.*)?$", section[1], re.MULTILINE) if section else []


@pytest.mark.parametrize("name", [*NAMES, "gpudtw"])
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text = inspect.getdoc(NAMES.get(name, gpudtw))
    example = doctest.DocTestParser().get_doctest(text, {"gpudtw": gpudtw, "np": np}, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > failed == 0


@pytest.mark.parametrize("name", CALLS)
def test_every_parameter_is_described_and_typed(name):
    parameters = {key: value for key, value in inspect.signature(CALLS[name]).parameters.items() if key != "self"}
    assert entries(CALLS[name], "Parameters") == list(parameters)
    assert entries(CALLS[name], "Attributes" if inspect.isclass(CALLS[name]) else "Returns")
    assert "those of `" not in CALLS[name].__doc__
    for parameter in parameters.values():
        assert parameter.annotation is not parameter.empty
        assert not re.search(r"\bAny\b", str(parameter.annotation))


@pytest.mark.parametrize("name", [name for name in NAMES if name not in CALLS | MEASURES])
def test_every_field_of_a_result_is_described(name):
    fields = getattr(NAMES[name], "_fields", None) or NAMES[name].__dataclass_fields__
    assert set(fields) <= set(entries(NAMES[name], "Attributes"))


@pytest.mark.parametrize("name", MEASURES)
def test_every_parameter_of_a_measure_is_described(name):
    assert entries(MEASURES[name], "Parameters") == list(inspect.signature(MEASURES[name]).parameters)


@pytest.mark.parametrize("call", [gpudtw.distance, gpudtw.soft_dtw, gpudtw.KMeans, gpudtw.StreamSearch])
def test_a_keyword_that_a_call_lacks_is_refused(call):
    with pytest.raises(TypeError, match=rf"{call.__name__}\(\) got an unexpected keyword argument 'windows'"):
        call([1], windows=3)


def test_an_option_of_another_call_is_refused():
    with pytest.raises(TypeError, match="unexpected keyword argument 'cost'"):
        gpudtw.search([1], [2], cost="absolute")
