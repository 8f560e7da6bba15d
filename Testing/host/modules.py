"""Scripted modules: their base classes, and loading them as the application does."""

import importlib.util
import sys
import unittest
from pathlib import Path

import slicer
from PySide6 import QtCore, QtWidgets
from PySide6.QtCore import Property

from Testing.host.proxy import unwrap, wrap
from Testing.host.widgets import setting


class qSlicerScriptedLoadableModuleWidget(QtWidgets.QWidget):
    def __init__(self, widget_class):
        super().__init__()
        QtWidgets.QVBoxLayout(self)
        self._python = widget_class(wrap(self))
        self._python.setup()

    def self(self):
        return self._python


class qSlicerScriptedLoadableModule(QtCore.QObject):
    title = setting(str, "")
    helpText = setting(str, "")
    acknowledgementText = setting(str, "")
    categories = setting("QStringList", [])
    contributors = setting("QStringList", [])
    dependencies = setting("QStringList", [])
    path = Property(str, lambda self: str(self._path))

    def __init__(self, path):
        super().__init__()
        self._path, self._widget = path, None
        sys.path.append(str(path.parent))
        spec = importlib.util.spec_from_file_location(path.stem, path)
        self._source = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self._source)
        setattr(slicer.modules, path.stem.lower(), wrap(self))
        instance = getattr(self._source, path.stem)(wrap(self))
        setattr(slicer.modules, f"{path.stem}Instance", instance)

    def widgetRepresentation(self):
        if self._widget is None:
            widget_class = getattr(self._source, f"{self._path.stem}Widget")
            self._widget = qSlicerScriptedLoadableModuleWidget(widget_class)
        return self._widget


class qSlicerModuleManager(QtCore.QObject):
    def module(self, name):
        return unwrap(getattr(slicer.modules, name.lower(), None))


def load_modules(*folders):
    """Load every .py directly in the folders, as --additional-module-paths does."""
    for folder in folders:
        for path in sorted(Path(folder).glob("*.py")):
            qSlicerScriptedLoadableModule(path)


def _resource_path(module_name, file_name):
    return str(Path(slicer.util.modulePath(module_name)).parent / "Resources" / file_name)


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent, self.moduleName = parent, type(self).__name__

    def resourcePath(self, filename):
        return _resource_path(self.moduleName, filename)


class ScriptedLoadableModuleWidget:
    def __init__(self, parent=None):
        self.parent, self.layout = parent, parent.layout()
        self.moduleName = type(self).__name__.removesuffix("Widget")

    def setup(self):
        """The real one adds the Reload button, in developer mode only."""

    def resourcePath(self, filename):
        return _resource_path(self.moduleName, filename)


class ScriptedLoadableModuleLogic:
    def __init__(self, parent=None):  # noqa: ARG002
        self.moduleName = type(self).__name__.removesuffix("Logic")

    def getParameterNode(self):
        node = slicer.mrmlScene.GetSingletonNode(self.moduleName, "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(self.moduleName)
            node = slicer.mrmlScene.AddNode(node)
        if node.GetAttribute("ModuleName") != self.moduleName:
            node.SetAttribute("ModuleName", self.moduleName)
        return node


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        slicer.util.delayDisplay(message, 0)

    def runTest(self):
        for name in dir(self):
            if "test" in name and callable(getattr(self, name)):
                self.setUp()
                getattr(self, name)()
                self.tearDown()
