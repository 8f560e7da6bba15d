import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from Testing.unit.imaging.strategies import ball_mesh, grids, seeds, world
from texshape.errors import InputError
from texshape.imaging.box import Box
from texshape.imaging.distance import distance_to
from texshape.imaging.grid import Grid
from texshape.imaging.orientation import canonical, restored
from texshape.imaging.raster import occupancy
from texshape.imaging.resample import block_mean, resample
from texshape.imaging.separable import blur, regrid
from texshape.imaging.volume import Volume

SLOPE = np.array([0.3, -0.2, 0.5])


def ramp(grid):
    return (world(grid) @ SLOPE).astype(np.float32)


@given(grids())
def test_standard_order_keeps_each_voxel_in_its_place_and_is_undone(grid):
    ordered = canonical(Volume(ramp(grid), grid))
    assert np.allclose(ordered.voxels, ramp(ordered.grid), atol=1e-3)
    assert np.array_equal(restored(ordered, grid).voxels, ramp(grid))


@given(grids(), st.permutations(range(3)), st.tuples(*[st.sampled_from((1, -1))] * 3))
def test_every_storage_order_has_the_same_standard_order(grid, order, steps):
    voxels = ramp(grid).transpose(order)
    other = Volume(voxels, Grid(voxels.shape, grid.affine[:, [*order, 3]]))
    other = other.crop(tuple(slice(None, None, step) for step in steps))
    assert np.array_equal(canonical(other).voxels, canonical(Volume(ramp(grid), grid)).voxels)


@given(grids(6, 12), grids(2, 5))
def test_resampling_follows_world_position(source, target):
    target = Grid(
        target.shape, target.affine + np.outer([*(source.centre - target.centre), 0], [0, 0, 0, 1])
    )
    inside = source.contains(world(target), margin=0.5)
    assert np.allclose(
        resample(ramp(source), source, target)[inside], ramp(target)[inside], atol=1e-2
    )


@given(grids(8, 12), st.sampled_from((0.5, 1, 2)))
def test_regridding_keeps_a_ramp(grid, factor):
    target = grid.scaled(factor)
    inner = (slice(1, -1),) * 3
    assert np.allclose(regrid(ramp(grid), grid, target)[inner], ramp(target)[inner], atol=1e-2)


@given(grids(), st.tuples(*[st.integers(1, 3)] * 3), seeds)
def test_regridding_by_whole_factors_is_the_block_mean(grid, factors, seed):
    grid = Grid(np.array(grid.shape) * factors, grid.affine)
    voxels = np.random.default_rng(seed).random(grid.shape)
    assert np.allclose(
        regrid(voxels, grid, grid.scaled(factors)), block_mean(voxels, factors), atol=1e-4
    )


def test_blur_is_a_gaussian_filter():
    voxels = np.random.default_rng(0).random((20, 24, 28))
    inner = (slice(8, -8),) * 3
    expected = ndimage.gaussian_filter(voxels, (1, 1.5, 2))
    assert np.allclose(blur(voxels, (1, 1.5, 2))[inner], expected[inner], atol=1e-3)


@given(grids(3), seeds)
def test_distances_agree_with_scipy(grid, seed):
    mask = np.random.default_rng(seed).random(grid.shape) < 0.2
    mask[0, 0, 0] = True
    expected = ndimage.distance_transform_edt(~mask, grid.spacing)
    assert np.allclose(distance_to(mask, grid.spacing), expected, atol=1e-3)


@given(grids(20, 24))
def test_a_mesh_fills_its_volume_in_its_place(grid):
    radius = 8 * grid.spacing.min()
    mesh = ball_mesh(radius, grid.centre)
    inside = occupancy(mesh, grid)
    assert inside.sum() * grid.voxel_volume == pytest.approx(mesh.volume(), rel=0.05)
    assert (
        inside[
            np.linalg.norm(world(grid) - grid.centre, axis=-1) > radius + grid.spacing.max()
        ].max()
        < 1e-3
    )


def test_a_mesh_that_leaves_the_grid_is_cut_not_lost():
    grid = Grid.axial((10, 30, 30))
    mesh = ball_mesh(8, grid.to_world([-0.5, 15, 15]))
    assert occupancy(mesh, grid).sum() == pytest.approx(mesh.volume() / 2, rel=0.03)


@given(grids(6), grids())
def test_a_box_covers_the_voxels_whose_centres_it_holds(grid, frame):
    box = Box("box", grid.centre + 0.1, np.array([7.0, 5.0, 9.0]), frame.directions)
    assert np.array_equal(box.mask(grid), box.contains(world(grid)))


def test_a_grid_with_no_spacing_is_refused():
    with pytest.raises(InputError, match="voxel size"):
        Grid.axial((2, 2, 2), (1, 0, 1))
