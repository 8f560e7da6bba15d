"""Measurements at fixed offsets from many voxels."""

from dataclasses import dataclass

import numpy as np

from texshape.imaging.grid import Array


def sphere_points(count: int, turn: float = 0.0) -> Array:
    """Spread `count` unit vectors evenly, on a Fibonacci spiral that starts at angle `turn`."""
    height = 1 - (2 * np.arange(count) + 1) / count
    angle = turn + np.pi * (3 - np.sqrt(5)) * np.arange(count)
    radius = np.sqrt(1 - height**2)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle), height], axis=1)


@dataclass(frozen=True, eq=False)
class Stencil:
    """Which channel is read at which offset, in model millimetres."""

    channels: Array
    offsets: Array

    @classmethod
    def join(cls, parts: list[tuple[int, Array]]) -> "Stencil":
        """Build a stencil from pairs of a channel and its offsets."""
        channels = np.concatenate([np.full(len(offsets), channel) for channel, offsets in parts])
        return cls(channels, np.concatenate([offsets for _, offsets in parts]))


class StencilReader:
    """Reads a stencil from a stack of channels. Beyond the edge, the edge repeats."""

    def __init__(self, stack: Array, stencil: Stencil, to_index: Array) -> None:
        """`to_index` is the 3 x 3 matrix from the stencil's offsets to array steps."""
        self._values = stack.ravel()
        steps = np.rint(stencil.offsets @ to_index.T).astype(np.int32)
        _, depth, height, width = stack.shape
        # A flat index is the sum of one row from each table, so no bounds are checked later.
        self._tables = [
            (np.arange(size, dtype=np.int32)[:, None] + step).clip(0, size - 1) * stride
            for size, step, stride in zip(
                (depth, height, width), steps.T, (height * width, width, 1), strict=True
            )
        ]
        self._tables[0] += (stencil.channels * depth * height * width).astype(np.int32)

    def read(self, voxels: Array) -> Array:
        """Return one row of measurements for each row of indices."""
        flat = self._tables[0].take(voxels[:, 0], axis=0)
        flat += self._tables[1].take(voxels[:, 1], axis=0)
        flat += self._tables[2].take(voxels[:, 2], axis=0)
        return self._values.take(flat, mode="wrap")
