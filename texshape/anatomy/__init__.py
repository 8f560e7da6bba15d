"""The trained anatomy model, and the two jobs on it: train and segment."""
