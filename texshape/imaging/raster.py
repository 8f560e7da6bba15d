"""Closed meshes as voxels."""

import numpy as np

from texshape.imaging.grid import Array, Grid
from texshape.imaging.mesh import Mesh

# Moves the rays off the lattice, so that none runs exactly through an edge of a triangle.
_NUDGE = np.array([0.0, 1.37e-4, 2.91e-4])


def occupancy(mesh: Mesh, grid: Grid) -> Array:
    """Return the share of each voxel inside `mesh`, along rays that cross the thickest slices."""
    order = np.argsort(-grid.spacing.round(3), kind="stable")
    shape = np.array(grid.shape)[order]
    corners = (grid.to_index(mesh.points)[:, order] + _NUDGE)[mesh.triangles]
    depth, column, facing = _crossings(corners, shape)
    handedness = np.sign(np.linalg.det(grid.affine[:3, :3][:, order]))
    depth = (depth + 0.5).clip(0, shape[0])
    layer = depth.astype(int)
    past, plane = depth - layer, shape[1] * shape[2]
    steps = np.zeros((shape[0] + 2) * plane, dtype=np.float32)
    entering = -handedness * facing
    np.add.at(steps, layer * plane + column, (entering * (1 - past)).astype(np.float32))
    np.add.at(steps, (layer + 1) * plane + column, (entering * past).astype(np.float32))
    inside = steps.reshape(-1, shape[1], shape[2])[: shape[0]]
    for index in range(1, len(inside)):
        inside[index] += inside[index - 1]
    return np.ascontiguousarray(inside.clip(0, 1).transpose(np.argsort(order)))


def _crossings(corners: Array, shape: Array) -> tuple[Array, Array, Array]:
    """Find where rays along axis 0 meet triangles: depth, flat column and the side met."""
    a, b, c = corners.transpose(1, 0, 2)
    low = np.ceil(np.minimum(np.minimum(a, b), c)[:, 1:]).clip(0, shape[1:]).astype(int)
    high = (np.floor(np.maximum(np.maximum(a, b), c)[:, 1:]) + 1).clip(0, shape[1:]).astype(int)
    rows, columns = (high - low).T
    counts = rows * columns
    owner = np.repeat(np.arange(len(counts)), counts)
    rank = np.arange(len(owner)) - np.repeat(np.cumsum(counts) - counts, counts)
    y, x = np.divmod(rank, columns[owner])
    y, x = y + low[owner, 0], x + low[owner, 1]
    (az, ay, ax), (uz, uy, ux), (vz, vy, vx) = (part[owner].T for part in (a, b - a, c - a))
    area = uy * vx - ux * vy
    with np.errstate(divide="ignore", invalid="ignore"):
        s = ((y - ay) * vx - (x - ax) * vy) / area
        t = (uy * (x - ax) - ux * (y - ay)) / area
        hit = (s >= 0) & (t >= 0) & (s + t <= 1)
        return (az + s * uz + t * vz)[hit], (y * shape[2] + x)[hit], np.sign(area[hit])
