"""`python -m texshape`."""

import sys

from texshape.batch.cli import main

if __name__ == "__main__":
    sys.exit(main())
