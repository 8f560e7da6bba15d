import pytest

from texshape.cartilage.pipeline import extract_cartilage
from texshape.cartilage.settings import CartilageSettings, Side
from texshape.evaluation.phantoms.knee import knee_phantom


@pytest.fixture(scope="session")
def knee():
    return knee_phantom(spacing=(0.75, 0.75, 1.5))


@pytest.fixture(scope="session")
def found(knee):
    settings = CartilageSettings(side=Side.RIGHT)
    return extract_cartilage(knee.volume, knee.classes, knee.joint, settings)
