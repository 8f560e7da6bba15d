"""The knee's bones and plates, and which segments of a segmentation are bones."""

from enum import IntEnum

from texshape.errors import InputError
from texshape.imaging.standard import standard_segment
from texshape.imaging.terminology import name_words
from texshape.imaging.volume import Labels, Segment


class Bone(IntEnum):
    """A bone that carries a plate. The values are the usual ones of public knee data sets."""

    FEMUR = 1
    TIBIA = 3
    PATELLA = 5

    @property
    def segment(self) -> Segment:
        """The bone's own segment."""
        return standard_segment(int(self), self.name.lower())

    @property
    def plate(self) -> Segment:
        """The segment of its cartilage."""
        return standard_segment(self + 1, f"{_ADJECTIVES[self]} cartilage")


_ADJECTIVES = {Bone.FEMUR: "femoral", Bone.TIBIA: "tibial", Bone.PATELLA: "patellar"}
_BONE_WORDS = {"bone", "bones", "femur", "tibia", "patella", "fibula"}
# These make "patella tendon" or "femur cartilage" something other than a bone.
_OTHER_WORDS = {
    "cartilage", "cart", "tendon", "ligament", "meniscus", "lesion", "oedema", "edema", "cyst",
    "not", "non",
}  # fmt: skip


def bone_segments(labels: Labels, names: tuple[str, ...]) -> tuple[Segment, ...]:
    """Return the segments called `names` or, with no names, those named or coded as bones."""
    if names:
        return tuple(labels.segment(name) for name in dict.fromkeys(names))
    found = tuple(segment for segment in labels.segments if _words(segment) & _BONE_WORDS)
    if not found:
        known = ", ".join(f"'{segment.name}'" for segment in labels.segments) or "none"
        raise InputError(
            f"No segment is named as a bone (bone, femur, tibia or patella). The segments are: "
            f"{known}. Choose the bone segments by name (--bone-segments)."
        )
    return found


def named_bone(segment: Segment) -> Bone | None:
    """Return the one bone that a segment's name gives, or None if anatomy must tell."""
    words = _words(segment)
    bones = [bone for bone in Bone if words & {bone.name.lower(), _ADJECTIVES[bone]}]
    return bones[0] if len(bones) == 1 else None


def is_fibula(segment: Segment) -> bool:
    """Tell whether a segment is named as the fibula alone."""
    return "fibula" in _words(segment) and not _words(segment) & {"tibia", "femur"}


def _words(segment: Segment) -> set[str]:
    """Return the words of the name or, if they say nothing, of the terminology's type."""
    words = set(name_words(segment.name))
    if not words & (_BONE_WORDS | _OTHER_WORDS):
        words = set(name_words("".join(segment.terminology.split("~")[2:3])))
    return set() if words & _OTHER_WORDS else words
