"""Bringing results into the views. The application may have no views at all."""

import slicer

from texshape.scene import Node
from texshape.scene.nodes.derived import made_here
from texshape.scene.nodes.volumes import VOLUME


def show_scan(volume: Node) -> None:
    """Put a volume in the slice views, without the modules' own overlays."""
    views = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    for view in views:
        overlay = slicer.mrmlScene.GetNodeByID(view.GetForegroundVolumeID() or "")
        if overlay is not None and made_here(overlay):
            view.SetForegroundVolumeID(None)
    if any(view.GetBackgroundVolumeID() != volume.GetID() for view in views):
        slicer.util.setSliceViewerLayers(background=volume, fit=True)


def show_over_scan(volume: Node) -> None:
    """Lay a volume over the scan in the slice views."""
    slicer.util.setSliceViewerLayers(foreground=volume, foregroundOpacity=0.7)


def centre_3d_views() -> None:
    """Centre the 3D views on what they show."""
    if slicer.app.layoutManager() is not None:
        slicer.util.resetThreeDViews()


def show_chart(chart: Node) -> None:
    """Show a plot, in a layout that has room for one."""
    slicer.modules.plots.logic().ShowChartInLayout(chart)


def edit_segment(segmentation: Node, segment_id: str, volume: Node) -> None:
    """Open the Segment Editor with its brush on a segment."""
    slicer.util.selectModule("SegmentEditor")
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    editor.setSegmentationNode(segmentation)
    editor.setSourceVolumeNode(volume)
    editor.setCurrentSegmentID(segment_id)
    editor.setActiveEffectByName("Paint")


def viewed_scan() -> Node | None:
    """Return the scan in the slice views, or else the scene's first."""
    views = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    shown = [view.GetBackgroundVolumeID() for view in views]
    return min(scalar_volumes(), key=lambda volume: volume.GetID() not in shown, default=None)


def scalar_volumes() -> list[Node]:
    """List the scene's grey-value volumes, without label maps and other subclasses."""
    return [
        volume
        for volume in slicer.util.getNodesByClass(VOLUME)
        if volume.GetClassName() == VOLUME and not volume.GetHideFromEditors()
    ]
