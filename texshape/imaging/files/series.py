"""The slices of a DICOM series, stacked where their own headers put them.

ITK's series reader is not used: it spaces slices evenly and squarely whatever their positions.
"""

from pathlib import Path

import numpy as np

from texshape.errors import InputError
from texshape.imaging.files.choice import Choice
from texshape.imaging.files.dicom import Instance, choose_series
from texshape.imaging.files.itk import read_itk
from texshape.imaging.files.limits import check_size
from texshape.imaging.files.stored import stored_grid
from texshape.imaging.grid import Array
from texshape.imaging.volume import Volume
from texshape.review import Review

# Headers round positions to 0.01 mm or finer.
_SAME_POSITION_MM = 0.015
# A slice within this share of a voxel of its place is in its place.
_SLACK = 0.1
# A gap this many times as wide as those on both sides is a lost slice, not a change of protocol.
_LOST_SLICE = 1.75
# ITK does not show the position of each frame.
_MULTI_FRAME = (
    "The frames of this multi-frame file are taken as one even stack of slices. "
    "If it holds several echoes, times or stacks, convert it in Slicer."
)


def read_series(path: Path, choice: Choice) -> tuple[Volume, Review]:
    """Read the chosen series and frame of a folder, or the series of one of its files."""
    stack, review = _largest_stack(choose_series(path, choice.series))
    places = _by_position(stack)
    counts = {len(place) for place in places}
    if len(counts) > 1:
        raise InputError(
            f"{path} has {min(counts)} to {max(counts)} images at each slice position, so it is "
            "incomplete or mixes acquisitions. Export one whole acquisition."
        )
    frame = choice.frame_of(path, counts.pop(), "images at each position (echoes or times)")
    files = [place[frame] for place in places]
    if len(files) == 1:
        stored = read_itk(files[0].path, "DICOM")
        review += Review(warnings=(_MULTI_FRAME,) if files[0].size[2] > 1 else ())
        return Volume(_grey(files[0], stored.frames), stored.grid, path.name), review
    if files[0].size[2] > 1:
        raise InputError(f"{path} splits a series over multi-frame files. Convert it to NRRD.")
    volume, findings = _stacked(path, files)
    return volume, review + findings


def _largest_stack(files: list[Instance]) -> tuple[list[Instance], Review]:
    """Leave out images of another size or direction, such as a localiser."""
    stacks: list[list[Instance]] = []
    for file in files:
        stack = next((stack for stack in stacks if _parallel(stack[0], file)), None)
        if stack is None:
            stacks.append([file])
        else:
            stack.append(file)
    largest = max(stacks, key=len)
    others = len(files) - len(largest)
    note = (f"{others} of the series' images have another size or direction and were left out.",)
    return largest, Review(reasons=note) if others > 1 else Review(warnings=note * others)


def _parallel(first: Instance, second: Instance) -> bool:
    steps = first.ijk_to_ras[:3, :2], second.ijk_to_ras[:3, :2]
    return first.size == second.size and np.allclose(*steps, atol=1e-3)


def _by_position(stack: list[Instance]) -> list[list[Instance]]:
    """Sort the files along the slices' normal, and group those at one place."""
    normal = np.cross(*stack[0].ijk_to_ras[:3, :2].T)
    depths = np.array([file.ijk_to_ras[:3, 3] @ normal for file in stack]) / np.linalg.norm(normal)
    order = np.argsort(depths)
    groups = np.split(order, np.flatnonzero(np.diff(depths[order]) > _SAME_POSITION_MM) + 1)
    return [sorted((stack[i] for i in group), key=lambda file: file.number) for group in groups]


def _stacked(path: Path, files: list[Instance]) -> tuple[Volume, Review]:
    """Join slices on a grid that runs through their corners, so that tilt becomes shear."""
    corners = np.array([file.ijk_to_ras[:3, 3] for file in files])
    matrix = files[0].ijk_to_ras.copy()
    matrix[:3, 2] = (corners[-1] - corners[0]) / (len(files) - 1)
    indices = (corners - corners[0]) @ np.linalg.inv(matrix[:3, :3]).T
    if np.abs(indices[:, :2]).max() > 0.5:
        raise InputError(f"The slices of {path} do not lie along one line. Convert it in Slicer.")
    depths, count, review = indices[:, 2], len(files), Review()
    even = np.abs(depths - np.arange(count)).max() <= _SLACK
    if not even:
        gaps = np.diff(depths)
        review = _uneven(gaps * np.linalg.norm(matrix[:3, 2]))
        # The finest spacing that is common, so that one stray gap does not multiply the slices.
        count = round(depths[-1] / np.quantile(gaps, 0.1, method="higher")) + 1
        matrix[:3, 2] *= depths[-1] / (count - 1)
    shape = (count, *files[0].size[1::-1])
    check_size(path, shape[::-1], 2 if even else 4)
    voxels = _read_slices(files)
    if not even:
        voxels = _interpolated(voxels, depths, count)
    return Volume(voxels, stored_grid(path, shape, matrix), path.name), review


def _read_slices(files: list[Instance]) -> Array:
    voxels = np.empty((len(files), *files[0].size[1::-1]), np.uint8)
    for index, file in enumerate(files):
        pixels = _grey(file, read_itk(file.path, "DICOM").frames)
        # Each slice has its own rescaling, so may need a wider type than those before it.
        wanted = np.float32 if pixels.dtype.kind == "f" else pixels.dtype
        if index == 0:
            voxels = np.empty_like(voxels, wanted)
        elif voxels.dtype != wanted and voxels.dtype != np.float32:
            voxels = voxels.astype(np.float32)
        voxels[index] = pixels[0]
    return voxels


def _grey(file: Instance, frames: Array) -> Array:
    if len(frames) > 1:
        raise InputError(f"{file.path} is a colour picture, not a scan. Choose another series.")
    return frames[0]


def _interpolated(voxels: Array, depths: Array, count: int) -> Array:
    """Resample slices at `depths` to `count` even ones over the same length."""
    even = np.empty((count, *voxels.shape[1:]), np.float32)
    places = np.interp(np.linspace(0, depths[-1], count), depths, np.arange(len(depths)))
    for plane, place in zip(even, places, strict=True):
        below = min(int(place), len(depths) - 2)
        share = np.float32(place - below)
        plane[:] = (1 - share) * voxels[below] + share * voxels[below + 1]
    return even


def _uneven(gaps_mm: Array) -> Review:
    beside = np.pad(gaps_mm, 1, mode="reflect")
    lost = gaps_mm > _LOST_SLICE * np.maximum(beside[:-2], beside[2:])
    found = f"The slices are {gaps_mm.min():.3g} to {gaps_mm.max():.3g} mm apart"
    if lost.any():
        return Review(reasons=(f"{found}: some seem to be missing, and were interpolated.",))
    return Review(warnings=(f"{found}, and were resampled to an even spacing.",))
