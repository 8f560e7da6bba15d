"""Every Slicer, CTK, Qt and MRML name in the product exists, also on lines that no test runs."""

import re
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from Testing.host.names import code_problems, defined_names, form_problems, form_widgets

ROOT = Path(__file__).parents[2]
FOLDERS = "texshape/scene", "VolTextureSeg", "ModelRecognition", "Resources"
SOURCES = sorted(path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py"))
FORMS = {path.stem: path.read_text("utf-8") for path in ROOT.glob("*/Resources/UI/*.ui")}
OWN_NAMES = set().union(
    *(defined_names(path.read_text("utf-8")) for path in [*SOURCES, *ROOT.glob("texshape/*/*.py")]),
    *map(form_widgets, FORMS.values()),
)
INPUTS = "Button", "Box", "Edit", "SliderWidget", "ListWidget", "TableWidget"


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(ROOT)))
def test_code_uses_only_names_that_exist(path):
    source = path.read_text("utf-8")
    form = re.search(r'super\(\).__init__\([\w.]+, "(\w+)"', source)
    widgets = form_widgets(FORMS[form[1]]) if form else {"statusArea": "QWidget"}
    assert code_problems(source, widgets, OWN_NAMES) == []


@pytest.mark.parametrize("name", sorted(FORMS))
def test_form_uses_only_names_that_exist(name):
    assert form_problems(FORMS[name]) == []
    assert form_widgets(FORMS[name])["statusArea"] == "QWidget"


@pytest.mark.parametrize("name", sorted(FORMS))
def test_every_control_has_a_tooltip(name):
    bare = [
        widget.get("name")
        for widget in ET.fromstring(FORMS[name]).iter("widget")
        if widget.get("class").endswith(INPUTS)
        and widget.get("class") != "ctkCollapsibleButton"
        and widget.find("property[@name='toolTip']") is None
    ]
    assert bare == []


@pytest.mark.parametrize(
    "code",
    [
        "slicer.loadUI(path)",
        "slicer.util.loadUi(path)",
        "slicer.util.setSliceViewerLayers(backdrop=volume)",
        "slicer.app.layoutManger()",
        "slicer.mrmlScene.AddNodeByClass('x')",
        "slicer.modules.plot.logic()",
        "scene.AddNewNodeByClass('vtkMRMLChartsNode')",
        "node.GetDisplayNodeColour()",
        "qt.QPushbutton()",
        "qt.QLabel(text='x')",
        "qt.Qt.Ticked",
        "widget.setToolTipp('x')",
        "self.ui.missing.text",
        "self.ui.box.count()",
        "self.ui.box.checked",
        "self.on(ui.box, 'toggled(bool)', print)",
        "widget.connect('clickd()', print)",
    ],
)
def test_check_finds_a_wrong_name_in_code(code):
    assert code_problems(code, {"box": "QComboBox"}, set())


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("QTabWidget", "QTabsWidget"),
        ("noneEnabled", "noneAllowed"),
        ("AllNonFixedFieldsGrow", "AllFieldsGrow"),
        ("mrmlSceneChanged", "sceneChanged"),
        ("<receiver>volumeSelector", "<receiver>VolTextureSeg"),
        ("vtkMRMLScalarVolumeNode", "vtkMRMLScalarNode"),
    ],
)
def test_check_finds_a_wrong_name_in_a_form(right, wrong):
    assert form_problems(FORMS["VolTextureSeg"].replace(right, wrong))
