"""Nodes are used where the views show them, and results come back on the scan's own grid."""

from dataclasses import replace

import numpy as np
import pytest
import slicer
import vtk
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from Testing.slicer.scenes import add_labels, mask_of, put_under, rigid, segment_id, voxels_of, warp
from texshape.evaluation.metrics import dice
from texshape.imaging.box import Box
from texshape.imaging.files.layers import merge_layers
from texshape.imaging.grid import Grid
from texshape.imaging.volume import Labels, Segment, Volume
from texshape.review import Review
from texshape.scene.nodes.derived import add_node
from texshape.scene.nodes.markups import add_box, read_box
from texshape.scene.nodes.results import add_result
from texshape.scene.nodes.segmentations import SEGMENTATION, read_layers
from texshape.scene.nodes.volumes import add_volume, read_scan

triples = lambda low, high: st.tuples(*[st.floats(low, high)] * 3)  # noqa: E731
poses = st.builds(rigid, triples(-100, 100), triples(-200, 200))
shared_scene = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@st.composite
def grids(draw):
    """Flipped, permuted, oblique and left-handed, with any spacing and size."""
    signs = draw(st.tuples(*[st.sampled_from([-1, 1])] * 3))
    scale = np.diag([*np.multiply(draw(triples(0.3, 5)), signs), 1])
    order = [*draw(st.permutations(range(3))), 3]
    return Grid(draw(st.tuples(*[st.integers(1, 7)] * 3)), (draw(poses) @ scale)[:, order])


def world_position(node, index):
    """Ask Slicer where a voxel is."""
    to_ras, point = vtk.vtkMatrix4x4(), [0.0] * 3
    node.GetIJKToRASMatrix(to_ras)
    node.TransformPointToWorld(to_ras.MultiplyPoint([*index[::-1], 1])[:3], point)
    return point


@shared_scene
@given(grids(), poses)
def test_a_scan_is_read_in_the_world_and_its_result_lies_on_its_own_voxels(grid, parent):
    slicer.mrmlScene.Clear(0)
    voxels = np.arange(grid.size, dtype=np.uint8).reshape(grid.shape) % 3
    node = add_volume(Volume(voxels, grid))
    put_under(parent, node)
    scan, last = read_scan(node), np.subtract(grid.shape, 1)
    np.testing.assert_allclose(
        scan.volume.grid.to_world(last), world_position(node, last), atol=1e-6
    )

    labels = Labels(voxels, scan.volume.grid, (Segment.plain(1), Segment.plain(2)))
    result = add_result(labels, Review(), scan, "result")

    assert result.GetParentTransformNode() is node.GetParentTransformNode()
    np.testing.assert_array_equal(voxels_of(result), voxels)
    read_back, _ = merge_layers(read_layers(result, labels.grid), labels.grid)
    np.testing.assert_array_equal(read_back.voxels, voxels)


@shared_scene
@given(poses, triples(1, 50), poses, st.floats(0.5, 2))
def test_a_rotated_roi_under_a_transform_holds_the_points_that_slicer_says(own, size, parent, zoom):
    slicer.mrmlScene.Clear(0)
    roi = add_box(Box("roi", np.zeros(3), np.array(size)).moved(own), (1, 1, 1))
    put_under(parent, roi)
    box = read_box(roi)
    points = box.centre + np.random.default_rng(0).normal(0, 0.4, (40, 3)) * box.size @ box.axes.T
    assert list(box.contains(points)) == [roi.IsPointInROIWorld(point) for point in points]
    put_under(parent @ np.diag([zoom, zoom, zoom, 1]), roi)
    np.testing.assert_allclose(read_box(roi).size, box.size * zoom)


def tilted_and_uneven(case):
    """Store a phantom as Slicer's DICOM import does a tilted stack with every other top slice gone.

    Return the volume node, which is a regular stack under a grid transform, and its true labels.
    """
    grid, count = case.volume.grid, case.volume.grid.shape[0]
    slices = np.r_[0 : count // 2, count // 2 : count : 2]
    rows = slices // 3 - count // 6

    def stack(voxels):
        return np.stack([np.roll(voxels[k], -j, 0) for k, j in zip(slices, rows, strict=True)])

    stored = Grid((len(slices), *grid.shape[1:]), grid.affine)
    node = add_volume(Volume(stack(case.volume.voxels), stored))
    true = grid.to_world(np.c_[slices, rows, np.zeros(len(slices))])
    regular = stored.to_world(np.arange(len(slices))[:, None] * [1, 0, 0])
    field = np.broadcast_to((true - regular)[:, None, None], (len(slices), 2, 2, 3))
    put_under(warp(field.copy(), (-500, -500, regular[0, 2]), (1000, 1000, grid.spacing[0])), node)
    return node, stack(case.labels.voxels)


def test_tilted_uneven_slices_are_segmented_in_their_true_shape(interface, abdomens):
    case = abdomens[4]
    node, truth = tilted_and_uneven(case)
    stored = slicer.util.arrayFromVolume(node).copy()
    world = read_scan(node).volume.grid
    np.testing.assert_allclose(world.directions.T @ world.directions, np.eye(3), atol=1e-9)

    result, table = interface.anatomy(node)

    liver = case.labels.segment("liver")
    true_ml = case.labels.mask("liver").sum() * case.labels.grid.voxel_volume / 1000
    assert float(table.GetCellText(0, 1)) == pytest.approx(true_ml, rel=0.12)
    assert result.GetParentTransformNode() is node.GetParentTransformNode()
    assert dice(mask_of(result, "liver"), truth == liver.value) > 0.8
    np.testing.assert_array_equal(slicer.util.arrayFromVolume(node), stored)


def test_labels_under_a_non_linear_transform_are_read_in_the_world(abdomens):
    case = abdomens[4]
    node, truth = tilted_and_uneven(case)
    labels = add_labels(replace(case.labels, voxels=truth, grid=read_scan(node).own_grid), node)
    read, _ = merge_layers(read_layers(labels, case.labels.grid), case.labels.grid)
    assert dice(read.mask("liver"), case.labels.mask("liver")) > 0.95


def test_a_segmentation_of_surfaces_is_read_and_left_as_it_was():
    ball, node = vtk.vtkSphereSource(), add_node(SEGMENTATION, "surfaces")
    ball.SetRadius(10)
    ball.SetThetaResolution(40)
    ball.SetPhiResolution(40)
    ball.Update()
    node.SetSourceRepresentationToClosedSurface()
    node.AddSegmentFromClosedSurfaceRepresentation(ball.GetOutput(), "ball")
    put_under(rigid((0, 0, 0), (25, 0, 0)), node)
    grid = Grid.axial((40, 40, 40), 1, (45, 20, -20))

    labels, _ = merge_layers(read_layers(node, grid), grid)

    assert labels.mask("ball").sum() == pytest.approx(4189, rel=0.05)
    np.testing.assert_allclose(
        grid.to_world(np.argwhere(labels.voxels).mean(0)), (25, 0, 0), atol=0.3
    )
    assert not node.GetSegmentation().ContainsRepresentation("Binary labelmap")


def test_a_very_large_result_keeps_every_voxel_and_gets_lighter_surfaces():
    grid = Grid.axial((36, 480, 480), (2, 0.4, 0.4))
    voxels = np.ones(grid.shape, np.uint8)
    voxels[10:20, 101:301, 101:301] = 2
    scan = read_scan(add_volume(Volume(voxels, grid)))
    labels = Labels(voxels, grid, (Segment.plain(1), Segment.plain(2)))

    result = add_result(labels, Review(), scan, "result")

    np.testing.assert_array_equal(mask_of(result, "2"), voxels == 2)
    surface = result.GetClosedSurfaceInternalRepresentation(segment_id(result, "2"))
    corners = grid.to_world([(9.5, 100.5, 100.5), (19.5, 300.5, 300.5)])
    np.testing.assert_allclose(surface.GetBounds(), np.sort(corners, 0).T.ravel(), atol=0.45)
    assert surface.GetNumberOfPoints() < 2 * 200 * 200
