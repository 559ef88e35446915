"""The error that every part of the reader raises."""


class TableError(Exception):
    """A file cannot be read without guessing. The message names the cause and the fix."""
