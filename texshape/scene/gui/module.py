"""The widget of a module: its panels, kept in step with the scene, and its one worker."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget

from texshape.scene import Node, Widget
from texshape.scene.gui.state import State

if TYPE_CHECKING:
    from texshape.scene.gui.panel import Panel

# Below the priorities of Slicer's own widgets, so that selectors know the scene's new content.
_LAST = -100.0


class ModuleWidget(ScriptedLoadableModuleWidget):
    """A module's `setup` calls `attach`, builds its panels, and then calls `refresh`."""

    def attach(self, logic: Any, preload: Sequence[str]) -> None:
        """Start to follow the scene. The worker imports the modules named in `preload`."""
        from texshape.scene.gui.worker import Worker

        self.logic = logic
        self.state = State(logic.getParameterNode)
        self.worker = Worker(preload)
        self.panels: list[Panel] = []
        self._refreshing = False
        self._removing = 0  # Removing one node may remove others meanwhile.
        self._parameters: Node | None = None
        self._later = qt.QTimer()
        self._later.setSingleShot(True)
        self._later.connect("timeout()", self.refresh)
        self._observer = slicer.util.VTKObservationMixin()
        self._observe_scene(slicer.mrmlScene)

    @property
    def listening(self) -> bool:
        """Whether a change in a widget is the user's.

        A selector also changes by itself: it jumps to a neighbour when its node is removed.
        """
        return not (self._refreshing or self._removing or slicer.mrmlScene.IsBatchProcessing())

    def load_form(self, name: str) -> Widget:
        """Load a form from the module's resources."""
        form = slicer.util.loadUI(self.resourcePath(f"UI/{name}.ui"))
        self._refreshing = True
        form.setMRMLScene(slicer.mrmlScene)
        self._refreshing = False
        return form

    def refresh(self, *_event: object) -> None:
        """Show the state in every panel."""
        if not self.listening:
            return
        self._refreshing = True
        try:
            self._observe_parameters()
            for panel in self.panels:
                panel.refresh()
        finally:
            self._refreshing = False

    def enter(self) -> None:
        """Catch up with what other modules did, and get the worker ready."""
        self.worker.warm_up()
        self.refresh()

    def cleanup(self) -> None:
        """Stop the worker before the module is reloaded or the application ends."""
        self._later.stop()
        self._observer.removeObservers()
        self.worker.stop()

    def _observe_scene(self, scene: Node) -> None:
        observe = self._observer.addObserver
        observe(scene, scene.StartCloseEvent, self._on_close)
        observe(scene, scene.NodeAboutToBeRemovedEvent, self._on_removing)
        observe(scene, scene.NodeRemovedEvent, self._on_removed, priority=_LAST)
        observe(scene, scene.NodeAddedEvent, self._refresh_later)
        observe(scene, scene.EndBatchProcessEvent, self.refresh, priority=_LAST)
        interaction = scene.GetNodeByID("vtkMRMLInteractionNodeSingleton")
        observe(interaction, interaction.InteractionModeChangedEvent, self._refresh_later)

    def _observe_parameters(self) -> None:
        node = self.state.parameter_node()
        if node is not self._parameters:
            if self._parameters is not None:
                self._observer.removeObserver(self._parameters, "ModifiedEvent", self.refresh)
            self._observer.addObserver(node, "ModifiedEvent", self.refresh)
            self._parameters = node

    def _refresh_later(self, *_event: object) -> None:
        self._later.start(0)

    def _on_close(self, *_event: object) -> None:
        for panel in self.panels:
            panel.cancel(_("Stopped, because the scene was closed."))
            panel.forget()
        self.worker.forget()

    def _on_removing(self, *_event: object) -> None:
        self._removing += 1

    def _on_removed(self, *_event: object) -> None:
        self._removing -= 1
        self._refresh_later()
