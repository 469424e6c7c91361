"""Errors and warnings that a caller may want to tell from the rest."""


class TooLittleDataError(ValueError):
    """The input is well formed, but there is too little in it to learn from or to hold out."""


class NoVerdictWarning(UserWarning):
    """There is too little evidence to judge the labels. Summaries and pages say so themselves."""
