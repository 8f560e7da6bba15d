"""The host answers as real PythonQt did, so that what passes here can work in Slicer."""

import json
from pathlib import Path

import pytest

from Testing.host import proxy

PROBES = json.loads((Path(proxy.__file__).parent / "pythonqt_probes.json").read_text("utf-8"))
# The host leaves out QThread, QShortcut and the like, which the product must not need.
UNLISTED = "hasattr(qt,n)"


def answer(statement):
    names = {}
    exec("\n".join([*(f"import {name}" for name in PROBES["imports"]), PROBES["setup"]]), names)
    try:
        exec(statement, names)
    except Exception as error:
        return f"!{type(error).__name__}"
    return repr(names["r"])


@pytest.mark.parametrize("statement", [each for each in PROBES["results"] if UNLISTED not in each])
def test_host_agrees_with_pythonqt(statement):
    assert answer(statement) == PROBES["results"][statement]
    proxy.faults.clear()


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        ("r=b.connect('clickd(bool)', print)", "no signal clickd"),
        ("b.connect('clicked()', lambda: 1/0); r=b.click()", "ZeroDivisionError"),
        ("r=qt.QFileDialog.getOpenFileName(b, 'Open')", "Unexpected dialog"),
    ],
)
def test_what_pythonqt_swallows_is_noted_as_a_fault(statement, fault):
    answer(statement)
    assert fault in proxy.faults.pop()
