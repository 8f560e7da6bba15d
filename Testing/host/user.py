"""What a user does at the panels, and in the views."""

import time

import slicer
import vtk
from PySide6 import QtCore, QtWidgets
from PySide6.QtTest import QTest

from Testing.host import dialogs
from Testing.host.proxy import unwrap

# Only a hung job takes this long.
_PATIENCE_SECONDS = 300


def open_module(name):
    """Select a module, and return its Python widget."""
    widget = slicer.util.getModuleWidget(name)
    unwrap(widget.parent).show()
    widget.enter()
    return widget


def wait_until(condition):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    QtWidgets.QApplication.processEvents()
    while not condition():
        assert time.monotonic() < deadline, "The panel never got there"
        time.sleep(0.003)
        QtWidgets.QApplication.processEvents()


def click(button, *answers):
    """Click with the mouse, and give `answers` to the dialogs that open."""
    QtWidgets.QApplication.processEvents()
    assert button.enabled, button.toolTip
    dialogs.answers.extend(answers)
    QTest.mouseClick(unwrap(button), QtCore.Qt.LeftButton, pos=QtCore.QPoint(8, button.height // 2))


def press(panel, name, *answers):
    """Click a panel's button, wait for its job, and return what the panel then says."""
    click(getattr(panel.ui, name), *answers)
    wait_until(lambda: not panel.module.worker.busy)
    return panel.status.label.text


def tick(view, names):
    """Tick exactly these rows of a list."""
    for row in range(view.count):
        wanted = view.item(row).text() in names
        unwrap(view.item(row)).setCheckState(QtCore.Qt.Checked if wanted else QtCore.Qt.Unchecked)


def rows_of(table):
    """Read a table widget."""
    cells = [[table.item(r, c) for c in range(table.columnCount)] for r in range(table.rowCount)]
    return [[item.text() for item in row if item is not None] for row in cells]


def place(*points):
    """Click at RAS points in a view while in place mode, then leave that mode."""
    logic = slicer.app.applicationLogic()
    interaction = logic.GetInteractionNode()
    assert interaction.GetCurrentInteractionMode() == interaction.Place
    node = slicer.mrmlScene.GetNodeByID(logic.GetSelectionNode().GetActivePlaceNodeID())
    for point in points:
        node.AddControlPointWorld(vtk.vtkVector3d(*map(float, point)))
    interaction.SetCurrentInteractionMode(interaction.ViewTransform)
    QtWidgets.QApplication.processEvents()
    return node
