"""Graph cuts and a small perceptron, on plain arrays."""
