"""Reasons to distrust a cartilage result."""

import numpy as np

from texshape.cartilage.joint import Joint
from texshape.cartilage.settings import Side
from texshape.cartilage.thickness import ThicknessMap
from texshape.imaging.grid import Array
from texshape.review import Review


def review_cartilage(
    joint: Joint, plates: Array, maps: list[ThicknessMap], side: Side | None
) -> Review:
    """Check the scan, the bones and each plate."""
    empty = [f"No {m.segment.name} was found." for m in maps if not np.any(m.area_mm2)]
    return joint.bones.review + Review(tuple(empty))
