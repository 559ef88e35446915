"""Connections to the cluster, and what it says about its indices."""

import logging

# Only the proxy keeps a log. A command reports the same trouble in its own words.
logging.getLogger(__name__).addHandler(logging.NullHandler())
