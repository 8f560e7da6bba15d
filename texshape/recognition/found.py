"""The objects as recognition found them."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from texshape.imaging.grid import Array, Grid
from texshape.imaging.mesh import Mesh
from texshape.recognition.local import Evidence
from texshape.shape.landmarks import place_landmarks
from texshape.shape.model import Assembly, ShapeModel
from texshape.shape.outline import Outline, outline
from texshape.tune import P

# Below a half, because thin parts of an object get few votes.
_LIKELY = 0.35
# An object with less than this share of the volume that should be in view was not found.
_LEAST_SHARE = 0.1
# Pieces with less than this share of the best piece's votes are look-alikes.
_RIVAL_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Found:
    """Each object's coarse outline and RAS shape, or None; and the centroid of them all."""

    outlines: tuple[Outline | None, ...]
    meshes: tuple[Mesh | None, ...]
    centre: Array


def share_in_view(shape: ShapeModel, mesh: Mesh, view: Grid) -> float:
    """Return the share of a placed shape's surface that the scan covers."""
    return float(shape.areas @ view.contains(mesh.points))


def found_objects(evidence: Evidence, assembly: Assembly, pose: Array, view: Grid) -> Found:
    """Give each shape the size, place and rough form of its votes."""
    outlines, meshes = [], []
    for shape, chances in zip(assembly.shapes, evidence.probabilities, strict=True):
        expected = shape.mean.moved(pose)
        least = _LEAST_SHARE * expected.volume() * max(share_in_view(shape, expected, view), 0.2)
        voted = outline(_best_pieces(chances), evidence.grid, view)
        voted = voted if voted and voted.volume > least else None
        outlines.append(voted)
        tolerance = P("loose", 0.55) * evidence.grid.spacing.max()
        meshes.append(place_landmarks(shape, pose, voted, 6, tolerance) if voted else None)
    present = [each for each in outlines if each]
    if not present:
        return Found(tuple(outlines), tuple(meshes), pose[:3, 3])
    centre = np.average([o.centroid for o in present], axis=0, weights=[o.volume for o in present])
    return Found(tuple(outlines), tuple(meshes), centre)


def _best_pieces(chances: Array) -> Array:
    likely = chances > P("thr", _LIKELY)
    numbers, _ = ndimage.label(likely)
    votes = np.bincount(numbers[likely], chances[likely] ** 2, minlength=1)
    return (votes > _RIVAL_SHARE * votes.max())[numbers]
