import numpy as np
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from texshape.imaging.grid import Grid
from texshape.imaging.mesh import level_surface

seeds = st.integers(0, 10**6)


@st.composite
def grids(draw, smallest=1, largest=9):
    """Any size, spacing, obliquity and handedness."""
    random = np.random.default_rng(draw(seeds))
    affine = np.eye(4)
    affine[:3, :3] = Rotation.random(rng=random).as_matrix() * random.uniform(0.5, 3, 3)
    affine[:3, :3] *= random.choice((-1, 1), 3)
    affine[:3, 3] = random.uniform(-200, 200, 3)
    return Grid(draw(st.tuples(*[st.integers(smallest, largest)] * 3)), affine)


def world(grid):
    return grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1))


def ellipsoid(grid, radii, centre=None):
    """A field that is positive inside."""
    centre = grid.centre if centre is None else centre
    return 1 - np.linalg.norm((world(grid) - centre) / radii, axis=-1)


def ball_mesh(radius, centre):
    grid = Grid.axial((41, 41, 41), radius / 16)
    mesh = level_surface(ellipsoid(grid, radius), grid, 0)
    return type(mesh)(mesh.points - grid.centre + centre, mesh.triangles)
