"""The errors that the library raises on purpose. Each message is written for the user."""


class TexshapeError(Exception):
    """A job could not be done."""


class InputError(TexshapeError):
    """The input or the call is wrong. The message says what was found and what to do."""


class MissingPackageError(TexshapeError):
    """An optional package is needed. The message gives the command that installs it."""


class CancelledError(TexshapeError):
    """Raised by a progress callback to stop the job that called it."""
