"""The knee phantom of the Sample Data module."""

from collections.abc import Sequence
from typing import NamedTuple

from texshape.evaluation.phantoms.knee import KneePhantom, knee_phantom
from texshape.imaging.files.markups import class_name
from texshape.scene import Node
from texshape.scene.gui.state import State
from texshape.scene.gui.views import show_scan
from texshape.scene.nodes.markups import add_box
from texshape.scene.nodes.volumes import add_volume
from VolTextureSegLib.classes import ClassList
from VolTextureSegLib.joint import add_joint


class KneeSample(NamedTuple):
    """The nodes of a right knee, and the `phantom` with its true labels."""

    volume: Node
    boxes: dict[str, list[Node]]
    joint: Node
    phantom: KneePhantom


def load_knee(state: State, spacing: Sequence[float]) -> KneeSample:
    """Add the phantom, and replace the panel's class list by its own."""
    phantom = knee_phantom(spacing=spacing)
    volume = add_volume(phantom.volume)
    joint = add_joint(phantom.joint, volume)
    joint.SetDisplayVisibility(False)
    classes = ClassList(state)
    with state.changing():
        state.set_node("volume", volume)
        for entry in classes.entries:
            classes.remove(entry)
        classes.add_knee_preset()
        for box in phantom.boxes:
            entry = classes.add(class_name(box.name))
            classes.assign(entry, add_box(box, entry.colour))
        state.set_node("joint", joint)
    show_scan(volume)
    boxes = {entry.name: classes.boxes(entry) for entry in classes.entries}
    return KneeSample(volume, boxes, joint, phantom)
