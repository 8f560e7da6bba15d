"""MRML nodes to and from library values. Reading never changes a node."""
