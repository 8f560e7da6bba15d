"""Triangle surfaces in RAS millimetres. VTK is imported on use: most jobs never need it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from texshape.imaging.grid import Array, Grid, transform_points


@dataclass(frozen=True, eq=False)
class Mesh:
    """Points, and triangles whose corners run anticlockwise seen from outside."""

    points: Array
    triangles: Array

    def moved(self, matrix: Array) -> Mesh:
        """Return the mesh under a 4 x 4 transform, still facing outwards."""
        mirrored = np.linalg.det(matrix[:3, :3]) < 0
        triangles = self.triangles[:, ::-1] if mirrored else self.triangles
        return Mesh(transform_points(matrix, self.points), triangles)

    def area_vectors(self) -> Array:
        """Return each triangle's outward normal, as long as its area."""
        first, second, third = self.points[self.triangles.T]
        return np.cross(second - first, third - first) / 2

    def point_areas(self) -> Array:
        """Share each triangle's area among its corners."""
        return self._to_points(np.linalg.norm(self.area_vectors(), axis=1)) / 3

    def normals(self) -> Array:
        """Return the outward unit normal at each point."""
        sums = np.stack([self._to_points(part) for part in self.area_vectors().T], axis=1)
        return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)

    def volume(self) -> float:
        """Return the cubic millimetres that a closed mesh holds."""
        return float((self.points[self.triangles[:, 0]] * self.area_vectors()).sum() / 3)

    def centroid(self) -> Array:
        """Return the centre of the solid that a closed mesh holds."""
        corners = self.points[self.triangles]
        cones = (corners[:, 0] * self.area_vectors()).sum(axis=1)
        return cones @ corners.sum(axis=1) / (4 * cones.sum())

    def to_polydata(self) -> Any:
        """Return a `vtkPolyData` copy."""
        from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
        from vtkmodules.vtkCommonCore import vtkPoints
        from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData

        points, cells, polydata = vtkPoints(), vtkCellArray(), vtkPolyData()
        points.SetData(numpy_to_vtk(np.ascontiguousarray(self.points), deep=True))
        cells.SetData(
            3, numpy_to_vtkIdTypeArray(self.triangles.astype(np.int64).ravel(), deep=True)
        )
        polydata.SetPoints(points)
        polydata.SetPolys(cells)
        return polydata

    @classmethod
    def from_polydata(cls, polydata: Any) -> Mesh:
        """Copy a `vtkPolyData` of triangles."""
        from vtkmodules.util.numpy_support import vtk_to_numpy

        if polydata.GetNumberOfPolys() == 0:
            return cls(np.zeros((0, 3)), np.zeros((0, 3), dtype=np.int32))
        corners = vtk_to_numpy(polydata.GetPolys().GetConnectivityArray())
        points = vtk_to_numpy(polydata.GetPoints().GetData())
        return cls(points.astype(float), corners.reshape(-1, 3).astype(np.int32))

    def _to_points(self, per_triangle: Array) -> Array:
        return np.bincount(self.triangles.ravel(), np.repeat(per_triangle, 3), len(self.points))


def level_surface(field: Array, grid: Grid, level: float) -> Mesh:
    """Return the surface round the voxels above `level`. It is open where it meets the edge."""
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.vtkCommonDataModel import vtkImageData
    from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

    image = vtkImageData()
    image.SetDimensions(*grid.shape[::-1])
    values = np.ascontiguousarray(field, dtype=np.float32).ravel()
    image.GetPointData().SetScalars(numpy_to_vtk(values))
    contour = vtkFlyingEdges3D()
    contour.SetInputData(image)
    contour.SetValue(0, level)
    contour.ComputeNormalsOff()
    contour.ComputeScalarsOff()
    contour.Update()
    return Mesh.from_polydata(contour.GetOutput()).moved(grid.ijk_to_ras)
