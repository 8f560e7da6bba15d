from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from Testing.unit.files.samples import grids, write_itk, write_layers
from texshape.errors import InputError
from texshape.imaging.files.formats import read_provenance
from texshape.imaging.files.labels import read_labels, read_layers, write_labels
from texshape.imaging.files.layers import merge_layers, only_segments, value_counts
from texshape.imaging.grid import Grid
from texshape.imaging.volume import Labels, Segment, Volume

GRID = Grid.axial((8, 10, 12), (2, 1, 1))
# Any text but the two characters that a NRRD line cannot hold.
NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\r\0"), min_size=1, max_size=12)


def block(*window, value=1):
    voxels = np.zeros(GRID.shape, np.uint8)
    voxels[tuple(slice(*part) for part in window)] = value
    return voxels


def layer(voxels, *names, grid=GRID):
    return Labels(voxels, grid, tuple(Segment.plain(i, name) for i, name in enumerate(names, 1)))


@given(
    grid=grids().filter(lambda grid: grid.size > 1),
    names=st.lists(
        NAMES | st.sampled_from(["a\nSegment1_Name:=b", "\\n", "x:=y"]),
        min_size=1,
        max_size=3,
        unique=True,
    ),
    first=st.sampled_from([1, 254, 70000]),
)
def test_a_segmentation_comes_back_as_it_was_written(tmp_path_factory, grid, names, first):
    segments = tuple(
        replace(Segment.plain(value, name), terminology=f"List~SCT^{value}^Thing~^^")
        for value, name in enumerate(names, first)
    )
    voxels = np.resize([0, *(segment.value for segment in segments)], grid.shape)
    path = tmp_path_factory.mktemp("labels") / "any.seg.nrrd"
    write_labels(Labels(voxels, grid, segments), path)
    read = read_labels(path)
    assert read.segments == segments
    assert read.grid.matches(grid)
    np.testing.assert_array_equal(read.voxels, voxels)


@pytest.mark.parametrize("ending", [".seg.nrrd", ".nrrd", ".nii", ".nii.gz"])
def test_provenance_is_stored_and_equal_results_are_equal_files(tmp_path, ending):
    labels, made_by = layer(block((1, 3)), "liver"), '{"name": "a\\nb"}'
    for name in "ab":
        write_labels(labels, tmp_path / f"{name}{ending}", made_by)
    assert read_provenance(tmp_path / f"a{ending}") == made_by
    assert (tmp_path / f"a{ending}").read_bytes() == (tmp_path / f"b{ending}").read_bytes()
    np.testing.assert_array_equal(read_labels(tmp_path / f"a{ending}").voxels, labels.voxels)


@pytest.mark.parametrize("order", [1, -1])
def test_a_body_outline_does_not_swallow_an_organ(tmp_path, order):
    body, organ = block((0, 7)), block((2, 4), (2, 5), (2, 5))
    layers = [(body, {"body": 1}), (organ, {"liver": 1, "spleen": 2})][::order]
    merged, review = merge_layers(
        read_layers(write_layers(tmp_path / "a.seg.nrrd", layers, GRID)), GRID
    )
    np.testing.assert_array_equal(merged.mask("liver"), organ)
    np.testing.assert_array_equal(merged.mask("body"), body - organ)
    assert not merged.mask("spleen").any()
    assert "'liver' and 'body' overlap in 18 voxels" in review.warnings[0]
    assert not review.needs_review


def test_an_object_that_is_wholly_covered_needs_review():
    _, review = merge_layers([layer(block((1, 3)), "liver"), layer(block((1, 3)), "copy")], GRID)
    assert "'copy' is lost" in review.reasons[0]


def test_unwanted_segments_take_no_voxels():
    layers = [layer(block((0, 6)), "bone"), layer(block((5, 7)), "cartilage")]
    merged, review = merge_layers(only_segments(layers, ["bone"]), GRID)
    np.testing.assert_array_equal(merged.voxels, block((0, 6)))
    assert not review.warnings
    with pytest.raises(InputError, match=r"'femur'.*'bone', 'cartilage'"):
        only_segments(layers, ["femur"])


def test_segments_with_one_name_are_joined():
    merged, review = merge_layers(
        [layer(block((0, 2)) + block((4, 6), value=2), "bone", "bone")], GRID
    )
    assert value_counts(merged.voxels) == {1: 480}
    assert "2 segments are named 'bone'" in review.warnings[0]


@given(grid=grids(), flip=st.sampled_from([1, -1]))
def test_cropped_and_flipped_labels_are_placed_by_world_position(grid, flip):
    whole = Grid(GRID.shape, grid.affine)
    labels = layer(block((2, 5), (3, 9), (1, 4)), "liver", grid=whole)
    part = labels.crop((slice(2, 6), slice(3, 9), slice(None, None, flip)))
    np.testing.assert_array_equal(merge_layers([part], whole)[0].voxels, labels.voxels)


def test_float_labels_on_a_finer_grid_are_resampled(tmp_path):
    fine = np.kron(block((2, 5), (3, 9), value=3), np.ones((2, 2, 2))) * 0.99999
    read = read_labels(write_itk(Volume(fine, GRID.scaled(0.5)), tmp_path / "a.nii.gz"), GRID)
    np.testing.assert_array_equal(read.voxels, block((2, 5), (3, 9), value=3))
    assert read.segments == (Segment.plain(3),)


def test_labels_that_miss_the_scan_are_refused():
    with pytest.raises(InputError, match="do not overlap the scan"):
        merge_layers([layer(block((1, 3)), "liver")], Grid.axial(GRID.shape, 1, 500))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([0, 0.5], "fractions"),
        ([-1000, 40], "-1000 to 40"),
        ([0, np.inf], "labels run"),
        (range(3000), "limit"),
    ],
)
def test_a_scan_is_not_taken_for_labels(tmp_path, values, message):
    voxels = np.resize(np.array(values, np.float32), (15, 15, 15))
    with pytest.raises(InputError, match=message):
        read_labels(write_itk(Volume(voxels, Grid.axial(voxels.shape)), tmp_path / "a.nrrd"))


@pytest.mark.parametrize("wrong", [b"Layer:=7", b"Layer:=x", b"LabelValue:=0", b"Color:=1 1"])
def test_a_damaged_segment_header_is_refused(tmp_path, wrong):
    path = tmp_path / "a.seg.nrrd"
    write_labels(layer(block((1, 3)), "liver"), path)
    path.write_bytes(path.read_bytes().replace(b"\n\n", b"\nSegment0_" + wrong + b"\n\n", 1))
    with pytest.raises(InputError, match=r"a.seg.nrrd.*damaged"):
        read_labels(path)


def test_masks_in_a_folder_are_named_after_their_files(tmp_path):
    masks = {"liver": block((0, 3), value=255), "spleen": block((5, 7)), "stomach": block((0, 0))}
    for name, mask in masks.items():
        write_itk(Volume(mask, GRID), tmp_path / f"{name}.nii.gz")
    read = read_labels(tmp_path)
    for name, mask in masks.items():
        np.testing.assert_array_equal(read.mask(name), mask > 0)
