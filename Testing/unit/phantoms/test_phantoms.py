import numpy as np
import pytest
from scipy import ndimage

from texshape.evaluation.phantoms.abdomen import abdomen_case, abdomen_cohort
from texshape.evaluation.phantoms.knee import THICKNESS_MM, knee_phantom
from texshape.imaging.distance import distance_to
from texshape.imaging.terminology import KNEE_CLASSES, standard_term

COARSE = (1.2, 1.2, 2.4)


@pytest.fixture(scope="module")
def knee():
    return knee_phantom()


def centre(labels, name):
    return labels.grid.to_world(np.argwhere(labels.mask(name)).mean(axis=0))


def test_a_seed_fixes_the_scan():
    for make in (lambda seed: knee_phantom(seed, spacing=COARSE), abdomen_case):
        assert np.array_equal(make(1).volume.voxels, make(1).volume.voxels)
        assert not np.array_equal(make(1).volume.voxels, make(2).volume.voxels)


@pytest.mark.parametrize(("side", "lateral"), [("right", 1), ("left", -1)])
def test_the_knee_lies_as_a_patients_does_and_its_boxes_hold_their_class(side, lateral):
    knee = knee_phantom(side=side, spacing=COARSE)
    femur, tibia, patella, fibula = (
        centre(knee.anatomy, name) for name in ("femur", "tibia", "patella", "fibula")
    )
    assert femur[2] > tibia[2]
    assert patella[1] > femur[1]
    assert (fibula[0] - tibia[0]) * lateral > 20
    assert {box.name.split("_")[0] for box in knee.boxes} == {term.name for term in KNEE_CLASSES}
    for box in knee.boxes:
        assert knee.classes.mask(box.name.split("_")[0])[box.mask(knee.volume.grid)].all()


@pytest.mark.parametrize(
    ("plate", "bone"), list(zip(THICKNESS_MM, ("femur", "tibia", "patella"), strict=True))
)
def test_each_plate_has_its_stated_thickness_and_lies_in_the_roi(knee, plate, bone):
    grid, mask = knee.volume.grid, knee.anatomy.mask(plate)
    heights = distance_to(knee.anatomy.mask(bone), grid.spacing)[mask]
    # The nearest bone voxel's centre lies about half a pixel under the surface.
    assert 2 * (heights.mean() - 0.3) == pytest.approx(THICKNESS_MM[plate], abs=0.25)
    assert knee.joint.mask(grid)[mask].all()


def test_cohort_organs_are_whole_placed_and_varied():
    cases = abdomen_cohort(12)
    for case in cases:
        for segment in case.labels.segments:
            mask = case.labels.mask(segment.name)
            assert np.bincount(ndimage.label(mask)[0][mask]).max() > 0.99 * mask.sum()
            assert mask[1:-1, 1:-1, 1:-1].sum() == mask.sum()
        for right, left in (("liver", "spleen"), ("right kidney", "left kidney")):
            assert centre(case.labels, right)[0] > centre(case.labels, left)[0] + 80
    sizes = [case.labels.mask("spleen").sum() for case in cases]
    assert 0.08 < np.std(sizes) / np.mean(sizes) < 0.3
    assert len({case.name for case in cases}) == 12


def test_terms_are_found_however_the_name_is_written():
    assert standard_term("Left_Kidney") == standard_term("LeftKidney")
    assert "SCT^7771000^Left" in standard_term("left-kidney").terminology.split("~")[3]
    assert standard_term("left") is None
