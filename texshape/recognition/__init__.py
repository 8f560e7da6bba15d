"""HSMOR: the pose of an assembly in one shot (Bagci, Chen and Udupa, 2012)."""
