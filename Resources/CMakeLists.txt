# The batch script keeps its folder: directly beside the modules, Slicer would load it as one.
slicerMacroBuildScriptedModule(
  NAME TextureShapeSegmentationBatch
  SCRIPTS Scripts/SlicerBatch.py
  WITH_SUBDIR
  )
