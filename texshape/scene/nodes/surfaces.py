"""Model nodes."""

from collections.abc import Mapping

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk

from texshape.imaging.grid import Array
from texshape.imaging.mesh import Mesh
from texshape.scene import Node

MODEL = "vtkMRMLModelNode"


def write_mesh(mesh: Mesh, node: Node, point_values: Mapping[str, Array] | None = None) -> Node:
    """Give a model node a smoothly shaded copy of `mesh`."""
    polydata = mesh.to_polydata()
    normals = numpy_to_vtk(mesh.normals().astype(np.float32), deep=True)
    normals.SetName("Normals")
    polydata.GetPointData().SetNormals(normals)
    for name, values in (point_values or {}).items():
        array = numpy_to_vtk(np.ascontiguousarray(values), deep=True)
        array.SetName(name)
        polydata.GetPointData().AddArray(array)
    node.SetAndObservePolyData(polydata)
    node.CreateDefaultDisplayNodes()
    return node
