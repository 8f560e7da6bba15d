"""The computing part of each job. It runs in the child process, which has no Slicer or Qt."""
