"""Volume, covered area and thickness of each plate and of its medial and lateral parts."""

import numpy as np

from texshape.cartilage.identify import RIGHT
from texshape.cartilage.settings import Side
from texshape.cartilage.table import Measurement
from texshape.cartilage.thickness import ThicknessMap
from texshape.imaging.grid import Array, Grid


def plate_measurements(
    plate: Array, grid: Grid, thickness: ThicknessMap, middle: float, side: Side | None
) -> list[Measurement]:
    """Measure a plate's mask and, given the `side`, its parts either side of R = `middle`."""
    voxels = grid.to_world(np.stack(np.unravel_index(np.flatnonzero(plate), plate.shape), axis=1))
    points = thickness.mesh.points
    rows = [_row("whole", len(voxels) * grid.voxel_volume, thickness, np.ones(len(points)))]
    if side is None:
        return rows
    # The lateral side of a right knee is the patient's right.
    outwards = 1 if side == Side.RIGHT else -1
    # A voxel that the plane cuts is shared, so the parts do not jump by a slice.
    width = np.abs(grid.affine[RIGHT, :3]).max()
    for part, sign in (("medial", -outwards), ("lateral", outwards)):
        voxel_share, point_share = (
            np.clip(0.5 + sign * (places[:, RIGHT] - middle) / width, 0, 1)
            for places in (voxels, points)
        )
        rows.append(_row(part, voxel_share.sum() * grid.voxel_volume, thickness, point_share))
    return rows


def _row(part: str, volume: float, thickness: ThicknessMap, share: Array) -> Measurement:
    areas = thickness.area_mm2 * share
    weights, values = areas * ~thickness.cut, thickness.thickness_mm
    mean = spread = highest = 0.0
    if weights.any():
        mean = float(np.average(values, weights=weights))
        spread = float(np.sqrt(np.average((values - mean) ** 2, weights=weights)))
        highest = float(values[weights > 0].max())
    sizes = (round(float(size), 1) for size in (volume, areas.sum()))
    lengths = (round(length, 3) for length in (mean, spread, highest))
    return Measurement(thickness.segment.name, part, *sizes, *lengths)
