"""Cross-validation."""

from __future__ import annotations

from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, Any

from slicer.i18n import tr as _

from ModelRecognitionLib import roles
from texshape.scene import Widget
from texshape.scene.gui.lists import show_table
from texshape.scene.gui.panel import Panel
from texshape.scene.gui.status import show_note
from texshape.scene.gui.views import centre_3d_views, show_chart, show_scan
from texshape.scene.nodes.derived import tied_node
from texshape.scene.nodes.segmentations import SEGMENTATION

if TYPE_CHECKING:
    from ModelRecognitionLib.panels.build import BuildPanel


class ValidationPanel(Panel):
    """The scores as a table and a plot, and the worst case."""

    def __init__(self, build: BuildPanel, layout: Widget) -> None:
        super().__init__(build.module, "ModelRecognitionValidation", layout)
        self._build = build
        self._validation: Any = None
        self._asked: tuple[Any, ...] = ()
        self.bind_values(self.ui.folds)
        self.on_click(self.ui.validateButton, self._validate)
        self.on_click(self.ui.plotButton, lambda: show_chart(self._validation.chart))
        self.on_click(self.ui.worstButton, self._show_worst)

    def forget(self) -> None:
        """Drop the last scores, with the scans that they hold on to."""
        self._asked, self._validation = (), None

    def update(self) -> None:
        """Show the last scores."""
        ui = self.ui
        show_table(ui.scoreTable, tied_node(roles.SCORES, None))
        show_note(ui.summaryNote, self._summary() if self._validation else "")
        self.offer(ui.validateButton, self._build.missing())
        for button in (ui.plotButton, ui.worstButton):
            self.offer(button, "" if self._validation else _("Cross-validate first."))

    def _summary(self) -> str:
        if self._asked != self._question():
            return _("These scores are for other cases or settings. Cross-validate again.")
        scores = self._validation.scores
        return _("Mean Dice {mean:.2f}. The worst case is {name}, with {worst:.2f}.").format(
            mean=fmean(row.mean_dice for row in scores.rows),
            name=scores.worst.name,
            worst=scores.worst.mean_dice,
        )

    def _question(self) -> tuple[Any, ...]:
        build, spin_box = self._build, self.ui.folds
        folds = None if spin_box.value == spin_box.minimum else spin_box.value
        return build.cases.cases, folds, build.settings()

    def _validate(self) -> None:
        asked = self._question()
        self.run(self.logic.trainingJobs.cross_validate(*asked), partial(self._keep, asked))

    def _keep(self, asked: tuple[Any, ...], validation: Any) -> None:
        self._asked, self._validation = asked, validation

    def _show_worst(self) -> None:
        validation = self._validation
        self.logic.showWorstCase(validation).segmentation.SetDisplayVisibility(True)
        reference = validation.reference
        if reference.GetScene() is not None and reference.IsA(SEGMENTATION):
            reference.CreateDefaultDisplayNodes()
            display = reference.GetDisplayNode()
            display.SetVisibility(True)
            display.SetVisibility2DFill(False)
            display.SetVisibility3D(False)
        validation.shown.GetDisplayNode().SetVisibility2DOutline(False)
        show_scan(validation.volume)
        centre_3d_views()
