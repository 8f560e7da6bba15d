"""Draws the pictures of the docs, the Sample Data thumbnails and the extension's icon.

Run `python -m Testing.host.pictures`. It follows both tutorials on the phantoms.
"""

from pathlib import Path

import slicer
from PySide6 import QtCore, QtGui

from Testing.host.application import application
from Testing.host.modules import load_modules
from Testing.host.proxy import faults, unwrap
from Testing.host.user import click, open_module, press
from Testing.host.views import SliceView, ThreeDView

ROOT = Path(__file__).parents[2]
VIEW, PANEL_WIDTH, GAP, CAPTION = 380, 470, 4, 30
MIDDLE_OF_KNEE = "Sagittal", (0, 0, 0)
THROUGH_A_CONDYLE = "Sagittal", (20, 0, 0)
FROM_THE_FRONT = (-0.3, 1, -0.1), 1.3
ABDOMEN_SLICE = "Coronal", (0, -35, 0)


def image_of(pixels):
    height, width, _ = pixels.shape
    return QtGui.QImage(pixels.data, width, height, 3 * width, QtGui.QImage.Format_RGB888).copy()


def panel_of(module):
    widget = unwrap(module.parent)
    for _ in range(8):  # Each pass settles one level of the nested layouts.
        widget.resize(PANEL_WIDTH, max(2 * VIEW + GAP, widget.heightForWidth(PANEL_WIDTH)))
        slicer.app.processEvents()
    return widget.grab().toImage()


def captioned(image, text):
    image = image.copy()
    with QtGui.QPainter(image) as painter:
        strip = QtCore.QRect(0, image.height() - CAPTION, image.width(), CAPTION)
        painter.fillRect(strip, QtGui.QColor(0, 0, 0, 170))
        painter.setPen(QtCore.Qt.white)
        painter.setFont(QtGui.QFont(painter.font().family(), 12))
        painter.drawText(strip, QtCore.Qt.AlignCenter, text)
    return image


def save(name, *columns):
    """Lay columns of images side by side."""
    width = sum(column[0].width() + GAP for column in columns) - GAP
    height = max(sum(image.height() + GAP for image in column) for column in columns) - GAP
    sheet, left = QtGui.QImage(width, height, QtGui.QImage.Format_RGB888), 0
    sheet.fill(QtCore.Qt.white)
    with QtGui.QPainter(sheet) as painter:
        for column in columns:
            for row, image in enumerate(column):
                painter.drawImage(left, row * (VIEW + GAP), image)
            left += column[0].width() + GAP
    assert sheet.save(str(ROOT / "docs" / "images" / f"{name}.png"), quality=0)


def save_small(image, path):
    small = image.scaledToHeight(128, QtCore.Qt.SmoothTransformation)
    assert small.save(str(ROOT / path), quality=0)


def done(said):
    assert said.startswith("Done"), said


class Studio:
    def __init__(self):
        self._slice, self._3d = SliceView("Red", VIEW), ThreeDView(VIEW)

    def slice(self, place):
        return image_of(self._slice.picture(*place))

    def solid(self, direction, zoom):
        return image_of(self._3d.picture(direction, zoom))


def knee_tutorial(studio):
    module = open_module("VolTextureSeg")
    sample = module.logic.loadSample()
    rois = [roi for rois in sample.boxes.values() for roi in rois]
    for roi in rois:
        roi.GetDisplayNode().SetHandlesInteractive(False)
    boxes = studio.slice(MIDDLE_OF_KNEE)
    done(press(module.texture, "applyButton"))
    for roi in rois:
        roi.SetDisplayVisibility(False)
    tissues = studio.slice(MIDDLE_OF_KNEE)
    save("texture", [panel_of(module)], [boxes, tissues])
    save_small(boxes, "VolTextureSeg/Resources/Icons/KneePhantom.png")

    module.cartilage.ui.side.currentText = "Right knee"
    module.state.node("output").SetDisplayVisibility(False)
    done(press(module.cartilage, "previewButton"))
    done(press(module.cartilage, "applyButton"))
    plates, thickness = studio.slice(THROUGH_A_CONDYLE), studio.solid((0.35, -1, -0.1), 1.05)
    save("cartilage", [panel_of(module)], [plates, thickness])
    module.cleanup()
    return (
        [captioned(boxes, "A few boxes"), captioned(tissues, "Tissues, by their texture")],
        [captioned(plates, "Knee cartilage"), captioned(thickness, "Its thickness")],
    )


def abdomen_tutorial(studio):
    module = open_module("ModelRecognition")
    module.logic.loadSample()
    save_small(studio.slice(ABDOMEN_SLICE), "ModelRecognition/Resources/Icons/AbdomenPhantoms.png")
    module.build.ui.effort.value = 0.1
    done(press(module.build, "buildButton"))
    done(press(module.build.validation, "validateButton"))
    building = panel_of(module)
    click(module.shapes.ui.showShapes)
    mean = studio.solid(*FROM_THE_FRONT)
    module.shapes.ui.deviationSlider.value = 3
    save("build", [building], [mean, studio.solid(*FROM_THE_FRONT)])
    click(module.shapes.ui.showShapes)

    done(press(module.segment, "recogniseButton"))
    posed = studio.slice(ABDOMEN_SLICE)
    done(press(module.segment, "segmentButton"))
    organs = studio.slice(ABDOMEN_SLICE)
    save("segment", [panel_of(module)], [posed, organs])
    module.cleanup()
    return [
        captioned(mean, "Shapes learned from six cases"),
        captioned(organs, "Found in a new scan"),
    ]


def main():
    application()
    load_modules(ROOT / "VolTextureSeg", ROOT / "ModelRecognition")
    (ROOT / "docs" / "images").mkdir(exist_ok=True)
    studio = Studio()
    knee = knee_tutorial(studio)
    slicer.mrmlScene.Clear(0)
    save("overview", *knee, abdomen_tutorial(studio))
    icon = QtGui.QImage(str(ROOT / "VolTextureSeg/Resources/Icons/VolTextureSeg.svg"))
    save_small(icon, "Resources/TextureShapeSegmentation.png")
    assert not faults, faults


if __name__ == "__main__":
    main()
