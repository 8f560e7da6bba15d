"""The whole `texshape` command line, in 3D Slicer's batch mode.

Slicer --no-splash --no-main-window --python-script SlicerBatch.py -- COMMAND ARGUMENTS...
"""

import sys
import traceback
from pathlib import Path

import slicer

status = 1
try:
    # texshape lies two folders up, both in a checkout and in a built package.
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
    from texshape.batch.cli import main

    status = main(sys.argv[1:])
except Exception:
    traceback.print_exc()
finally:
    slicer.util.exit(status)  # Without this Slicer keeps running, even after an error.
