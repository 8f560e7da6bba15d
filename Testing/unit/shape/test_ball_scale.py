import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from Testing.unit.imaging.strategies import ellipsoid, seeds
from texshape.imaging.grid import Grid
from texshape.recognition.ball_scale import ball_scale
from texshape.recognition.coarse import coarse_scan
from texshape.recognition.principal_axes import AxesRelationship
from texshape.shape.align import pose_matrix, rotation_about, rotation_degrees


def by_the_equations(scene, spacing, sigma, largest):
    """Equations 1-2 and IWOSE, voxel by voxel."""
    places = np.moveaxis(np.indices(scene.shape), 0, -1) * spacing / min(spacing)
    radii = np.zeros(scene.shape)
    for c in np.ndindex(scene.shape):
        lengths, k = np.linalg.norm(places - places[c], axis=-1).round(9), 1
        while k < largest:
            shell = scene[(lengths > k - 1) & (lengths <= k)]
            if not len(shell) or np.exp(-((shell - scene[c]) ** 2) / (2 * sigma**2)).mean() < 0.85:
                break
            k += 1
        radii[c] = k
    return radii


@settings(max_examples=8)
@given(seeds, st.sampled_from([(1, 1, 1), (2.5, 1, 1), (0.7, 0.7, 1.3)]))
def test_ball_scale_equals_a_direct_computation(seed, spacing):
    scene = gaussian_filter(np.random.default_rng(seed).normal(0, 1, (7, 8, 9)), 1.5)
    sigma = 1.5 * scene.std()
    expected = by_the_equations(scene, np.array(spacing), sigma, 5)
    assert len(np.unique(expected)) > 1
    assert np.array_equal(ball_scale(scene, spacing, sigma, 5), expected)


def test_the_published_relationship_carries_a_pose_to_a_new_scan():
    grid = Grid.axial((30, 36, 44), 3)
    tones = (ellipsoid(grid, [55, 40, 25]) > 0).astype(np.float32)
    true = pose_matrix(rotation_about([0.1, 0, 0.2]), 1, grid.centre + np.array([10, -5, 4]))
    moves = [pose_matrix(np.eye(3), 1, [shift, 0, -shift]) for shift in (0, 30, -20)]
    relationship = AxesRelationship.learn(
        [coarse_scan(tones, grid.moved(move), 8) for move in moves], [move @ true for move in moves]
    )
    assert np.abs(relationship.translation_spread).max() < 1e-3
    turn = pose_matrix(rotation_about([0, 0.2, 0]), 1, [5, 50, 0])
    found = relationship.pose(coarse_scan(tones, grid.moved(turn), 8))
    assert rotation_degrees(np.linalg.inv(found) @ turn @ true) < 0.5
    assert found[:3, 3] == pytest.approx((turn @ true)[:3, 3], abs=3)
