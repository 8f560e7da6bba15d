"""Installing PyMaxflow, which happens only here and only after the user agrees."""

import importlib

import slicer
import slicer.packaging
from slicer.i18n import tr as _

from texshape.errors import TexshapeError
from texshape.numerics.mincut import REQUIREMENT, require_maxflow
from texshape.scene import Widget


def install_maxflow(parent: Widget) -> bool:
    """Ask, and install if the user agrees. Return whether they did."""
    question = _(
        "This step needs PyMaxflow, a small package for graph cuts. Unlike this extension, it is "
        "under the GNU General Public License.\n\n"
        "Download it from the Python Package Index and install it into Slicer?"
    )
    if not slicer.util.confirmOkCancelDisplay(question, _("Install PyMaxflow"), parent):
        return False
    try:
        # Slicer's own prompt would not name the licence.
        slicer.packaging.pip_ensure(
            REQUIREMENT, prompt_install=False, requester="TextureShapeSegmentation"
        )
    except Exception as error:
        raise TexshapeError(
            _(
                "PyMaxflow could not be installed. Without an internet connection, follow the "
                "offline route in the extension's docs/install.md."
            )
        ) from error
    importlib.invalidate_caches()
    require_maxflow()
    return True
