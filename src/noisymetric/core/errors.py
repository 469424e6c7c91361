"""Errors that a caller may want to tell from the rest."""


class TooLittleDataError(ValueError):
    """The input is well formed, but there is too little in it to learn from or to hold out."""
