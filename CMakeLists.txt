cmake_minimum_required(VERSION 3.28.0...3.28.0 FATAL_ERROR)

project(TextureShapeSegmentation)

# The three addresses stay empty until the project has a public home. The icon is
# Resources/TextureShapeSegmentation.png, and the screenshots are in docs/images.
set(EXTENSION_HOMEPAGE "")
set(EXTENSION_ICONURL "")
set(EXTENSION_SCREENSHOTURLS "")
set(EXTENSION_CATEGORY "Segmentation")
set(EXTENSION_CONTRIBUTORS "The TextureShapeSegmentation developers")
set(EXTENSION_DESCRIPTION "Segment CT and MR scans from a few boxes or a dozen labelled cases of your own, with no GPU, and measure knee cartilage. Graph cuts use the PyMaxflow package (GPL), which is installed only with your consent.")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE ${CMAKE_CURRENT_SOURCE_DIR}/LICENSE.txt)
set(EXTENSION_README_FILE ${CMAKE_CURRENT_SOURCE_DIR}/README.md)

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(texshape)
add_subdirectory(Resources)
add_subdirectory(VolTextureSeg)
add_subdirectory(ModelRecognition)
## NEXT_MODULE

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
