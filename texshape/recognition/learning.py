"""Train the local relationship function on varied copies of the training cases."""

from collections.abc import Iterator, Sequence

import numpy as np

from texshape.imaging.grid import Array, Window, transform_points
from texshape.imaging.raster import occupancy
from texshape.imaging.separable import blur, smooth_noise
from texshape.numerics.perceptron import softmax, train_perceptron
from texshape.numerics.stencil import Stencil, StencilReader
from texshape.progress import Progress, span
from texshape.recognition.coarse import AIR_TONE
from texshape.recognition.context import MARGIN, context_channels, context_stencil
from texshape.recognition.local import LocalRelationship
from texshape.shape.example import Example, random_distortion
from texshape.shape.model import Assembly
from texshape.tune import P

_FRAMES = 3
_SAMPLES = 500
# Places matter as much as classes when they are off by about a third of the radius.
_PLACE_WEIGHT = 1.0
_PLACE_KNEE = 0.1


def learn_relationship(
    examples: Sequence[Example],
    radii: Sequence[Array],
    assembly: Assembly,
    tone_spread: float,
    effort: float,
    progress: Progress,
) -> LocalRelationship:
    """Learn from cases on their coarse grids, with their ball-scale `radii`."""
    random = np.random.default_rng(0)
    stencil = context_stencil(float(examples[0].grid.spacing.mean()))
    copies = max(1, round(P("ccopies", 700) * effort / len(examples)))
    rows = len(examples) * copies * _FRAMES * _SAMPLES
    features = np.empty((rows, len(stencil.channels)), dtype=np.float16)
    targets = np.empty((rows, 5), dtype=np.float32)
    filled = 0
    for index, (example, balls) in enumerate(zip(examples, radii, strict=True)):
        lesson = _Lesson(example, balls, assembly, stencil, random)
        for copy in range(copies):
            progress(0.4 * (index + copy / copies) / len(examples), "Measuring context")
            for measured, wanted in lesson.varied(tone_spread):
                features[filled : filled + len(wanted)] = measured
                targets[filled : filled + len(wanted)] = wanted
                filled += len(wanted)
    widths = (*P("cwidth", (128, 96)), 3 + 1 + len(assembly.shapes))
    steps = round(P("csteps", 3000) * effort)
    network = train_perceptron(
        features[:filled], targets[:filled], widths, _loss_gradient, steps, span(progress, 0.4, 1)
    )
    return LocalRelationship(stencil, network)


def _loss_gradient(outputs: Array, targets: Array) -> Array:
    """Huber loss on the place (targets 0-2, weighted by 3) and cross-entropy on the class (4)."""
    gradient = np.empty_like(outputs)
    misses = ((outputs[:, :3] - targets[:, :3]) / _PLACE_KNEE).clip(-1, 1)
    gradient[:, :3] = P("place", 0.3) * targets[:, [3]] * misses
    gradient[:, 3:] = softmax(outputs[:, 3:])
    gradient[np.arange(len(outputs)), 3 + targets[:, 4].astype(int)] -= 1
    return gradient


class _Lesson:
    """Draws training rows from one case."""

    def __init__(
        self,
        example: Example,
        radii: Array,
        assembly: Assembly,
        stencil: Stencil,
        random: np.random.Generator,
    ) -> None:
        self._example, self._radii, self._stencil, self._random = example, radii, stencil, random
        self._to_places = np.linalg.inv(example.placement.pose) @ example.grid.affine
        self._to_places[:3] /= assembly.radius
        self._radius = assembly.radius / example.grid.spacing.mean()
        known = self._known(assembly)
        zones = [blur(example.labels == k + 1, 2) for k in example.present]
        zones = [zone > 0.04 * zone.max() for zone in zones]
        self._zones = [np.argwhere(zone) for zone in zones]
        self._near = np.any(zones, axis=0) if zones else ~known
        around, body = blur(example.labels > 0, 7) > 0.005, blur(example.tones, 2) > AIR_TONE
        sizes = np.sqrt([len(zone) for zone in self._zones])
        shares = [*(0.62 * sizes / sizes.sum()), 0.23, 0.15]
        self._density = known * sum(
            np.float32(share / max(np.count_nonzero(region), 1)) * region
            for share, region in zip(shares, [*zones, around, body], strict=True)
        )

    def _known(self, assembly: Assembly) -> Array:
        """Leave out the place of an unlabelled object: it may be there, and is no background."""
        example = self._example
        known = np.ones(example.grid.shape, dtype=bool)
        for shape, mesh in zip(assembly.shapes, example.placement.meshes, strict=True):
            if mesh is None:
                expected = occupancy(shape.mean.moved(example.placement.pose), example.grid)
                known &= blur(expected, 2) < 0.03
        return known | (example.labels > 0)

    def varied(self, tone_spread: float) -> Iterator[tuple[Array, Array]]:
        """Yield features and targets from one varied copy, seen in several frames."""
        example, random = self._example, self._random
        tones, radii, labels = example.varied_tones(tone_spread, P("odd", 0.45), random), self._radii, example.labels
        if example.present and random.random() < P("erase", 0.1):
            tones, radii, labels = self._without_an_object(tones)
        for _ in range(3):
            if self._zones and random.random() < P("blob", 0.5):
                zone = self._zones[random.integers(len(self._zones))]
                size = np.sqrt(zone.var(axis=0).sum())
                centre = zone[random.integers(len(zone))] + random.normal(0, 0.5 * size, 3)
                r = size * random.uniform(0.3, 0.9, 3)
                w = tuple(slice(max(0, int(c - 1.3 * q)), max(0, min(n, int(c + 1.3 * q) + 1))) for c, q, n in zip(centre, r, tones.shape))
                if tones[w].size:
                    d = sum(((g - c) / q) ** 2 for g, c, q in zip(np.ogrid[w], centre, r))
                    cover = (3 * (1.1 - d)).clip(0, 1) * (labels[w] == 0) * (tones[w] > 0.05)
                    tones[w] += cover * (random.random() + random.random() * (tones[w] - tones[w].mean()) - tones[w])
        sources = self._warp(self._field_of_view())
        channels = context_channels(tones.take(sources), radii.take(sources))
        cumulative = np.cumsum(self._density.take(sources), dtype=float)
        for frame in range(_FRAMES):
            # The first vote knows no pose; the later ones know it roughly.
            if frame % 3 == 0:
                axes = random_distortion(P("rot", 12), 0.1, random)
            else:
                axes = example.placement.pose[:3, :3] @ random_distortion(6, P("cstretch", 0.1), random)
            reader = StencilReader(channels, self._stencil, example.grid.inverse[:3, :3] @ axes)
            drawn = np.searchsorted(cumulative, np.sort(random.random(_SAMPLES)) * cumulative[-1])
            origins = sources.take(drawn)
            places = transform_points(self._to_places, np.column_stack(np.unravel_index(origins, labels.shape)))
            targets = np.column_stack([places, self._near.take(origins), labels.take(origins)])
            yield reader.read(np.column_stack(np.unravel_index(drawn, sources.shape)) + MARGIN), targets

    def _warp(self, view: Window) -> Array:
        """Bend the anatomy, and swell or shrink one object; return each voxel's flat source."""
        random, shape = self._random, self._example.grid.shape
        lines = [line.astype(np.float32) for line in np.ogrid[view]]
        size = [line.size for line in lines]
        knots = 2 + round(np.mean(size) / self._radius * P("knots", 1.2))
        places = [line + np.float32(P("warp", 0.07) * self._radius) * smooth_noise(size, knots, random) for line in lines]
        if self._zones:
            zone = self._zones[random.integers(len(self._zones))]
            centre = (zone.mean(axis=0) + zone[random.integers(len(zone))]) / 2
            gaps = [line - np.float32(middle) for line, middle in zip(lines, centre, strict=True)]
            first, second, third = (np.exp(-(gap**2) / np.float32(2 * P("sw", 0.5) * zone.var(axis=0).sum() + 1)) for gap in gaps)
            bump = first * second * third
            swell = random.uniform(-0.7, 1) * P("swell", 0.6) * random.uniform(0.5, 1.3, 3)
            places = [place - np.float32(rate) * gap * bump for place, gap, rate in zip(places, gaps, swell, strict=True)]
        first, second, third = (np.rint(place).clip(0, limit - 1).astype(np.int32) for place, limit in zip(places, shape, strict=True))
        return ((first * shape[1] + second) * shape[2] + third).astype(np.intp)

    def _field_of_view(self) -> Window:
        """Now and then cut the scan off, as far in as the middle of the objects."""
        view = []
        inside = np.concatenate(self._zones)[::50]
        for size, along in zip(self._example.grid.shape, inside.T, strict=True):
            middle = int(np.median(along))
            start = self._random.integers(middle + 1) if self._random.random() < P("cut", 0.15) else 0
            stop = self._random.integers(middle, size) + 1 if self._random.random() < P("cut", 0.15) else size
            view.append(slice(start, stop))
        return tuple(view)

    def _without_an_object(self, tones: Array) -> tuple[Array, Array, Array]:
        """Paint one object over with tissue from beside it, so that absence is learned too."""
        labels = self._example.labels
        choice = self._random.integers(len(self._example.present))
        gone = labels == self._example.present[choice] + 1
        beside = tuple(self._zones[choice].T)
        others = tones[beside][labels[beside] == 0]
        fill = self._random.choice(others) if len(others) else 0
        if abs(fill - np.median(tones[gone])) < 0.1:
            return tones, self._radii, labels
        cover = (2.5 * blur(gone, 0.6)).clip(0, 1)
        radii = np.where(gone, self._random.integers(1, 5), self._radii).astype(np.float32)
        return tones + cover * (fill - tones), radii, labels * ~gone
