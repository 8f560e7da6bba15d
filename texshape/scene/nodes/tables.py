"""Table and plot nodes."""

from collections.abc import Iterable, Sequence

import slicer
import vtk

from texshape.imaging.files.tables import as_text
from texshape.scene import Node
from texshape.scene.nodes.derived import derive

_PLOT_COLOUR = (0.18, 0.45, 0.75)


def derive_table(
    role: str, source: Node | None, titles: Sequence[str], rows: Iterable[Sequence[str | float]]
) -> Node:
    """Fill the table that is the `role` of `source`. Text stays text when Slicer saves it."""
    node = derive("vtkMRMLTableNode", role, source, _name(role, source))
    rows = list(rows)
    with slicer.util.NodeModify(node):
        node.RemoveAllColumns()
        for index, title in enumerate(titles):
            cells = [row[index] for row in rows]
            textual = any(isinstance(cell, str) for cell in cells)
            column = vtk.vtkStringArray() if textual else vtk.vtkDoubleArray()
            column.SetName(_one_line(title))
            for cell in cells:
                column.InsertNextValue(_one_line(str(cell)) if textual else float(cell))
            node.AddColumn(column)
    return node


def derive_chart(role: str, source: Node | None, table: Node, y_column: int, *, bars: bool) -> Node:
    """Plot a column of a table against its first: bars for names, or else a line."""
    name = _name(role, source)
    series = derive("vtkMRMLPlotSeriesNode", f"{role} series", source, f"{name} series")
    series.SetAndObserveTableNodeID(table.GetID())
    series.SetYColumnName(table.GetColumnName(y_column))
    series.SetColor(*_PLOT_COLOUR)
    if bars:
        series.SetPlotType(series.PlotTypeBar)
        series.SetLabelColumnName(table.GetColumnName(0))
    else:
        series.SetPlotType(series.PlotTypeScatter)
        series.SetXColumnName(table.GetColumnName(0))
    chart = derive("vtkMRMLPlotChartNode", f"{role} chart", source, f"{name} chart")
    chart.SetAndObservePlotSeriesNodeID(series.GetID())
    chart.SetTitle(role[0].upper() + role[1:])
    # Slicer numbers the bars, and shows their names as tooltips only.
    chart.SetXAxisTitle(table.GetColumnName(0) + " (point at a bar for its name)" * bars)
    chart.SetYAxisTitle(table.GetColumnName(y_column))
    chart.SetLegendVisibility(False)
    return chart


def _name(role: str, source: Node | None) -> str:
    return role if source is None else f"{source.GetName()} {role}"


def _one_line(text: str) -> str:
    """Slicer's table files have no way to hold a tab or a line break in a cell."""
    return as_text(" ".join(text.split()))
