"""Segments with standard colours and codes."""

from texshape.imaging.terminology import standard_term
from texshape.imaging.volume import Segment


def standard_segment(value: int, name: str) -> Segment:
    """Build a segment, with the standard colour and terminology if its name has them."""
    term = standard_term(name)
    if term is None:
        return Segment.plain(value, name)
    return Segment(value, name, term.colour, term.terminology)
