"""Seven-parameter poses (translation, rotation, one scale), as 4 x 4 matrices."""

from collections.abc import Sequence

import numpy as np

from texshape.imaging.grid import Array


def pose_matrix(rotation: Array, scale: float, translation: Array) -> Array:
    """Build the pose that scales, rotates and then translates."""
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = scale * rotation, translation
    return pose


def pose_scale(pose: Array) -> float:
    """Return how much a pose enlarges lengths."""
    return float(np.cbrt(abs(np.linalg.det(pose[:3, :3]))))


def nearest_rotation(matrix: Array) -> Array:
    """Return the proper rotation nearest to the matrix's upper left 3 x 3."""
    left, _, right = np.linalg.svd(matrix[:3, :3])
    return left @ np.diag([1, 1, np.sign(np.linalg.det(left @ right))]) @ right


def rotation_degrees(matrix: Array) -> float:
    """Return the angle of the matrix's rotation: its geodesic distance from none."""
    cosine = (np.trace(nearest_rotation(matrix)) - 1) / 2
    return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))


def rotation_about(vector: Array) -> Array:
    """Return the rotation about `vector` by its length in radians."""
    from scipy.spatial.transform import Rotation

    return Rotation.from_rotvec(vector).as_matrix()


def mean_rotation(rotations: Sequence[Array]) -> Array:
    """Return the rotation with the least sum of squared geodesic distances to `rotations`."""
    from scipy.spatial.transform import Rotation

    given = Rotation.from_matrix(np.array(rotations))
    mean = given.mean()
    for _ in range(50):
        mean = mean * Rotation.from_rotvec((mean.inv() * given).as_rotvec().mean(axis=0))
    return mean.as_matrix()


def fit_pose(source: Array, target: Array, weights: Array) -> Array:
    """Return the pose that best takes `source` points to `target` points, in closed form.

    The scale is the ratio of their spreads, so the fit is the same in both directions.
    """
    weights = weights / weights.sum()
    source_centre, target_centre = weights @ source, weights @ target
    source, target = source - source_centre, target - target_centre
    rotation = nearest_rotation(target.T @ (weights[:, None] * source))
    spreads = [(weights @ points**2).sum() + 1e-9 for points in (target, source)]
    scale = np.sqrt(spreads[0] / spreads[1])
    return pose_matrix(rotation, scale, target_centre - scale * rotation @ source_centre)
