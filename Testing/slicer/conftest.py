from pathlib import Path

import pytest

from Testing.host import dialogs, proxy
from Testing.host.application import application
from Testing.host.modules import load_modules
from Testing.host.mrml import empty_scene
from Testing.host.user import open_module

# The tests import the modules' packages, which need the host.
application()
load_modules(*(Path(__file__).parents[2] / name for name in ("VolTextureSeg", "ModelRecognition")))


@pytest.fixture(autouse=True)
def scene():
    """Each test starts after File > Close Scene, and fails on what the application swallows."""
    cleared = empty_scene()
    for record in (proxy.faults, dialogs.answers, dialogs.asked):
        record.clear()
    yield cleared
    assert not proxy.faults, "\n".join(proxy.faults)
    assert not dialogs.answers, "A dialog was expected"


@pytest.fixture(scope="session")
def opened():
    """Module widgets live as long as the application, and so do their child processes."""
    widgets = set()

    def open_and_keep(name):
        widgets.add(widget := open_module(name))
        return widget

    yield open_and_keep
    for widget in widgets:
        widget.cleanup()


@pytest.fixture
def texture_module(opened):
    return opened("VolTextureSeg")


@pytest.fixture
def model_module(opened):
    widget = opened("ModelRecognition")
    widget.model.use(None)
    return widget
