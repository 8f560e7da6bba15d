"""The roles under which this module ties its nodes to their sources."""

TEXTURE = "texture"
CLASS_PAIRS = "class pairs"
CARTILAGE = "cartilage"
MEASUREMENTS = "measurements"
THICKNESS = "thickness"
JOINT = "joint"
PREVIEW = "cartilage preview"
