"""The same three jobs through the panels and through the console, so that a test covers both."""

from ModelRecognitionLib import roles
from Testing.host.user import press
from texshape.errors import InputError
from texshape.scene.nodes.derived import tied_node
from VolTextureSegLib.classes import ClassList


class Console:
    def __init__(self, texture_module, model_module, model):
        self._texture, self._anatomy = texture_module, model_module
        self._model = model

    def texture(self, volume, boxes, painted=None):
        return self._texture.logic.segment(volume, boxes, painted=painted).segmentation

    def cartilage(self, volume, bones, roi):
        output = self._texture.logic.extractCartilage(volume, bones, roi)
        return output.segmentation, output.table

    def anatomy(self, volume):
        output = self._anatomy.logic.segment(volume, self._model)
        return output.segmentation, output.table

    def check_cases(self, cases):
        return self._anatomy.logic.checkCases(cases).table


class Panels(Console):
    def texture(self, volume, boxes, painted=None):
        module, classes = self._texture, ClassList(self._texture.state)
        module.scan.ui.volumeSelector.setCurrentNode(volume)
        for entry in classes.entries:
            classes.remove(entry)
        for name, rois in boxes.items():
            for roi in rois:
                classes.assign(classes.add(name), roi)
        module.texture.classes.ui.paintedSelector.setCurrentNode(painted)
        return _apply(module.texture, "applyButton", "output")

    def cartilage(self, volume, bones, roi):
        panel = self._texture.cartilage
        self._texture.scan.ui.volumeSelector.setCurrentNode(volume)
        panel.ui.bonesSelector.setCurrentNode(bones)
        panel.ui.jointSelector.setCurrentNode(roi)
        result = _apply(panel, "applyButton", "cartilage")
        return result, tied_node("measurements", result)

    def anatomy(self, volume):
        self._anatomy.model.use(self._model)
        self._anatomy.segment.ui.volumeSelector.setCurrentNode(volume)
        result = _apply(self._anatomy.segment, "segmentButton", "output")
        return result, tied_node(roles.OBJECTS, result)

    def check_cases(self, cases):
        build = self._anatomy.build
        build.cases.set_pairs(cases)
        _apply(build, "checkButton", None)
        return build.cases.table


def _apply(panel, button, role):
    """Press a button for a new result, and raise what the panel says instead of "Done"."""
    if role:
        panel.state.set_node(role, None)
    if not (said := press(panel, button)).startswith("Done"):
        raise InputError(said)
    return panel.state.node(role) if role else None
