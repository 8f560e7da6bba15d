"""ANTs SyN multi-atlas segmentation with locally weighted voting, on a 2.5 mm grid.

It runs in an environment of its own (pip install antspyx), and prints its mean Dice.
Usage: python multi_atlas.py COHORT CASE_FILE_NAME
"""

import json
import sys
import tempfile
from pathlib import Path

import ants
import numpy as np
from scipy.ndimage import gaussian_filter

SPACING = (2.5, 2.5, 2.5)


def prepared(path):
    image = ants.resample_image(ants.image_read(str(path)), SPACING)
    voxels = image.numpy()
    return image.new_image_like(
        (voxels / np.percentile(voxels[voxels > voxels.mean()], 95)).clip(0, 1.5)
    )


def main(cohort, name):
    target, truth = (
        prepared(cohort / "images" / name),
        ants.image_read(str(cohort / "labels" / name)),
    )
    votes = np.zeros((int(truth.max()) + 1, *target.shape), dtype=np.float32)
    for path in sorted((cohort / "images").iterdir()):
        if path.name == name:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            fit = ants.registration(target, prepared(path), "SyN", outprefix=f"{scratch}/")
            labels = ants.image_read(str(cohort / "labels" / path.name))
            labels = ants.apply_transforms(
                target, labels, fit["fwdtransforms"], "genericLabel"
            ).numpy()
        weight = (
            gaussian_filter((target.numpy() - fit["warpedmovout"].numpy()) ** 2, 2) + 1e-4
        ) ** -2
        for value, tally in enumerate(votes):
            tally += weight * (labels == value)
    fused = target.new_image_like(votes.argmax(axis=0).astype(np.float32))
    found, truth = (
        ants.resample_image_to_target(fused, truth, "genericLabel").numpy(),
        truth.numpy(),
    )
    dices = [
        2
        * np.sum((found == value) & (truth == value))
        / (np.sum(found == value) + np.sum(truth == value))
        for value in range(1, len(votes))
    ]
    print(json.dumps({"dice": float(np.mean(dices))}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
