"""Exit statuses, and the words for a failure."""

from texshape.errors import InputError, MissingPackageError, TexshapeError

DONE, FAILED, WRONG_CALL = 0, 1, 2
# What shells report for Ctrl+C.
INTERRUPTED = 130


def status_of(error: BaseException) -> int:
    """Tell a wrong input or call from a job that failed."""
    return WRONG_CALL if isinstance(error, InputError | MissingPackageError) else FAILED


def explain(error: BaseException) -> str:
    """Say what went wrong in one sentence, also when the library did not foresee it."""
    if isinstance(error, TexshapeError):
        return str(error)
    if isinstance(error, MemoryError) or "Failed to allocate memory" in str(error):
        return "Out of memory. Crop or resample the scan, lower --jobs, or close other programs."
    return (
        f"Unexpected {type(error).__name__}: {error}. "
        "Run this case alone with --traceback to see where it arose."
    )
