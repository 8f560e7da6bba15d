"""Surfaces out, in LPS and marked so, as Slicer saves its models."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from texshape.imaging.atomic import atomic_path
from texshape.imaging.files import names
from texshape.imaging.grid import LPS_RAS, Array
from texshape.imaging.mesh import Mesh

_SPACE = "SPACE=LPS"


def write_mesh(
    mesh: Mesh, path: Path | str, point_values: Mapping[str, Array] | None = None
) -> None:
    """Write .vtp or .vtk, which keep `point_values`, or .ply or .stl."""
    from vtkmodules.util.numpy_support import numpy_to_vtk

    path = Path(path)
    ending = names.check_ending(path, names.MESHES)
    polydata = mesh.moved(LPS_RAS).to_polydata()
    for name, values in (point_values or {}).items():
        array = numpy_to_vtk(np.ascontiguousarray(values, dtype=np.float32), deep=True)
        array.SetName(name)
        polydata.GetPointData().AddArray(array)
        if polydata.GetPointData().GetScalars() is None:
            polydata.GetPointData().SetActiveScalars(name)
    writer = _writer(ending, polydata)
    writer.SetInputData(polydata)
    with atomic_path(path) as partial:
        partial.touch()  # The system says why a file cannot be made; VTK does not.
        writer.SetFileName(str(partial))
        if not writer.Write() or writer.GetErrorCode():
            raise OSError("the surface could not be saved")


def _writer(ending: str, polydata: Any) -> Any:
    """Return the format's writer, set to name the space where Slicer looks for it."""
    if ending == ".vtp":
        from vtkmodules.vtkCommonCore import vtkStringArray
        from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

        space = vtkStringArray()
        space.SetName("SPACE")
        space.InsertNextValue("LPS")
        polydata.GetFieldData().AddArray(space)
        return vtkXMLPolyDataWriter()
    if ending == ".ply":
        from vtkmodules.vtkIOPLY import vtkPLYWriter

        writer = vtkPLYWriter()
        writer.AddComment(_SPACE)
    else:
        from vtkmodules.vtkIOGeometry import vtkSTLWriter
        from vtkmodules.vtkIOLegacy import vtkPolyDataWriter

        writer = vtkSTLWriter() if ending == ".stl" else vtkPolyDataWriter()
        writer.SetHeader(_SPACE)
    writer.SetFileTypeToBinary()
    return writer
