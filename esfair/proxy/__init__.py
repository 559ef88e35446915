"""The HTTP server and its lifecycle."""
