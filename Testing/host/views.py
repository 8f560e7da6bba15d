"""Pictures of the scene, drawn with OSMesa by Slicer's own displayable managers."""

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from Testing.host.mrml import core

_SLICE_MANAGERS = (
    "vtkMRMLSegmentationsDisplayableManager2D",
    "vtkMRMLModelSliceDisplayableManager",
    "vtkMRMLMarkupsDisplayableManager",
    "vtkMRMLLinearTransformsDisplayableManager",
)
_3D_MANAGERS = (
    "vtkMRMLModelDisplayableManager",
    "vtkMRMLSegmentationsDisplayableManager3D",
    "vtkMRMLColorLegendDisplayableManager",
)


class _View:
    def __init__(self, factory, managers, node, size):
        factory.SetMRMLApplicationLogic(core().logic)
        for name in managers:
            if not factory.IsDisplayableManagerRegistered(name):
                factory.RegisterDisplayableManager(name)
        self.renderer, self._window = vtk.vtkRenderer(), vtk.vtkOSOpenGLRenderWindow()
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)
        self._window.SetSize(size, size)
        self._window.AddRenderer(self.renderer)
        self._interactor = vtk.vtkGenericRenderWindowInteractor()
        self._interactor.SetRenderWindow(self._window)
        self._managers = factory.InstantiateDisplayableManagers(self.renderer)
        self._managers.SetMRMLDisplayableNode(node)

    def pixels(self):
        """Return the picture as rows of RGB bytes, from the top."""
        self._window.Render()
        grab = vtk.vtkWindowToImageFilter()
        grab.SetInput(self._window)
        grab.ReadFrontBufferOff()
        grab.Update()
        flat = vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars())
        return np.ascontiguousarray(flat.reshape(*self._window.GetSize(), 3)[::-1])


class SliceView(_View):
    def __init__(self, name, size):
        self._size = size
        self._logic = core().logic.GetSliceLogicByLayoutName(name)
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        super().__init__(factory, _SLICE_MANAGERS, self._logic.GetSliceNode(), size)
        self.renderer.GetActiveCamera().ParallelProjectionOn()
        self._image, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
        self._image.SetColorWindow(255)
        self._image.SetColorLevel(127.5)
        actor.SetMapper(self._image)
        actor.GetProperty().SetDisplayLocationToBackground()
        self.renderer.AddViewProp(actor)

    def picture(self, orientation, through):
        """Draw the slice through a RAS point."""
        self._logic.GetSliceNode().SetOrientation(orientation)
        self._logic.ResizeSliceNode(self._size, self._size)
        self._logic.FitSliceToAll()
        self._logic.GetSliceNode().JumpSliceByOffsetting(*through)
        self._image.SetInputConnection(self._logic.GetImageDataConnection())
        return self.pixels()


class ThreeDView(_View):
    def __init__(self, size):
        node = slicer.vtkMRMLViewNode()
        node.SetSingletonTag("1")
        factory = slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance()
        super().__init__(factory, _3D_MANAGERS, slicer.mrmlScene.AddNode(node), size)
        self.renderer.GradientBackgroundOn()
        self.renderer.SetBackground(node.GetBackgroundColor())
        self.renderer.SetBackground2(node.GetBackgroundColor2())

    def picture(self, direction, zoom=1.0):
        """Draw the scene as seen from a RAS direction."""
        camera = self.renderer.GetActiveCamera()
        camera.SetFocalPoint(0, 0, 0)
        camera.SetPosition(*direction)
        camera.SetViewUp(0, 0, 1)
        camera.SetViewAngle(30)
        self.renderer.ResetCamera()
        camera.Zoom(zoom)
        return self.pixels()
