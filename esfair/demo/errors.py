"""The errors that the demo's parts raise. Their messages are written for the user."""


class DemoError(Exception):
    """A server or a request failed."""


class OptionError(Exception):
    """An option cannot be used, or does not fit the user's data."""
