"""Train a model from labelled scans."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from texshape.anatomy.case import Case
from texshape.anatomy.confidence import Norms
from texshape.anatomy.model import AnatomyModel
from texshape.anatomy.preparation import Preparation, scan_content, working_grid
from texshape.anatomy.scales import coarse_spacing, expected_errors, working_spacing
from texshape.anatomy.settings import TrainingSettings
from texshape.anatomy.survey import Survey, SurveyedCase, survey
from texshape.delineation.appearance import HistogramAppearance
from texshape.delineation.energy import Weights
from texshape.delineation.igcasm import Delineator
from texshape.delineation.learning import learn_appearance
from texshape.delineation.weights import with_learned_weights
from texshape.imaging.grid import Array, Grid
from texshape.imaging.separable import regrid
from texshape.imaging.standardise import GreyLandmarks, IntensityScale
from texshape.numerics.mincut import require_maxflow
from texshape.progress import Progress, silent, span
from texshape.recognition.coarse import CoarseScan
from texshape.recognition.learning import learn_relationship
from texshape.recognition.local import LocalRelationship
from texshape.recognition.principal_axes import AxesRelationship
from texshape.review import Review
from texshape.settings import Method
from texshape.shape.assembly import Placement, build_assembly
from texshape.shape.example import Example
from texshape.shape.model import Assembly
from texshape.shape.outline import painted
from texshape.tune import P


@dataclass(frozen=True, eq=False)
class Training:
    """A model, and what training noticed. The review names cases, so it is not in the model."""

    model: AnatomyModel
    review: Review


@dataclass(frozen=True, eq=False)
class _Material:
    """The cases on both working grids."""

    preparation: Preparation
    scans: list[CoarseScan]
    coarse: list[Example]
    fine: list[Example]


def train_model(
    cases: Sequence[Case], settings: TrainingSettings = TrainingSettings(), progress: Progress = silent
) -> Training:
    """Learn shapes, recognition and delineation. Each case is read twice, and none is held whole."""
    require_maxflow()
    cohort = survey(cases, settings.objects, span(progress, 0, 0.05))
    outlines = [case.outlines for case in cohort.cases]
    assembly, placements = build_assembly(outlines, span(progress, 0.05, 0.15))
    spacing = working_spacing(assembly, [case.grid for case in cohort.cases])
    preparation = _preparation(cohort, assembly, spacing, settings)
    material = _material(cases, cohort, placements, preparation, spacing, settings, span(progress, 0.15, 0.2))
    learn = _published if settings.method is Method.PAPER else _learned
    assembly, relationship, delineators = learn(material, assembly, spacing, settings, span(progress, 0.2, 0.95))
    if P("lw", True):
        delineators = (*delineators[:-1], with_learned_weights(delineators[-1], material.fine, assembly, span(progress, 0.95, 1)))
    model = AnatomyModel(
        cohort.segments, settings.method, len(cohort.cases), material.preparation, assembly, relationship, delineators, Norms.learn(material.fine, assembly),
    )
    return Training(model, cohort.review)


def _preparation(
    cohort: Survey, assembly: Assembly, spacing: Array, settings: TrainingSettings
) -> Preparation:
    greys = [case.greys for case in cohort.cases]
    scale = IntensityScale.learn(greys)
    coarse_mm = settings.recognition_mm or coarse_spacing(assembly, [c.grid for c in cohort.cases])
    is_paper = settings.method is Method.PAPER
    radius = (AxesRelationship if is_paper else LocalRelationship).largest_radius
    preparation = Preparation(scale, coarse_mm, radius if settings.ball_scale else 1)
    if not settings.standardise:
        usual = np.median([(each.floor, each.median, each.bright) for each in greys], axis=0)
        return replace(preparation, fixed_landmarks=GreyLandmarks(*usual, scale.is_hounsfield))
    return replace(preparation, mr_spacing=spacing if is_paper and not scale.is_hounsfield else None)


def _material(
    cases: Sequence[Case],
    cohort: Survey,
    placements: Sequence[Placement],
    preparation: Preparation,
    spacing: Array,
    settings: TrainingSettings,
    progress: Progress,
) -> _Material:
    """Prepare each scan, and keep only its two small grids."""
    scans, coarse, fine = [], [], []
    if settings.method is not Method.PAPER:
        near = []
        for case in cohort.cases[:8]:
            scan = preparation.standard(scan_content(cases[case.index].volume))
            for each in filter(None, case.outlines):
                tones = scan.on(working_grid(each.grid, spacing))
                from texshape.imaging.separable import blur
                zone = blur(regrid(each.mask, each.grid, working_grid(each.grid, spacing)), 2) > 0.05
                near.append(np.random.default_rng(0).choice(tones[zone], 2000))
        preparation = replace(preparation, scale=preparation.scale.spread_over(np.concatenate(near)))
    for case, placement in zip(cohort.cases, placements, strict=True):
        progress(len(scans) / len(placements), "Preparing scans")
        scan = preparation.standard(scan_content(cases[case.index].volume))
        scans.append(preparation.coarse(scan))
        coarse.append(Example(scans[-1].tones, painted(case.outlines, scans[-1].grid), scans[-1].grid, placement))
        grid = working_grid(case.grid, spacing)
        landmarks = np.concatenate([mesh.points for mesh in placement.meshes if mesh])
        grid = grid.crop(grid.window(landmarks, 6 * preparation.coarse_mm))
        fine.append(Example(scan.on(grid), painted(case.outlines, grid), grid, placement))
    return _Material(preparation, scans, coarse, fine)


def _published(material, assembly, spacing, settings, progress):
    poses = [each.placement.pose for each in material.coarse]
    relationship = AxesRelationship.learn(material.scans, poses)
    assembly = Assembly(tuple(replace(s, bends=s.bends[:, :4]) for s in assembly.shapes))
    appearance = HistogramAppearance.learn(material.fine, len(assembly.shapes))
    errors = 1.5 * expected_errors(assembly, material.preparation.coarse_mm)
    return assembly, relationship, (Delineator(spacing, errors, appearance, Weights(2, 2), (1,) * 6 + (0.7,) * 4),)


def _learned(material, assembly, spacing, settings, progress):
    spread = P("spread", 0.2) * (P("ct", 0.5) if material.preparation.scale.is_hounsfield else 1)
    radii = [scan.radii for scan in material.scans]
    relationship = learn_relationship(material.coarse, radii, assembly, spread, settings.effort, span(progress, 0, 0.4))
    errors = expected_errors(assembly, material.preparation.coarse_mm)
    out = []
    from texshape import tune
    for lv in P("levels", [dict(mid=1), {}]):
        old = dict(tune.V)
        mid = lv.get("mid")
        tune.V.update(dict(fcopies=400, fsamples=1200, fsteps=2000, fodd=.3, mis=1.3, tail=.7, leak=.7) if mid else {})
        tune.V.update(lv)
        ex, sp, e = (material.coarse, material.coarse[0].grid.spacing, errors * P("em", 1.8)) if mid else (material.fine, spacing, errors * P("em", 1))
        appearance = learn_appearance(ex, assembly, sp, e, spread * P("fspread", 1), settings.effort, span(progress, 0.4, 1))
        out.append(Delineator(sp, e, appearance, Weights(0.0, 1.0), P("sch", (1, 1, 0.7) if mid else (1, 0.75))))
        tune.V.clear(); tune.V.update(old)
    return assembly, relationship, tuple(out)
