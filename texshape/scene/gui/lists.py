"""Tables, lists and combo boxes, updated in place so that a signal's own item is never deleted."""

import html
import textwrap
from collections.abc import Collection, Sequence

import qt

from texshape.scene import Node, Widget

# Longer lists scroll, so that the buttons below them stay in sight.
_MOST_ROWS = 9
# What fits in a panel of the usual width; more columns need room for a scroll bar.
_COLUMNS_IN_SIGHT = 4
_TITLE_WIDTH = 10


def show_table(view: Widget, table: Node | None) -> None:
    """Show a table node, or hide the view if there is none."""
    view.visible = table is not None
    if table is not None:
        columns, rows = range(table.GetNumberOfColumns()), range(table.GetNumberOfRows())
        cells = [[table.GetCellText(row, column) for column in columns] for row in rows]
        show_rows(view, [table.GetColumnName(column) for column in columns], cells)


def show_rows(view: Widget, titles: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Show text in a table. Titles are broken into short lines, since a panel is narrow."""
    view.setColumnCount(len(titles))
    view.setRowCount(len(rows))
    view.setHorizontalHeaderLabels([textwrap.fill(title, _TITLE_WIDTH) for title in titles])
    for row, cells in enumerate(rows):
        for column, text in enumerate(cells):
            set_cell(view, row, column, text)
    for column in range(len(titles) - 1):
        view.resizeColumnToContents(column)
    fit_rows(view)


def set_cell(view: Widget, row: int, column: int, text: str, *, editable: bool = False) -> None:
    """Put text in a table's cell, and in its tooltip in case the column is too narrow."""
    if view.item(row, column) is None:
        item = qt.QTableWidgetItem()
        if not editable:
            item.setFlags(item.flags() & ~qt.Qt.ItemIsEditable)
        view.setItem(row, column, item)
    view.item(row, column).setText(text)
    view.item(row, column).setToolTip(f"<p>{html.escape(text)}</p>" if text else "")


def fit_rows(view: Widget) -> None:
    """Make a table as high as its rows."""
    rows = min(max(view.rowCount, 2), _MOST_ROWS) * view.verticalHeader().defaultSectionSize
    header = view.horizontalHeader().sizeHint.height()
    wide = view.columnCount > _COLUMNS_IN_SIGHT
    scroll_bar = view.horizontalScrollBar().sizeHint.height() if wide else 0
    view.setFixedHeight(header + rows + scroll_bar + 2 * view.frameWidth)


def show_choices(view: Widget, names: Sequence[str], ticked: Collection[int]) -> None:
    """Show a list with check boxes, as high as its rows."""
    if view.count != len(names):
        view.clear()
        view.addItems(list(names))
    for row, name in enumerate(names):
        view.item(row).setText(name)
        view.item(row).setCheckState(qt.Qt.Checked if row in ticked else qt.Qt.Unchecked)
    row_height = view.sizeHintForRow(0) if names else 20
    view.setFixedHeight(min(max(len(names), 1), _MOST_ROWS) * row_height + 2 * view.frameWidth)


def ticked_rows(view: Widget) -> list[int]:
    """List the rows of `show_choices` that are ticked."""
    return [row for row in range(view.count) if view.item(row).checkState() == qt.Qt.Checked]


def show_options(combo: Widget, names: Sequence[str]) -> None:
    """Give a combo box these items, keeping the user's choice while they stay the same."""
    if [combo.itemText(n) for n in range(combo.count)] != list(names):
        combo.clear()
        combo.addItems(list(names))
