"""The error that every part of training raises."""


class TrainingError(Exception):
    """The data or the options cannot be used. The message names the cause and the fix."""
