"""Train the data term to correct shapes that are wrong in the ways that fitted shapes are."""

from collections.abc import Iterator, Sequence

import numpy as np

from texshape.delineation.appearance import LearnedAppearance
from texshape.delineation.features import BandFeatures, claimed, patch_stencil, working_scan
from texshape.delineation.prior import Prior
from texshape.imaging.grid import Array
from texshape.imaging.separable import blur
from texshape.imaging.mesh import Mesh
from texshape.numerics.perceptron import sigmoid, train_perceptron
from texshape.numerics.stencil import Stencil
from texshape.progress import Progress, span
from texshape.shape.example import Example, random_distortion
from texshape.shape.model import Assembly, ShapeModel
from texshape.tune import P

_FRAMES = 3


def learn_appearance(
    examples: Sequence[Example],
    assembly: Assembly,
    spacing: Array,
    errors: Array,
    tone_spread: float,
    effort: float,
    progress: Progress,
) -> LearnedAppearance:
    """Learn from cases on their working grids. `errors` is each shape's first expected error."""
    random, stencil = np.random.default_rng(0), patch_stencil(spacing)
    count = len(assembly.shapes)
    copies = len(examples) * max(1, round(P("fcopies", 160) * effort / len(examples)))
    samples = round(P("fsamples", 2400) / np.sqrt(count) / _FRAMES)
    features, targets, filled = np.empty(0), np.empty((copies * count * _FRAMES * samples, 2), int), 0
    for copy in range(copies):
        progress(0.5 * copy / copies, "Measuring appearance")
        example = examples[copy % len(examples)]
        for measured, wanted in _rows(example, assembly, stencil, errors, tone_spread, samples, random):
            if filled == 0:
                features = np.empty((len(targets), measured.shape[1]), dtype=np.float16)
            features[filled : filled + samples], targets[filled : filled + samples] = measured, wanted
            filled += samples
    steps = round(P("fsteps", 2500) * effort * np.sqrt(count / 4))
    network = train_perceptron(
        features[:filled], targets[:filled], (*P("fwidth", (128, 64)), count), _loss_gradient, steps, span(progress, 0.5, 1)
    )
    return LearnedAppearance(stencil, network)


def misplaced(mesh: Mesh, shape: ShapeModel, error: float, random: np.random.Generator) -> Mesh:
    """Move a true shape by about `error` along its normals: smoothly, and more in a few places."""
    # Fine bends are boosted, since a fit is seldom wrong as a whole.
    bends = shape.bends / np.linalg.norm(shape.bends, axis=0) ** P("whiten", 0.75)
    fields = bends @ random.standard_normal((bends.shape[1], 5))
    fields /= np.sqrt((fields**2).mean(axis=0))
    lumps = fields[:, 3] * np.exp(P("tail", 0.5) * fields[:, 4] - P("tail", 0.5) ** 2)
    lumps = lumps.clip(-1.2 * shape.depth / error, None)
    moves = 0.7 * error * (fields[:, :3] + lumps[:, None] * mesh.normals())
    return Mesh(mesh.points + moves, mesh.triangles)


def _leaked(prior, scan, truth, shape, random):
    tones = scan.channels[1][prior.window]
    grow = random.random() < 0.5
    cand = np.flatnonzero(prior.band & (truth != grow))
    if len(cand) == 0:
        return prior
    cand = random.choice(cand, 4)
    if grow:
        seed = cand[np.abs(tones.take(cand) - tones[truth].mean()).argmin()]
    else:
        seed = cand[prior.possible.take(cand).argmin()]
    centre = np.unravel_index(seed, tones.shape)
    r = shape.radius * random.uniform(0.4, 0.9)
    d2 = sum(((g - c) * s / r).astype(np.float32) ** 2 for g, c, s in zip(np.ogrid[tuple(map(slice, tones.shape))], centre, prior.grid.spacing))
    if grow:
        region = (d2 + ((tones - tones.take(seed)) / 0.15) ** 2 < 1)
        inside = (4 * (blur(np.maximum(prior.inside, region), 0.6 * prior.error / prior.grid.spacing) - 0.5) + 0.5).clip(0, 1)
        inside = np.where(d2 < 1.2, inside, prior.inside)
    else:
        inside = prior.inside * (4 * (d2 - 1) + 0.5).clip(0, 1)
    if inside.sum() < 0.3 * prior.inside.sum():
        return prior
    return Prior(prior.window, prior.grid, inside.astype(np.float32), prior.error)


def _loss_gradient(outputs: Array, targets: Array) -> Array:
    """Cross-entropy on the output of the row's object (target 0) against its label (1)."""
    gradient, own = np.zeros_like(outputs), (np.arange(len(outputs)), targets[:, 0])
    gradient[own] = sigmoid(outputs[own]) - targets[:, 1]
    return gradient


def _rows(
    example: Example,
    assembly: Assembly,
    stencil: Stencil,
    errors: Array,
    tone_spread: float,
    samples: int,
    random: np.random.Generator,
) -> Iterator[tuple[Array, Array]]:
    """Yield features and targets for each object of one varied copy."""
    scan = working_scan(example.varied_tones(tone_spread, P('fodd', 0.15), random), example.grid)
    priors: dict[int, Prior] = {}
    for index in example.present:
        error = errors[index] * np.exp(random.uniform(np.log(P("lo", 0.5)), np.log(1.1)))
        mesh, shape = example.placement.meshes[index], assembly.shapes[index]
        if mesh and (prior := Prior.of_mesh(misplaced(mesh, shape, error * P("mis", 1.0), random), example.grid, error)):
            if random.random() < P("leak", 0):
                prior = _leaked(prior, scan, example.labels[prior.window] == index + 1, shape, random)
            priors[index] = prior
    claims = claimed(list(priors.values()), example.grid)
    for index, prior in priors.items():
        features = BandFeatures(scan, prior, claims, assembly.shapes[index], stencil)
        band, identity = np.flatnonzero(prior.band), np.eye(len(assembly.shapes))[index]
        for _ in range(_FRAMES if len(band) else 0):
            axes = example.placement.pose[:3, :3] @ random_distortion(P("frot", 8), P("fstretch", 0.1), random)
            voxels = np.unravel_index(random.choice(band, samples), prior.grid.shape)
            inside = example.labels[prior.window][voxels] == index + 1
            yield (
                features.measure(np.column_stack(voxels), axes, features.reader(axes), identity),
                np.column_stack([np.full(samples, index), inside]),
            )
