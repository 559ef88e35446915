"""The one error that the demo's parts raise."""


class DemoError(Exception):
    """A server, a request or an option failed. The message is written for the user."""
