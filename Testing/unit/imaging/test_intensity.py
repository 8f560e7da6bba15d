import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from texshape.errors import InputError
from texshape.evaluation.phantoms.abdomen import abdomen_case
from texshape.imaging.content import content
from texshape.imaging.grid import Grid
from texshape.imaging.mr import corrected_and_denoised
from texshape.imaging.shading import without_shading
from texshape.imaging.standardise import IntensityScale, StandardScan, grey_landmarks
from texshape.imaging.volume import Volume

SCAN = abdomen_case(0, (8, 5, 5)).volume


def tones(voxels, like=SCAN.voxels):
    scale = IntensityScale.learn([grey_landmarks(like)])
    curve = scale.curve(grey_landmarks(voxels))
    return StandardScan(Volume(voxels, SCAN.grid), *curve).on(SCAN.grid)


def as_ct(padding=-1000):
    voxels = np.where(SCAN.voxels > SCAN.voxels.mean(), SCAN.voxels / SCAN.voxels.max() * 90, -1000)
    voxels[:, :4, :4] = padding
    return voxels.astype(np.float32)


@given(st.floats(-3, 6), st.floats(-5, 5))
def test_gain_and_offset_leave_the_tones_alone(exponent, offset):
    changed = (SCAN.voxels + offset * SCAN.voxels.mean()) * 10.0**exponent
    assert np.abs(tones(changed) - tones(SCAN.voxels)).max() < 0.01


def test_the_papers_nonstandardness_is_undone():
    median = grey_landmarks(SCAN.voxels).median
    bent = np.minimum(SCAN.voxels, median) / 1.5 + np.maximum(SCAN.voxels - median, 0) / 0.9
    assert np.abs(tones(bent) - tones(SCAN.voxels)).mean() < 0.003


@pytest.mark.parametrize("padding", [-1024, -2000, -3024])
def test_ct_padding_is_air(padding):
    assert grey_landmarks(as_ct(padding)).is_hounsfield
    assert np.array_equal(tones(as_ct(padding), as_ct()), tones(as_ct(), as_ct()))


def test_shading_is_removed_from_a_ct_and_an_even_one_is_left_alone():
    even = as_ct()
    shaded = (even + 1000) * np.linspace(0.8, 1.2, even.shape[2]) - 1000
    assert without_shading(Volume(even, SCAN.grid), grey_landmarks(even)) is None
    restored = without_shading(Volume(shaded, SCAN.grid), grey_landmarks(shaded)).voxels
    body = even > -500
    assert (
        np.std(restored[body] / (even[body] + 1000)) < 0.02 < np.std((shaded - even)[body]) / 1000
    )


def test_mr_and_rescaled_ct_are_not_hounsfield():
    assert not grey_landmarks(SCAN.voxels).is_hounsfield
    assert not grey_landmarks((as_ct() + 1000) / 2000).is_hounsfield


@given(
    st.tuples(*[st.tuples(st.integers(0, 3), st.integers(0, 3))] * 3),
    st.sampled_from((0, -2000, np.nan)),
)
def test_constant_padding_is_cropped_and_the_rest_stays_in_place(widths, value):
    voxels = np.random.default_rng(0).random((4, 5, 6)) + 1
    voxels[1, 1, 1] = 0.5
    padded = np.pad(voxels, widths, constant_values=value)
    grid = Grid.axial(padded.shape)
    found = content(Volume(padded, grid))
    assert np.array_equal(found.voxels, voxels)
    assert np.allclose(found.grid.to_world([0, 0, 0]), grid.to_world([w[0] for w in widths]))


def test_gaps_are_filled_from_their_neighbours():
    voxels = np.indices((6, 6, 6)).sum(axis=0) + 10.0
    broken = voxels.copy()
    broken[3], broken[1, 2, 2], broken[1, 4, 4] = 0, np.nan, np.inf
    assert np.abs(content(Volume(broken, Grid.axial(voxels.shape))).voxels - voxels).max() <= 1


@pytest.mark.parametrize("value", [0, 7, np.nan])
def test_a_blank_scan_is_refused_by_name(value):
    with pytest.raises(InputError, match="empty one is blank"):
        content(Volume(np.full((4, 4, 4), value, float), Grid.axial((4, 4, 4)), "empty one"))


def test_mr_preparation_removes_bias_and_noise_but_keeps_the_edge():
    random, grid = np.random.default_rng(0), Grid.axial((32, 48, 48), 4)
    body = np.zeros(grid.shape, dtype=bool)
    body[:, 6:-6, 6:-6] = True
    voxels = body * np.linspace(70, 130, 48) + random.normal(0, 3, grid.shape)
    clean = corrected_and_denoised(Volume(voxels, grid)).voxels
    assert clean[body].std() / clean[body].mean() < 0.5 * voxels[body].std() / voxels[body].mean()
    assert clean[:, 5, 10:-10].mean() < 0.1 * clean[:, 6, 10:-10].mean()
