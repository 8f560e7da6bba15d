"""IGCASM: graph cuts iterated with the shape model."""
