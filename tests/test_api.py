"""Every public function and class is documented, with an example that runs."""

import doctest
import inspect
import re
from dataclasses import is_dataclass
from importlib import import_module

import matplotlib.pyplot as plt
import pytest

from noisymetric.learners.catalog import METHODS

PACKAGES = ["", ".audit", ".datasets", ".evaluation", ".images", ".noise", ".report", ".workflows"]
MODULES = [import_module(f"noisymetric{name}") for name in PACKAGES]
PUBLIC = {getattr(module, name) for module in MODULES for name in module.__all__}
DEFINED = sorted(filter(callable, PUBLIC), key=lambda thing: thing.__name__)
every = pytest.mark.parametrize("thing", DEFINED, ids=lambda thing: thing.__name__)


def section(thing, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w+\n-+\n|\Z)", inspect.getdoc(thing), re.S | re.M)
    return found and found[1]


@every
def test_it_is_described(thing):
    if is_dataclass(thing):  # a result, which users get and do not make
        assert section(thing, "Attributes")
        return
    headings = re.findall(r"^(\S[^:\n]*)", section(thing, "Parameters") or "", re.M)
    described = {name.strip(" *") for heading in headings for name in heading.split(",")}
    assert described == set(inspect.signature(thing).parameters)
    if inspect.isfunction(thing) and inspect.signature(thing).return_annotation is not None:
        assert section(thing, "Returns")
    if thing.__name__ in {method.class_name for method in METHODS.values()}:
        assert section(thing, "References")


@every
def test_its_example_runs(thing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(thing.__doc__, {}, thing.__name__, None, 0)
    assert any(step.want for step in example.examples)
    assert not doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example).failed
    plt.close("all")
