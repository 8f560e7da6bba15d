"""What segmentation returns."""

from dataclasses import dataclass

import numpy as np

from texshape.anatomy.confidence import TRUSTED, Findings, judge_absence, judge_object, traits
from texshape.anatomy.model import AnatomyModel
from texshape.anatomy.recognise import Recognition
from texshape.delineation.energy import expected_dice
from texshape.delineation.igcasm import Round
from texshape.imaging.grid import Array, transform_points
from texshape.imaging.mesh import Mesh
from texshape.imaging.raster import occupancy
from texshape.imaging.separable import regrid
from texshape.imaging.volume import Labels, Segment
from texshape.recognition.found import share_in_view
from texshape.review import Review
from texshape.shape.outline import reaches_edge


@dataclass(frozen=True, eq=False)
class ObjectResult:
    """One object. `mesh` is its fitted landmarks in RAS; `coefficients` are in standard deviations.

    An object that was not found has no volume and no confidence, and the posed mean as its mesh.
    """

    segment: Segment
    volume_ml: float
    confidence: float
    review: Review
    mesh: Mesh
    coefficients: Array


@dataclass(frozen=True, eq=False)
class AnatomyResult:
    """Labels on the scan's own grid. `pose` and `centre` are those that delineation began from."""

    labels: Labels
    pose: Array
    centre: Array
    review: Review
    objects: tuple[ObjectResult, ...]


def object_result(
    model: AnatomyModel,
    recognition: Recognition,
    pose: Array,
    state: Round,
    index: int,
    voxel_count: int,
) -> ObjectResult:
    """Measure and judge one object of the last round."""
    segment, shape, mesh = model.segments[index], model.assembly.shapes[index], state.meshes[index]
    if mesh is None or voxel_count == 0:
        mesh = shape.mean.moved(pose)
        confidence = 0.0
        review = judge_absence(
            segment.name, share_in_view(shape, mesh, recognition.scan.volume.grid)
        )
    else:
        confidence, review = judge_object(
            segment.name, _findings(model, recognition, pose, state, index, mesh)
        )
    if recognition.review.needs_review:
        confidence *= TRUSTED  # No object of a scan that is itself in doubt is trusted.
    coefficients = shape.coefficients(transform_points(np.linalg.inv(pose), mesh.points))
    volume_ml = voxel_count * recognition.grid.voxel_volume / 1000
    return ObjectResult(segment, volume_ml, confidence, review, mesh, coefficients)


def _findings(
    model: AnatomyModel, recognition: Recognition, pose: Array, state: Round, index: int, mesh: Mesh
) -> Findings:
    odds = state.odds[index]
    assert odds is not None
    grid, mask = state.scan.grid.crop(odds.window), state.labels[odds.window] == index + 1
    measured = traits(state.scan.tones[odds.window][mask], mesh, pose, model.assembly, index)
    support = 1.0
    if recognition.found.outlines:
        voted = recognition.found.outlines[index]
        shared = (
            regrid(voted.mask, voted.grid, grid)[mask].sum() * grid.voxel_volume if voted else 0
        )
        support = 2 * shared / (mask.sum() * grid.voxel_volume + (voted.volume if voted else 0))
    return Findings(
        (measured - model.norms.means[index]) / model.norms.spreads[index],
        support,
        _overlap(mask, occupancy(mesh, grid)),
        expected_dice(odds.values),
        reaches_edge(mask, grid, recognition.scan.volume.grid),
    )


def _overlap(mask: Array, shares: Array) -> float:
    return float(2 * shares[mask].sum() / (np.count_nonzero(mask) + shares.sum()))
