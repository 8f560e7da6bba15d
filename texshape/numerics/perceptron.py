"""A small multilayer perceptron, trained in seconds with numpy alone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from texshape.errors import InputError
from texshape.imaging.grid import Array
from texshape.progress import Progress

LossGradient = Callable[[Array, Array], Array]
"""Maps a batch's outputs and targets to the derivative of its loss by each output."""

# Rows are evaluated this many at a time, which keeps every layer in the cache.
BLOCK_ROWS = 2048
_BATCH = 1024
_RATE = 0.04
_MOMENTUM = 0.9
_DECAY = 0.05


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Layers of rectified linear units, and a linear output."""

    weights: tuple[Array, ...]
    biases: tuple[Array, ...]

    def __call__(self, features: Array) -> Array:
        """Return the outputs for rows of float32 features."""
        return self.activations(features)[-1]

    def activations(self, features: Array) -> list[Array]:
        """Return the input and every layer's output."""
        layers = [features]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            if len(layers) > 1:
                np.maximum(layers[-1], 0, out=layers[-1])
            layers.append(layers[-1] @ weight)
            layers[-1] += bias
        return layers


def sigmoid(logits: Array) -> Array:
    """Turn log-odds into probabilities."""
    return 0.5 + 0.5 * np.tanh(logits / 2)


def softmax(logits: Array) -> Array:
    """Turn rows of scores into probabilities."""
    by_class = np.ascontiguousarray(logits.T)
    powers = np.exp(np.maximum(by_class - by_class.max(axis=0), -30))
    return (powers / powers.sum(axis=0)).T


class Rows(NamedTuple):
    """Training samples."""

    features: Array
    targets: Array


def collect_rows(blocks: Iterable[Rows], most: int, progress: Progress) -> Rows:
    """Stack up to `most` rows, with the features in half precision to spare memory."""
    rows, filled = None, 0
    for features, targets in blocks:
        progress(filled / most, "Measuring the cases")
        rows = rows or Rows(
            np.empty((most, features.shape[1]), np.float16),
            np.empty((most, targets.shape[1]), np.float32),
        )
        part = slice(filled, filled + len(targets))
        rows.features[part], rows.targets[part], filled = features, targets, part.stop
    if rows is None:
        raise InputError("The labelled objects are too small or thin to learn. Check the labels.")
    return Rows(rows.features[:filled], rows.targets[:filled])


def train_perceptron(
    samples: Rows,
    widths: Sequence[int],
    loss_gradient: LossGradient,
    steps: int,
    progress: Progress,
) -> Perceptron:
    """Fit layers of `widths`, the last being the output.

    Steps are orthogonalised momentum (the Muon rule), which copes with the strong correlation
    between neighbouring samples of an image far better than Adam does.
    """
    random, (features, targets) = np.random.default_rng(0), samples
    sample = features[:: max(1, len(features) // 20_000)].astype(np.float32)
    mean, scale = sample.mean(axis=0), 1 / (sample.std(axis=0) + np.float32(0.02))
    network = _initial([features.shape[1], *widths], random)
    parameters = [*network.weights, *network.biases]
    velocities = [np.zeros_like(parameter) for parameter in parameters]
    for step in range(steps):
        if step % 50 == 0:
            progress(step / steps, "Learning appearance")
        rows = random.integers(len(features), size=_BATCH)
        batch = features.take(rows, axis=0).astype(np.float32)
        batch -= mean
        batch *= scale
        layers = network.activations(batch)
        gradients = _gradients(network, layers, loss_gradient(layers[-1], targets[rows]))
        rate = _RATE * min((step + 1) / 20, 1 - step / steps)
        for parameter, velocity, gradient in zip(parameters, velocities, gradients, strict=True):
            velocity *= _MOMENTUM
            velocity += gradient
            parameter *= 1 - rate * _DECAY
            parameter -= rate * _orthogonalised(gradient + _MOMENTUM * velocity)
    first = network.weights[0] * scale[:, None]
    return Perceptron(
        (first, *network.weights[1:]), (network.biases[0] - mean @ first, *network.biases[1:])
    )


def _initial(sizes: Sequence[int], random: np.random.Generator) -> Perceptron:
    weights = [
        random.standard_normal(shape, dtype=np.float32) / shape[0] ** 0.5 / 2
        for shape in pairwise(sizes)
    ]
    return Perceptron(tuple(weights), tuple(np.zeros(size, np.float32) for size in sizes[1:]))


def _gradients(network: Perceptron, layers: list[Array], error: Array) -> list[Array]:
    """Back-propagate to the weights, then the biases."""
    weights, biases = [], []
    ones = np.ones(len(error), dtype=np.float32)
    for depth in reversed(range(len(network.weights))):
        weights.append(layers[depth].T @ error)
        biases.append(ones @ error)
        if depth:
            error = error @ network.weights[depth].T
            error *= layers[depth] > 0
    return weights[::-1] + biases[::-1]


def _orthogonalised(step: Array) -> Array:
    """Bring a matrix's singular values near 1 by Newton-Schulz rounds; normalise a vector."""
    step = step / (np.linalg.norm(step) + 1e-12)
    if step.ndim == 1:
        return step
    if step.shape[0] < step.shape[1]:
        return _orthogonalised(step.T).T
    for _ in range(3):
        gram = step.T @ step
        step = 3.4445 * step + step @ (2.0315 * (gram @ gram) - 4.775 * gram)
    return step
